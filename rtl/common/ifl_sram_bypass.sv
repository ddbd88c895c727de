// An ifl_sram whose words may be read in the cycle in which they are written. Such a read gives
// the new word.
module ifl_sram_bypass #(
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

  logic collides, collided_q;
  logic [Width-1:0] stored_data, new_data_q;

  assign collides = write_i && write_address_i == read_address_i;

  ifl_sram #(
    .Width(Width),
    .Words(Words)
  ) u_sram (
    .clk_i,
    .write_i,
    .write_address_i,
    .write_data_i,
    .read_i     (read_i && !collides),
    .read_address_i,
    .read_data_o(stored_data)
  );

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      collided_q <= collides;
      if (collides) new_data_q <= write_data_i;
    end
  end

  assign read_data_o = collided_q ? new_data_q : stored_data;

endmodule
