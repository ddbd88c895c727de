// What the parts of ifl_reducer share.
package ifl_reducer_pkg;

  // A contribution's tuser. The last four fields are those of ifl_alu.
  typedef struct packed {
    logic       wide_result;  // a wide sum leaves as it is, and is not rounded to its type
    logic       wide_operand;
    logic       wide;
    logic [3:0] data_type;
    logic [3:0] op;
  } operation_t;

  // What the slot table says of a contribution.
  typedef struct packed {
    logic is_first;
    logic is_last;
    logic is_duplicate;
  } verdict_t;

endpackage
