// One output of tiny_switch. Inputs take turns, a frame each, and pause frames go between them.
module tiny_switch_output #(
  parameter  int unsigned Ports    = 8,
  parameter  int unsigned Bytes    = 128,
  parameter  int unsigned Priority = 0,
  localparam int unsigned PortBits = $clog2(Ports)
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic [Ports-1:0]    requests_i,
  output logic [PortBits-1:0] source_o,
  input  logic [9*Bytes+1:0]  beat_i,       // of that source
  output logic                takes_o,
  input  logic                is_over_i,
  input  logic                is_paused_i,
  output logic                valid_o,
  input  logic                ready_i,
  output logic [9*Bytes+1:0]  beat_o,
  output logic                idle_o
);

  logic [PortBits-1:0] source_q;
  logic [13:0] age_q;  // of the last pause frame, which is renewed when this wraps
  logic inside_q, has_told_q, moves, tells;

  function automatic logic [9*Bytes+1:0] pause_frame(logic pauses);
    // With the first byte on the right: the two addresses, MAC control, PFC, and the priority.
    pause_frame = (9 * Bytes + 2)'({8'(1 << Priority), 136'h00_0101_0888_000001000002_010000c28001});
    pause_frame[8*(18+2*Priority)+:16] = {16{pauses}};
    pause_frame[8*Bytes+:60] = '1;
    pause_frame[9*Bytes] = 1'b1;
  endfunction

  always_comb begin
    source_o = source_q;
    for (int unsigned step = Ports; step > 0; step--) begin
      if (!inside_q && requests_i[(32'(source_q)+step)%Ports])
        source_o = PortBits'((32'(source_q) + step) % Ports);
    end
  end

  assign moves   = !valid_o || ready_i;
  assign tells   = moves && !inside_q && (is_over_i != has_told_q || &age_q);
  assign takes_o = moves && !tells && requests_i[source_o] && (inside_q || !is_paused_i);
  assign idle_o  = !valid_o && !has_told_q;

  always_ff @(posedge clk_i) begin
    if (tells) beat_o <= pause_frame(is_over_i);
    else if (takes_o) beat_o <= beat_i;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {source_q, age_q, inside_q, has_told_q, valid_o} <= '0;
    end else begin
      if (moves) valid_o <= tells || takes_o;
      if (takes_o) {source_q, inside_q} <= {source_o, !beat_i[9*Bytes]};
      if (tells) {has_told_q, age_q} <= {is_over_i, 14'd0};
      else if (has_told_q && !(&age_q)) age_q <= age_q + 1'b1;
    end
  end

endmodule
