// InfiniBand's lane arbiter: two weighted round-robin tables. The high table goes first until it
// has sent its limit; then the low table gets one packet.
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// Lanes without weight are ignored, and a lane that is alone is charged nothing.
// Bit-exact model: inflight::VlArbiterBlock.
module ifl_vl_arbiter
  import ifl_vl_arbiter_pkg::*;
#(
  parameter int unsigned Entries = 64,  // in each table
  parameter int unsigned Stages  = 2    // at least 2; changes timing only, never results
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,        // asynchronous; starts both tables afresh
  input  entry_t [Entries-1:0] high_table_i,  // static
  input  entry_t [Entries-1:0] low_table_i,   // static
  input  logic [7:0]           high_limit_i,  // static; in 4 KiB; 0 is one packet, 255 no limit
  input  logic                 carry_i,       // static; a packet that overdraws owes the rest
  input  logic                 in_valid_i,
  output logic                 in_ready_o,
  input  logic [14:0]          contenders_i,
  input  bytes_t [14:0]        sizes_i,       // of the packet that each contender would send
  output logic                 out_valid_o,
  input  logic                 out_ready_i,
  output logic                 granted_o,
  output lane_t                lane_o,        // 0 unless granted
  output logic                 idle_o         // the clock may stop until in_valid_i
);

  if (Entries < 1 || Entries > 64 || Stages < 2) begin : gen_check_parameters
    $error("ifl_vl_arbiter: Entries must be 1 to 64, and Stages at least 2");
  end

  typedef logic [15:0] lanes_t;

  function automatic lanes_t lanes_with_weight(entry_t [Entries-1:0] entries);
    lanes_t lanes = '0;
    for (int unsigned index = 0; index < Entries; index++) begin
      lanes |= lanes_t'(entries[index].weight != '0) << entries[index].lane;
    end
    return lanes;
  endfunction

  logic enters, steps, granted_q;
  lane_t lane;

  ifl_stages #(
    .Width (1 + $bits(lane_t)),
    .Depth (2),
    .Stages(Stages)
  ) u_stages (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .load_o  ({steps, enters}),
    .result_i({granted_q, lane}),
    .out_valid_o,
    .out_ready_i,
    .result_o({granted_o, lane_o}),
    .empty_o (idle_o)
  );

  // The tables are static, so the first request after a reset decodes them for all the rest.
  logic decoded_q;
  lanes_t high_lanes_q, low_lanes_q;
  logic [14:0] offered;
  bytes_t [14:0] sizes_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) decoded_q <= 1'b0;
    else if (in_valid_i) decoded_q <= 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (enters) begin
      offered <= contenders_i;
      sizes_q <= sizes_i;
    end
    if (in_valid_i && !decoded_q) begin
      high_lanes_q <= lanes_with_weight(high_table_i);
      low_lanes_q  <= lanes_with_weight(low_table_i);
    end
  end

  // Bytes since the low table's last packet; wraps only without a limit. A packet's size is known
  // too late to add in its own cycle, so the next request adds it.
  logic [19:0] high_sent_q, high_sent;
  logic adds_size_q;

  lanes_t contenders;
  logic granted, contested, high_waits, low_waits, within_limit, high_goes;
  lane_t high_lane, low_lane, only_lane;
  bytes_t high_size, unused_low_size;

  assign contenders = lanes_t'(offered) & (high_lanes_q | low_lanes_q);
  assign granted    = contenders != '0;
  assign contested  = (contenders & (contenders - 1'b1)) != '0;
  assign high_waits = (contenders & high_lanes_q) != '0;
  assign low_waits  = (contenders & low_lanes_q) != '0;

  assign high_sent    = high_sent_q + (adds_size_q ? 20'(high_size) : '0);
  assign within_limit = high_limit_i == '1 || high_sent == '0 || high_sent[19:12] < high_limit_i;
  assign high_goes    = !low_waits || (high_waits && within_limit);

  ifl_vl_table #(
    .Entries(Entries)
  ) u_high (
    .clk_i,
    .rst_ni,
    .table_i     (high_table_i),
    .carry_i,
    .charges_i   (steps && contested && high_goes),
    .contenders_i(contenders),
    .sizes_i     (sizes_q),
    .lane_o      (high_lane),
    .size_o      (high_size)
  );

  ifl_vl_table #(
    .Entries(Entries)
  ) u_low (
    .clk_i,
    .rst_ni,
    .table_i     (low_table_i),
    .carry_i,
    .charges_i   (steps && contested && !high_goes),
    .contenders_i(contenders),
    .sizes_i     (sizes_q),
    .lane_o      (low_lane),
    .size_o      (unused_low_size)
  );

  assign only_lane = {|(contenders & 16'hff00), |(contenders & 16'hf0f0),
                      |(contenders & 16'hcccc), |(contenders & 16'haaaa)};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      high_sent_q <= '0;
      adds_size_q <= 1'b0;
    end else if (steps) begin
      high_sent_q <= contested && !high_goes ? '0 : high_sent;
      adds_size_q <= contested && low_waits && high_goes;
    end
  end

  logic contested_q, high_went_q;
  lane_t only_lane_q;

  always_ff @(posedge clk_i) begin
    if (steps) begin
      {granted_q, contested_q, high_went_q} <= {granted, contested, high_goes};
      only_lane_q <= only_lane;
    end
  end

  assign lane = !contested_q ? only_lane_q : high_went_q ? high_lane : low_lane;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  logic both_wait;
  assign both_wait = steps && contested && high_waits && low_waits;

  // A table names its winner a cycle after it is charged.
  // verilator coverage_off
  lanes_t rivals_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) rivals_q <= '0;
    else rivals_q <= steps && contested ? contenders : '0;
  end
  // verilator coverage_on

  a_grant_is_to_a_contender: assert property (@(posedge clk_i) disable iff (in_reset)
      (!steps || contested || !granted || contenders[only_lane]) &&
      (rivals_q == '0 || rivals_q[lane]));

  cp_lane_alone: cover property (@(posedge clk_i) steps && granted && !contested);
  cp_lanes_contend: cover property (@(posedge clk_i) steps && contested);
  cp_lane_without_weight: cover property (@(posedge clk_i)
      steps && lanes_t'(offered) != contenders);
  cp_nothing_granted: cover property (@(posedge clk_i) steps && !granted);
  cp_high_goes_first: cover property (@(posedge clk_i) both_wait && high_goes);
  cp_high_limit_reached: cover property (@(posedge clk_i) both_wait && !high_goes);
  cp_high_without_limit: cover property (@(posedge clk_i) both_wait && high_sent[19:12] == '1);
  cp_arbiter_stalled: cover property (@(posedge clk_i) contested && in_valid_i && !in_ready_o);
`endif

endmodule
