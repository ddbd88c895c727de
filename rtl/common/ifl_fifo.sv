// A queue in SRAM whose oldest word shows at the output, two cycles after it was committed.
// It has no full flag: its owner accounts for the room.
module ifl_fifo #(
  parameter  int unsigned Width       = 32,
  parameter  int unsigned AddressBits = 6  // it holds fewer than 2**AddressBits words
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic             push_i,
  input  logic             commit_i,  // with push_i: this word and all before it may be read
  input  logic [Width-1:0] data_i,
  output logic             valid_o,
  input  logic             pop_i,     // only with valid_o
  output logic [Width-1:0] data_o,
  output logic             empty_o
);

  logic [AddressBits-1:0] write_q, write_next, commit_q, read_q;
  logic fetches;

  assign write_next = write_q + 1'b1;
  assign fetches    = read_q != commit_q && (!valid_o || pop_i);
  assign empty_o    = read_q == write_q && !valid_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      write_q  <= '0;
      commit_q <= '0;
      read_q   <= '0;
      valid_o  <= 1'b0;
    end else begin
      if (push_i) write_q <= write_next;
      if (push_i && commit_i) commit_q <= write_next;
      if (fetches) read_q <= read_q + 1'b1;
      if (fetches || pop_i) valid_o <= fetches;
    end
  end

  ifl_sram #(
    .Width(Width),
    .Words(2 ** AddressBits)
  ) u_words (
    .clk_i,
    .write_i        (push_i),
    .write_address_i(write_q),
    .write_data_i   (data_i),
    .read_i         (fetches),
    .read_address_i (read_q),
    .read_data_o    (data_o)
  );

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_no_overflow: assert property (@(posedge clk_i) disable iff (in_reset)
      push_i |-> write_next != read_q);
  a_no_underflow: assert property (@(posedge clk_i) disable iff (in_reset) pop_i |-> valid_o);
`endif

endmodule
