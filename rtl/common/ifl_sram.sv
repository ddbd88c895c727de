// A synchronous SRAM with one write port and one read port. Put a memory macro in its place.
// A word that is read shows in the next cycle, and stays until the next read. A word must not be
// read in the cycle in which it is written.
module ifl_sram #(
  parameter  int unsigned Width       = 32,
  parameter  int unsigned Words       = 64,
  localparam int unsigned AddressBits = Words > 1 ? $clog2(Words) : 1
) (
  input  logic                   clk_i,
  input  logic                   write_i,
  input  logic [AddressBits-1:0] write_address_i,
  input  logic [Width-1:0]       write_data_i,
  input  logic                   read_i,
  input  logic [AddressBits-1:0] read_address_i,
  output logic [Width-1:0]       read_data_o
);

  logic [Width-1:0] words_q[Words];

  always_ff @(posedge clk_i) begin
    if (read_i) read_data_o <= words_q[read_address_i];
    if (write_i) words_q[write_address_i] <= write_data_i;
  end

`ifndef SYNTHESIS
  a_no_collision: assert property (@(posedge clk_i)
      !(read_i && write_i && read_address_i == write_address_i));
`endif

endmodule
