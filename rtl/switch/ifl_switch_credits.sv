// The credit accounts of one port of ifl_switch: what it may send, and the limits to advertise.
// Either takes three slots from a flow-control packet's tail, or a release, to its use.
module ifl_switch_credits
  import ifl_switch_pkg::*;
  import ifl_credit_pkg::*;
#(
  parameter int unsigned Lanes      = 4,
  parameter int unsigned LaneBlocks = 256
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                hears_i,           // a flow-control packet from the peer
  input  logic [3:0]          heard_lane_i,
  input  blocks_t             heard_fctbs_i,
  input  blocks_t             heard_fccl_i,
  input  logic                arrives_i,         // a packet enters the input buffer
  input  logic [3:0]          arriving_lane_i,
  input  flits_t              arriving_flits_i,
  input  logic                leaves_i,          // one has left it
  input  logic [3:0]          leaving_lane_i,
  input  flits_t              leaving_flits_i,
  input  blocks_t [Lanes-1:0] fctbs_i,           // what the output has booked so far
  output blocks_t [Lanes-1:0] allowed_o,         // how far that may go
  output blocks_t [Lanes-1:0] fccl_o
);

  // Those slots count to the end of the crossbar stage. A port reads the accounts 11 cycles before
  // that, in PhasePick, and they take a cycle to register.
  localparam int unsigned Stages = 3 * 8 - 11 - 1;
  localparam int unsigned LaneBits = $clog2(Lanes);

  typedef logic [LaneBits-1:0] lane_index_t;

  // The sender is given a new limit at once, and booked packets in the other cycles.
  blocks_t [Lanes-1:0] told_q;
  lane_index_t untold_lane, sender_lane;
  logic has_untold, sender_answers, send_refused, unused_sender_ready, unused_sender_idle;
  blocks_t sent, available;

  always_comb begin
    untold_lane = '0;
    for (int unsigned lane = 0; lane < Lanes; lane++) begin
      if (told_q[lane] != fctbs_i[lane]) untold_lane = lane_index_t'(lane);
    end
  end

  assign has_untold = told_q != fctbs_i;

  ifl_credit_sender #(
    .LaneBits   (LaneBits),
    .CounterBits($bits(blocks_t)),
    .Stages     (Stages)
  ) u_sender (
    .clk_i,
    .rst_ni,
    .counter_mask_i('1),
    .in_valid_i    (hears_i || has_untold),
    .in_ready_o    (unused_sender_ready),
    .action_i      (hears_i ? SenderLimit : SenderSend),
    .lane_i        (hears_i ? lane_index_t'(heard_lane_i) : untold_lane),
    .value_i       (hears_i ? heard_fccl_i : fctbs_i[untold_lane] - told_q[untold_lane]),
    .out_valid_o   (sender_answers),
    .out_ready_i   (1'b1),
    .lane_o        (sender_lane),
    .refused_o     (send_refused),
    .fctbs_o       (sent),
    .available_o   (available),
    .idle_o        (unused_sender_idle)
  );

  // The receiver is told of a release at once, as the peer may be waiting for it. An arrival does
  // not move the limit, and can wait. The peer's FCTBS matters only after a loss, and is repeated.
  logic arrived_q, receiver_answers, buffer_refused, unused_receiver_ready, unused_receiver_idle;
  logic [3:0] arrived_lane_q;
  flits_t arrived_flits_q;
  lane_index_t receiver_lane;
  blocks_t limit, used;

  ifl_credit_receiver #(
    .LaneBits   (LaneBits),
    .CounterBits($bits(blocks_t)),
    .Stages     (Stages)
  ) u_receiver (
    .clk_i,
    .rst_ni,
    .counter_mask_i('1),
    .capacity_i    (blocks_t'(LaneBlocks)),
    .in_valid_i    (leaves_i || arrived_q || hears_i),
    .in_ready_o    (unused_receiver_ready),
    .action_i      (leaves_i ? ReceiverRelease : arrived_q ? ReceiverArrive : ReceiverSync),
    .lane_i        (lane_index_t'(leaves_i ? leaving_lane_i :
                                  arrived_q ? arrived_lane_q : heard_lane_i)),
    .value_i       (leaves_i ? blocks_of(leaving_flits_i) :
                    arrived_q ? blocks_of(arrived_flits_q) : heard_fctbs_i),
    .out_valid_o   (receiver_answers),
    .out_ready_i   (1'b1),
    .lane_o        (receiver_lane),
    .refused_o     (buffer_refused),
    .fccl_o        (limit),
    .used_o        (used),
    .idle_o        (unused_receiver_idle)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      told_q    <= '0;
      arrived_q <= 1'b0;
      allowed_o <= '0;
      fccl_o    <= {Lanes{blocks_t'(LaneBlocks)}};
    end else begin
      if (!hears_i) told_q[untold_lane] <= fctbs_i[untold_lane];
      arrived_q <= arrives_i || (arrived_q && leaves_i);
      if (sender_answers) allowed_o[sender_lane] <= sent + available;
      if (receiver_answers) fccl_o[receiver_lane] <= limit;
    end
  end

  always_ff @(posedge clk_i) begin
    if (arrives_i) {arrived_lane_q, arrived_flits_q} <= {arriving_lane_i, arriving_flits_i};
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_update_names_a_lane: assert property (@(posedge clk_i) disable iff (in_reset)
      hears_i |-> 32'(heard_lane_i) < Lanes);
  a_sent_with_credit: assert property (@(posedge clk_i) disable iff (in_reset)
      sender_answers |-> !send_refused);
  a_received_with_credit: assert property (@(posedge clk_i) disable iff (in_reset)
      receiver_answers |-> !buffer_refused);

  cp_limit_before_send: cover property (@(posedge clk_i) hears_i && has_untold);
  cp_release_before_arrival: cover property (@(posedge clk_i) leaves_i && arrived_q);
  cp_input_lane_full: cover property (@(posedge clk_i) receiver_answers && 32'(used) == LaneBlocks);
`endif

endmodule
