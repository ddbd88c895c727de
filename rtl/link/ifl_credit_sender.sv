// The sending half of InfiniBand's credit flow control. For each lane it keeps FCTBS, the blocks
// sent, and the FCCL last heard, and says how many blocks may still go.
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// A packet without credit for all its blocks is refused and not counted.
// Bit-exact model: inflight::CreditSender.
module ifl_credit_sender #(
  parameter int unsigned LaneBits    = 4,
  parameter int unsigned CounterBits = 28,  // the widest that counter_mask_i can select
  parameter int unsigned Stages      = 3    // at least 2; changes timing only, never results
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,          // asynchronous; zeroes the counters
  input  logic [CounterBits-1:0]         counter_mask_i,  // static; 'hfff on a standard link
  input  logic                           in_valid_i,
  output logic                           in_ready_o,
  input  ifl_credit_pkg::sender_action_e action_i,
  input  logic [LaneBits-1:0]            lane_i,
  input  logic [CounterBits-1:0]         value_i,
  output logic                           out_valid_o,
  input  logic                           out_ready_i,
  output logic [LaneBits-1:0]            lane_o,
  output logic                           refused_o,
  output logic [CounterBits-1:0]         fctbs_o,         // after the request
  output logic [CounterBits-1:0]         available_o,     // after the request
  output logic                           idle_o           // the clock may stop until in_valid_i
);

  if (Stages < 2) begin : gen_check_stages
    $error("ifl_credit_sender: Stages must be at least 2");
  end

  typedef logic [CounterBits-1:0] count_t;

  ifl_credit_pkg::sender_action_e action;
  logic [LaneBits-1:0] lane;
  count_t value;
  logic request_valid, request_ready, requests_empty, results_empty;

  ifl_pipe #(
    .Width(1 + LaneBits + CounterBits),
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

  function automatic count_t lead(count_t fctbs, count_t fccl, count_t mask);
    return (fccl - fctbs) & mask;
  endfunction

  // A limit more than half the range ahead is really behind.
  function automatic logic is_ahead(count_t blocks);
    return blocks <= (counter_mask_i >> 1) + 1'b1;
  endfunction

  logic [2**LaneBits-1:0][CounterBits-1:0] fctbs_q, fccl_q;
  count_t fctbs_d, fccl_d, lane_lead;
  logic refused;

  assign lane_lead = lead(fctbs_q[lane], fccl_q[lane], counter_mask_i);

  always_comb begin
    fctbs_d = fctbs_q[lane];
    fccl_d  = fccl_q[lane];
    refused = 1'b0;
    if (action == ifl_credit_pkg::SenderLimit) begin
      fccl_d = value & counter_mask_i;
    end else if (value == '0 || (is_ahead(lane_lead) && value <= lane_lead)) begin
      fctbs_d = (fctbs_q[lane] + value) & counter_mask_i;
    end else begin
      refused = 1'b1;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      fctbs_q <= '0;
      fccl_q  <= '0;
    end else if (request_valid && request_ready) begin
      fctbs_q[lane] <= fctbs_d;
      fccl_q[lane]  <= fccl_d;
    end
  end

  count_t fccl_result, result_lead;

  ifl_pipe #(
    .Width(LaneBits + 1 + 2 * CounterBits),
    .Depth(Stages - 1)
  ) u_results (
    .clk_i,
    .rst_ni,
    .in_valid_i(request_valid),
    .in_ready_o(request_ready),
    .in_data_i ({lane, refused, fctbs_d, fccl_d}),
    .out_valid_o,
    .out_ready_i,
    .out_data_o({lane_o, refused_o, fctbs_o, fccl_result}),
    .empty_o   (results_empty)
  );

  assign result_lead = lead(fctbs_o, fccl_result, counter_mask_i);
  assign available_o = is_ahead(result_lead) ? result_lead : '0;
  assign idle_o      = requests_empty && results_empty;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  logic commits, sends;
  assign commits = request_valid && request_ready;
  assign sends   = commits && action == ifl_credit_pkg::SenderSend;

  a_mask_is_low_bits: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> counter_mask_i[0] && (counter_mask_i & (counter_mask_i + 1'b1)) == '0);
  a_counters_within_mask: assert property (@(posedge clk_i) disable iff (in_reset)
      commits |-> ((fctbs_d | fccl_d) & ~counter_mask_i) == '0);
  a_within_half_range: assert property (@(posedge clk_i) disable iff (in_reset)
      out_valid_o |-> available_o <= (counter_mask_i >> 1) + 1'b1);

  cp_credit_wrap: cover property (@(posedge clk_i) disable iff (in_reset)
      sends && fctbs_d < fctbs_q[lane]);
  cp_no_credit: cover property (@(posedge clk_i) disable iff (in_reset) sends && refused);
  cp_last_credit_spent: cover property (@(posedge clk_i) disable iff (in_reset)
      sends && !refused && value != '0 && fctbs_d == fccl_d);
  cp_limit_behind: cover property (@(posedge clk_i) disable iff (in_reset)
      out_valid_o && out_ready_i && available_o == '0 && fctbs_o != fccl_result);
  cp_half_range_available: cover property (@(posedge clk_i) disable iff (in_reset)
      out_valid_o && out_ready_i && available_o > counter_mask_i >> 1);
  cp_stalled: cover property (@(posedge clk_i) disable iff (in_reset)
      request_valid && !request_ready);
`endif

endmodule
