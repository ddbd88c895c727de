// The lanes and tables of InfiniBand's lane arbitration.
package ifl_vl_arbiter_pkg;

  typedef logic [3:0] lane_t;
  typedef logic [12:0] bytes_t;

  typedef struct packed {
    lane_t      lane;
    logic [7:0] weight;  // in units of 64 bytes; 0 leaves the entry unused
  } entry_t;

endpackage
