// A port's credit counters, for both directions and each lane.
module ifl_switch_credits
  import ifl_switch_pkg::*;
#(
  parameter  int unsigned Lanes    = 4,
  localparam int unsigned LaneBits = $clog2(Lanes),
  localparam int unsigned Sources  = 3
) (
  input  logic                             clk_i,
  input  logic                             rst_ni,
  input  logic [3:0]                       lanes_i,
  input  credit_t                          lane_blocks_i,
  input  logic                             refresh_i,
  // From the parser: a packet has arrived, or a flow-control packet.
  input  logic                             arrives_i,
  input  logic                             hears_i,
  input  logic [LaneBits-1:0]              lane_i,
  input  blocks_t                          blocks_i,
  input  credit_t                          fctbs_i,
  input  credit_t                          fccl_i,
  // Packets that have left the buffer.
  input  logic [Sources-1:0]               releases_i,
  input  logic [Sources-1:0][LaneBits-1:0] release_lanes_i,
  input  blocks_t [Sources-1:0]            release_blocks_i,
  // For the transmitter.
  output credit_t [Lanes-1:0]              available_o,
  input  logic                             spends_i,
  input  logic [LaneBits-1:0]              spent_lane_i,
  input  blocks_t                          spent_blocks_i,
  output logic                             has_update_o,
  output update_t                          update_o,
  input  logic                             updates_i
);

  typedef logic [Lanes-1:0] lanes_t;

  credit_t [Lanes-1:0] received_q, freed_q, sent_q, limit_q, freed;
  lanes_t changed_q, changes, due;
  logic [LaneBits-1:0] last_lane_q, lane;
  logic [8:0] released;
  credit_t lost, repaired;

  // What the peer has sent and has not arrived takes no room.
  assign lost = fctbs_i - received_q[lane_i];

  always_comb begin
    freed    = freed_q;
    changes  = {Lanes{refresh_i}};
    released = '0;
    repaired = '0;
    if (releases_i != '0 || hears_i) begin
      for (int unsigned each = 0; each < Lanes; each++) begin
        released = '0;
        repaired = hears_i && lane_i == LaneBits'(each) ? lost : '0;
        for (int unsigned source = 0; source < Sources; source++) begin
          released += releases_i[source] && release_lanes_i[source] == LaneBits'(each)
                      ? 9'(release_blocks_i[source]) : '0;
        end
        freed[each] += credit_t'(released) + repaired;
        changes[each] |= released != '0 || repaired != '0;
      end
    end
  end

  assign due          = changed_q & ~({Lanes{1'b1}} << lanes_i);
  assign has_update_o = due != '0;
  assign update_o     = {4'd0, sent_q[lane], 4'(lane), lane_blocks_i + freed_q[lane]};

  ifl_round_robin #(.Count(Lanes)) u_lane (
    .candidates_i(due),
    .last_i      (last_lane_q),
    .choice_o    (lane)
  );

  for (genvar each = 0; each < Lanes; each++) begin : gen_lane
    assign available_o[each] = limit_q[each] - sent_q[each];
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      received_q  <= '0;
      freed_q     <= '0;
      sent_q      <= '0;
      limit_q     <= '0;
      changed_q   <= '1;
      last_lane_q <= '0;
    end else begin
      freed_q   <= freed;
      changed_q <= (changed_q & ~(lanes_t'(updates_i) << lane)) | changes;
      if (updates_i) last_lane_q <= lane;
      if (arrives_i) received_q[lane_i] <= received_q[lane_i] + credit_t'(blocks_i);
      if (hears_i) begin
        received_q[lane_i] <= fctbs_i;
        limit_q[lane_i]    <= fccl_i;
      end
      if (spends_i) sent_q[spent_lane_i] <= sent_q[spent_lane_i] + credit_t'(spent_blocks_i);
    end
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  lanes_t updated_q;
  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) updated_q <= '0;
    else if (updates_i) updated_q <= lanes_t'(1) << lane;
  end

  a_lanes_take_turns: assert property (@(posedge clk_i) disable iff (in_reset)
      updates_i && updated_q[lane] |-> due == updated_q);

  cp_loss_repaired: cover property (@(posedge clk_i) hears_i && lost != '0);
  cp_releases_meet: cover property (@(posedge clk_i) (releases_i & (releases_i - 1'b1)) != '0);
  cp_release_meets_update: cover property (@(posedge clk_i) updates_i && changes[lane]);
  cp_sent_across_credit_wrap: cover property (@(posedge clk_i)
      spends_i && limit_q[spent_lane_i] < sent_q[spent_lane_i]);
`endif

endmodule
