// The sequence check of a reliable connection's responder, for all queue pairs of an HCA. It
// compares a packet's PSN with the one expected, and says what to do with it and what to reply.
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// The first stage reads the queue pair's context, and the second decides and writes it back.
// Contexts are not reset: after a reset, a queue pair's first request must open it.
// Bit-exact model: inflight::ResponderBlock.
module ifl_responder #(
  parameter  int unsigned QueuePairs = 1024,
  parameter  int unsigned Stages     = 2,  // at least 2; changes timing only, never results
  localparam int unsigned PairBits   = QueuePairs > 1 ? $clog2(QueuePairs) : 1,
  localparam int unsigned PsnBits    = 24
) (
  input  logic                        clk_i,
  input  logic                        rst_ni,            // asynchronous; drops requests in flight
  input  logic [PsnBits-1:0]          reorder_window_i,  // static; largest lead of an adaptive PSN
  input  logic                        in_valid_i,
  output logic                        in_ready_o,
  input  logic [PairBits-1:0]         queue_pair_i,
  input  logic                        opens_i,           // start afresh, expecting first_psn_i
  input  logic [PsnBits-1:0]          first_psn_i,
  input  logic [PsnBits-1:0]          psn_i,
  input  logic [PsnBits-1:0]          psns_i,            // PSNs it uses; more than 1 for a read
  input  logic                        ack_request_i,
  input  logic                        ends_message_i,
  input  logic                        fetches_i,         // a read or atomic, answered with data
  input  logic                        not_ready_i,       // it needs a receive request and has none
  input  logic                        adaptive_i,
  output logic                        out_valid_o,
  input  logic                        out_ready_i,
  output ifl_responder_pkg::verdict_e verdict_o,
  output ifl_responder_pkg::reply_e   reply_o,
  output logic [PsnBits-1:0]          reply_psn_o,       // 0 without a reply
  output logic [PsnBits-1:0]          msn_o,             // after the request
  output logic [PsnBits-1:0]          expected_o,        // after the request
  output logic                        idle_o             // the clock may stop until in_valid_i
);

  import ifl_responder_pkg::*;

  if (QueuePairs < 1) begin : gen_check_queue_pairs
    $error("ifl_responder: QueuePairs must be at least 1");
  end
  if (Stages < 2) begin : gen_check_stages
    $error("ifl_responder: Stages must be at least 2");
  end

  typedef logic [PsnBits-1:0] psn_t;

  typedef struct packed {
    logic has_refused;  // a gap gets one NAK, and then silence
    logic has_fetched;
    psn_t msn;
    psn_t expected;
  } context_t;

  logic [PairBits-1:0] queue_pair;
  psn_t psn, psns;
  logic ack_request, ends_message, fetches, not_ready, adaptive;
  logic request_valid, request_ready, requests_empty, results_empty, commits;

  ifl_pipe #(
    .Width(5 + PairBits + 2 * PsnBits),
    .Depth(1)
  ) u_requests (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .in_data_i({
      ack_request_i, ends_message_i, fetches_i, not_ready_i, adaptive_i, queue_pair_i, psns_i, psn_i
    }),
    .out_valid_o(request_valid),
    .out_ready_i(request_ready),
    .out_data_o({ack_request, ends_message, fetches, not_ready, adaptive, queue_pair, psns, psn}),
    .empty_o(requests_empty)
  );

  assign commits = request_valid && request_ready;

  context_t stored, context_q, context_d;
  logic enters, opens_q;
  psn_t first_psn_q;

  assign enters = in_valid_i && in_ready_o;

  ifl_sram_bypass #(
    .Width($bits(context_t)),
    .Words(QueuePairs)
  ) u_contexts (
    .clk_i,
    .write_i        (commits),
    .write_address_i(queue_pair),
    .write_data_i   (context_d),
    .read_i         (enters),
    .read_address_i (queue_pair_i),
    .read_data_o    (stored)
  );

  always_ff @(posedge clk_i) begin
    if (enters) {opens_q, first_psn_q} <= {opens_i, first_psn_i};
  end

  assign context_q = opens_q ? '{expected: first_psn_q, default: '0} : stored;

  psn_t lead, reply_psn;
  verdict_e verdict;
  reply_e ack, reply;

  assign lead = psn - context_q.expected;
  assign ack  = ack_request && !fetches ? ReplyAck : ReplyNone;

  always_comb begin
    context_d = context_q;
    reply_psn = context_q.expected;
    if (lead[PsnBits-1]) begin
      verdict   = VerdictDuplicate;
      reply     = ack;
      // After a read, the ACK names the duplicate, or it would seem to answer that later read.
      reply_psn = context_q.has_fetched ? psn : context_q.expected - 1'b1;
    end else if (lead == '0) begin
      context_d.has_refused = not_ready;
      if (not_ready) begin
        verdict = VerdictNotReady;
        reply   = ReplyNotReadyNak;
      end else begin
        context_d.expected    = context_q.expected + psns;
        context_d.msn         = context_q.msn + psn_t'(ends_message);
        context_d.has_fetched = context_q.has_fetched || fetches;
        verdict               = VerdictAccept;
        reply                 = ack;
        reply_psn             = context_d.expected - 1'b1;
      end
    end else if (adaptive && lead <= reorder_window_i) begin
      verdict = VerdictEarly;
      reply   = ReplyNone;
    end else begin
      context_d.has_refused = 1'b1;
      verdict               = VerdictGap;
      reply                 = context_q.has_refused ? ReplyNone : ReplySequenceNak;
    end
    if (reply == ReplyNone) reply_psn = '0;
  end

  ifl_pipe #(
    .Width($bits(verdict_e) + $bits(reply_e) + 3 * PsnBits),
    .Depth(Stages - 1)
  ) u_results (
    .clk_i,
    .rst_ni,
    .in_valid_i(request_valid),
    .in_ready_o(request_ready),
    .in_data_i ({verdict, reply, reply_psn, context_d.msn, context_d.expected}),
    .out_valid_o,
    .out_ready_i,
    .out_data_o({verdict_o, reply_o, reply_psn_o, msn_o, expected_o}),
    .empty_o   (results_empty)
  );

  assign idle_o = requests_empty && results_empty;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  // verilator coverage_off
  logic [2**PairBits-1:0] opened_q;
  logic is_open;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) opened_q <= 0;
    else if (enters && opens_i) opened_q[queue_pair_i] <= 1'b1;
  end

  assign is_open = opened_q[queue_pair_i];
  // verilator coverage_on

  a_known_queue_pair: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> 32'(queue_pair_i) < QueuePairs);
  a_opened_before_use: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> opens_i || is_open);
  a_only_accept_advances: assert property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict != VerdictAccept |->
      context_d.expected == context_q.expected && context_d.msn == context_q.msn);
  a_nak_names_expected: assert property (@(posedge clk_i) disable iff (in_reset)
      out_valid_o && reply_o inside {ReplySequenceNak, ReplyNotReadyNak} |->
      reply_psn_o == expected_o);

  cp_ack: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict == VerdictAccept && reply == ReplyAck);
  cp_nak: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && reply == ReplySequenceNak);
  cp_silent_gap: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict == VerdictGap && reply == ReplyNone);
  cp_recovered: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict == VerdictAccept && context_q.has_refused);
  cp_duplicate: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict == VerdictDuplicate);
  cp_duplicate_after_read: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict == VerdictDuplicate && reply == ReplyAck && context_q.has_fetched);
  cp_early: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict == VerdictEarly);
  cp_beyond_reorder_window: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict == VerdictGap && adaptive);
  cp_not_ready: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && verdict == VerdictNotReady);
  cp_psn_wrap: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && context_d.expected < context_q.expected);
  cp_back_to_back: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && in_valid_i && !opens_i && queue_pair == queue_pair_i);
  cp_reopened: cover property (@(posedge clk_i) disable iff (in_reset)
      enters && opens_i && is_open);
  cp_stalled: cover property (@(posedge clk_i) disable iff (in_reset)
      request_valid && !request_ready);
`endif

endmodule
