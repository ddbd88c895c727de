// One input of tiny_switch: a FIFO of beats, each with its output. It marks frames that join a long
// FIFO, and takes the peer's pause frames out.
module tiny_switch_input #(
  parameter int unsigned Ports    = 8,
  parameter int unsigned Bytes    = 128,
  parameter int unsigned Priority = 0
) (
  input  logic               clk_i,
  input  logic               rst_ni,
  input  logic               valid_i,
  input  logic [9*Bytes+1:0] beat_i,
  input  logic [15:0]        route_i,      // of a first beat
  output logic               filled_o,
  output logic [9*Bytes+1:0] beat_o,
  output logic [15:0]        output_o,
  input  logic               pop_i,
  output logic               is_over_o,    // the peer should pause
  output logic               is_paused_o,  // by the peer
  output logic               idle_o
);

  localparam int unsigned Beats = 512 * 1024 / Bytes;
  localparam int unsigned Xoff = Beats / 2, Xon = Beats * 3 / 8, MarkAbove = Beats / 4;
  localparam int unsigned Last = 9 * Bytes, Bad = Last + 1;

  logic [9*Bytes+1:0] beats_q[Beats], marked;
  logic [15:0] outputs_q[Beats], route_q, route;
  logic [$clog2(Beats)-1:0] write_q, read_q, level;
  logic [16:0] checksum, pause_q;
  logic inside_q, is_control, pushes;

  // The two bytes from `at` on, the first of them high.
  function automatic logic [15:0] field(int unsigned at);
    return {beat_i[8*at+:8], beat_i[8*at+8+:8]};
  endfunction

  assign is_control  = field(12) == 16'h8808;
  assign route       = inside_q ? route_q : is_control ? '1 : route_i;
  assign pushes      = valid_i && 32'(route) < Ports;
  assign level       = write_q - read_q;
  assign filled_o    = level != '0;
  assign beat_o      = beats_q[read_q];
  assign output_o    = outputs_q[read_q];
  assign is_paused_o = pause_q != '0;
  assign idle_o      = !filled_o && !is_paused_o && !is_over_o;

  // ECN goes from 2 to 3, which takes 1 off the IP checksum. The ICRC leaves both out.
  assign checksum = {1'b0, field(24)} + 17'hfffe;

  always_comb begin
    marked = beat_i;
    if (!inside_q && 32'(level) > MarkAbove && beat_i[121:120] == 2'd2) begin
      marked[120] = 1'b1;
      {marked[199:192], marked[207:200]} = checksum[15:0] + 16'(checksum[16]);
    end
  end

  always_ff @(posedge clk_i) begin
    route_q <= route;
    if (pushes) begin
      beats_q[write_q]   <= marked;
      outputs_q[write_q] <= route;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {write_q, read_q, inside_q, is_over_o, pause_q} <= '0;
    end else begin
      if (valid_i) inside_q <= !beat_i[Last];
      if (pushes) write_q <= write_q + 1'b1;
      if (pop_i) read_q <= read_q + 1'b1;
      is_over_o <= 32'(level) > (is_over_o ? Xon : Xoff);
      // At 1 GHz, two cycles outlast a quantum from 256 Gb/s up.
      if (valid_i && !inside_q && is_control && !beat_i[Bad] && beat_i[8*17+Priority])
        pause_q <= {field(18 + 2 * Priority), 1'b0};
      else if (is_paused_o) pause_q <= pause_q - 1'b1;
    end
  end

  a_has_headroom: assert property (@(posedge clk_i) !(pushes && &level));

endmodule
