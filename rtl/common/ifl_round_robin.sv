// Chooses the first candidate after the last one chosen, counting round. It has no registers.
module ifl_round_robin #(
  parameter  int unsigned Count = 4,
  localparam int unsigned Bits  = Count > 1 ? $clog2(Count) : 1
) (
  input  logic [Count-1:0] candidates_i,
  input  logic [Bits-1:0]  last_i,
  output logic [Bits-1:0]  choice_o  // 0 if there is no candidate
);

  typedef logic [Count-1:0] set_t;

  set_t later, rest, first;
  assign later = candidates_i & (~set_t'(1) << last_i);
  assign rest  = later != '0 ? later : candidates_i;
  assign first = rest & -rest;

  for (genvar position = 0; position < Bits; position++) begin : gen_bit
    // The candidates whose index has this bit.
    localparam int unsigned Run = 2 ** position;
    localparam set_t Mask = set_t'({2 ** (Bits - 1 - position) {{Run{1'b1}}, {Run{1'b0}}}});
    assign choice_o[position] = (first & Mask) != '0;
  end

endmodule
