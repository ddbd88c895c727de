// What depth.py must refuse: a division in one cycle, of a word that is read asynchronously.
module ifl_formal_deep (
  input  logic        clk_i,
  input  logic [5:0]  write_address_i,
  input  logic [5:0]  read_address_i,
  input  logic [15:0] data_i,
  output logic [15:0] quotient_o
);

  logic [15:0] words_q[64];

  always_ff @(posedge clk_i) begin
    words_q[write_address_i] <= data_i;
    quotient_o <= words_q[read_address_i] / data_i;
  end

endmodule
