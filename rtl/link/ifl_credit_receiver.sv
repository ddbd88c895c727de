// The receiving half of InfiniBand's credit flow control. For each lane it keeps ABR, the blocks
// received, and the blocks in use, and gives the limit to advertise:
// FCCL = ABR + min(free blocks, half the counters' range).
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// A request that would overflow or underflow the buffer is refused and changes nothing.
// Bit-exact model: inflight::CreditReceiver.
module ifl_credit_receiver #(
  parameter int unsigned LaneBits    = 4,
  parameter int unsigned CounterBits = 28,  // the widest that counter_mask_i can select
  parameter int unsigned Stages      = 3    // at least 2; changes timing only, never results
) (
  input  logic                             clk_i,
  input  logic                             rst_ni,          // asynchronous; empties the buffer
  input  logic [CounterBits-1:0]           counter_mask_i,  // static; 'hfff on a standard link
  input  logic [CounterBits-1:0]           capacity_i,      // static; blocks in each lane
  input  logic                             in_valid_i,
  output logic                             in_ready_o,
  input  ifl_credit_pkg::receiver_action_e action_i,
  input  logic [LaneBits-1:0]              lane_i,
  input  logic [CounterBits-1:0]           value_i,
  output logic                             out_valid_o,
  input  logic                             out_ready_i,
  output logic [LaneBits-1:0]              lane_o,
  output logic                             refused_o,
  output logic [CounterBits-1:0]           fccl_o,          // after the request
  output logic [CounterBits-1:0]           used_o,          // after the request
  output logic                             idle_o           // the clock may stop until in_valid_i
);

  if (Stages < 2) begin : gen_check_stages
    $error("ifl_credit_receiver: Stages must be at least 2");
  end

  typedef logic [CounterBits-1:0] count_t;

  ifl_credit_pkg::receiver_action_e action;
  logic [LaneBits-1:0] lane;
  count_t value;
  logic request_valid, request_ready, requests_empty, results_empty;

  ifl_pipe #(
    .Width(2 + LaneBits + CounterBits),
    .Depth(1)
  ) u_requests (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .in_data_i  ({action_i, lane_i, value_i}),
    .out_valid_o(request_valid),
    .out_ready_i(request_ready),
    .out_data_o ({action, lane, value}),
    .empty_o    (requests_empty)
  );

  logic [2**LaneBits-1:0][CounterBits-1:0] abr_q, used_q;
  count_t abr_d, used_d;
  logic refused;

  always_comb begin
    abr_d   = abr_q[lane];
    used_d  = used_q[lane];
    refused = 1'b0;
    unique case (action)
      ifl_credit_pkg::ReceiverArrive: begin
        refused = value > capacity_i - used_q[lane];
        abr_d   = (abr_q[lane] + value) & counter_mask_i;
        used_d  = used_q[lane] + value;
      end
      ifl_credit_pkg::ReceiverRelease: begin
        refused = value > used_q[lane];
        used_d  = used_q[lane] - value;
      end
      default: abr_d = value & counter_mask_i;  // ReceiverSync
    endcase
    if (refused) begin
      abr_d  = abr_q[lane];
      used_d = used_q[lane];
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      abr_q  <= '0;
      used_q <= '0;
    end else if (request_valid && request_ready) begin
      abr_q[lane]  <= abr_d;
      used_q[lane] <= used_d;
    end
  end

  count_t abr_result, free, half_range;

  ifl_pipe #(
    .Width(LaneBits + 1 + 2 * CounterBits),
    .Depth(Stages - 1)
  ) u_results (
    .clk_i,
    .rst_ni,
    .in_valid_i(request_valid),
    .in_ready_o(request_ready),
    .in_data_i ({lane, refused, abr_d, used_d}),
    .out_valid_o,
    .out_ready_i,
    .out_data_o({lane_o, refused_o, abr_result, used_o}),
    .empty_o   (results_empty)
  );

  assign free       = capacity_i - used_o;
  assign half_range = (counter_mask_i >> 1) + 1'b1;
  assign fccl_o     = (abr_result + (free < half_range ? free : half_range)) & counter_mask_i;
  assign idle_o     = requests_empty && results_empty;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  logic commits, arrives;
  assign commits = request_valid && request_ready;
  assign arrives = commits && action == ifl_credit_pkg::ReceiverArrive;

  a_mask_is_low_bits: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> counter_mask_i[0] && (counter_mask_i & (counter_mask_i + 1'b1)) == '0);
  a_known_action: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> action_i <= ifl_credit_pkg::ReceiverSync);
  a_within_capacity: assert property (@(posedge clk_i) disable iff (in_reset)
      commits |-> used_d <= capacity_i);
  a_within_half_range: assert property (@(posedge clk_i) disable iff (in_reset)
      out_valid_o |-> ((fccl_o - abr_result) & counter_mask_i) <= half_range);

  cp_credit_wrap: cover property (@(posedge clk_i) disable iff (in_reset)
      arrives && abr_d < abr_q[lane]);
  cp_buffer_full: cover property (@(posedge clk_i) disable iff (in_reset)
      arrives && !refused && used_d == capacity_i);
  cp_overflow_refused: cover property (@(posedge clk_i) disable iff (in_reset) arrives && refused);
  cp_underflow_refused: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && action == ifl_credit_pkg::ReceiverRelease && refused);
  cp_loss_repaired: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && action == ifl_credit_pkg::ReceiverSync && abr_d != abr_q[lane]);
  cp_limit_capped: cover property (@(posedge clk_i) disable iff (in_reset)
      out_valid_o && out_ready_i && free > half_range);
  cp_stalled: cover property (@(posedge clk_i) disable iff (in_reset)
      request_valid && !request_ready);
`endif

endmodule
