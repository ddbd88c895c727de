// The slot table of one aggregation tree in one switch. It knows which children have contributed
// to each slot, and tells new parts from duplicates and from those that must wait for a slot.
// Slots are numbered in a sequence that wraps. They are completed and freed in that order, but may
// be contributed to in any. In one request all children may offer; then the oldest slot is
// completed if it has them all; then slots are freed.
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// Bit-exact model: inflight::AggregatorBlock.
module ifl_aggregator #(
  parameter  int unsigned Children     = 64,    // 1 to 256
  parameter  int unsigned Slots        = 8192,  // a power of two, from 4 to 2**23
  parameter  int unsigned Stages       = 2,     // at least 2; changes timing only, never results
  localparam int unsigned ChildBits    = $clog2(Children + 1),
  localparam int unsigned SlotBits     = $clog2(Slots),
  localparam int unsigned SequenceBits = 24
) (
  input  logic                                  clk_i,
  input  logic                                  rst_ni,           // asynchronous; empties all slots
  input  logic [ChildBits-1:0]                  children_i,       // static; 1 to Children
  input  logic [SlotBits:0]                     slots_i,          // static; at most half the range
  input  logic [SequenceBits-1:0]               sequence_mask_i,  // static; a power of two, less 1
  input  logic                                  in_valid_i,
  output logic                                  in_ready_o,
  input  logic [Children-1:0]                   offers_i,         // ignored from children_i up
  input  logic [Children-1:0][SequenceBits-1:0] sequences_i,      // the slot that each offers to
  input  logic [SlotBits:0]                     frees_i,
  output logic                                  out_valid_o,
  input  logic                                  out_ready_i,
  output logic [Children-1:0]                   accepted_o,       // one bit for each child
  output logic [Children-1:0]                   duplicate_o,
  output logic [Children-1:0]                   held_o,           // no slot yet: offer it again
  output logic                                  completed_o,
  output logic [SequenceBits-1:0]               oldest_o,         // first slot still incomplete
  output logic                                  free_refused_o,   // too many, so none was freed
  output logic                                  idle_o            // the clock may stop
);

  if (Children < 1 || Children > 256) begin : gen_check_children
    $error("ifl_aggregator: Children must be from 1 to 256");
  end
  if (Slots != 2 ** SlotBits || SlotBits < 2 || SlotBits >= SequenceBits) begin : gen_check_slots
    $error("ifl_aggregator: Slots must be a power of two from 4 to 2**23");
  end
  if (Stages < 2) begin : gen_check_stages
    $error("ifl_aggregator: Stages must be at least 2");
  end

  typedef logic [Children-1:0] children_t;
  typedef logic [SlotBits:0] count_t;

  children_t members, offers;
  count_t frees;
  logic request_valid, request_ready, requests_empty, results_empty, commits;

  assign members = ~({Children{1'b1}} << children_i);

  ifl_pipe #(
    .Width(SlotBits + 1 + Children),
    .Depth(1)
  ) u_requests (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .in_data_i  ({frees_i, offers_i & members}),
    .out_valid_o(request_valid),
    .out_ready_i(request_ready),
    .out_data_o ({frees, offers}),
    .empty_o    (requests_empty)
  );

  assign commits = request_valid && request_ready;

  logic [SequenceBits-1:0] oldest_q, oldest_d;
  count_t head_q, head_d;  // the oldest slot's position in the ring
  count_t kept_q;          // slots that are completed and not yet freed
  count_t room, freeable, unfreed;
  children_t accepted, held, duplicate, fills_oldest, has_oldest;
  logic completed, free_refused;

  assign room = slots_i - kept_q;

  ifl_aggregator_child #(
    .SlotBits    (SlotBits),
    .SequenceBits(SequenceBits)
  ) u_children[Children-1:0] (
    .clk_i,
    .rst_ni,
    .sequence_mask_i,
    .oldest_i       (oldest_q),
    .head_i         (head_q),
    .room_i         (room),
    .enter_i        (in_valid_i && in_ready_o),
    .next_word_i    (head_d[SlotBits-1:SlotBits/2]),
    .next_offer_i   (offers_i),
    .next_sequence_i(sequences_i),
    .commit_i       (commits),
    .offer_i        (offers),
    .accepted_o     (accepted),
    .held_o         (held),
    .fills_oldest_o (fills_oldest),
    .has_oldest_o   (has_oldest)
  );

  assign duplicate    = offers & ~accepted & ~held;
  assign completed    = &(has_oldest | fills_oldest | ~members);

  // Completion is known late, so it only chooses between sums.
  assign oldest_d     = completed ? (oldest_q + 1'b1) & sequence_mask_i : oldest_q;
  assign head_d       = commits && completed ? head_q + 1'b1 : head_q;
  assign freeable     = completed ? kept_q + 1'b1 : kept_q;
  assign unfreed      = completed ? kept_q + 1'b1 - frees : kept_q - frees;
  assign free_refused = completed ? frees > kept_q + 1'b1 : frees > kept_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      oldest_q <= '0;
      head_q   <= '0;
      kept_q   <= '0;
    end else if (commits) begin
      oldest_q <= oldest_d;
      head_q   <= head_d;
      kept_q   <= free_refused ? freeable : unfreed;
    end
  end

  ifl_pipe #(
    .Width(2 + SequenceBits + 3 * Children),
    .Depth(Stages - 1)
  ) u_results (
    .clk_i,
    .rst_ni,
    .in_valid_i(request_valid),
    .in_ready_o(request_ready),
    .in_data_i ({completed, free_refused, oldest_d, accepted, duplicate, held}),
    .out_valid_o,
    .out_ready_i,
    .out_data_o({completed_o, free_refused_o, oldest_o, accepted_o, duplicate_o, held_o}),
    .empty_o   (results_empty)
  );

  assign idle_o = requests_empty && results_empty;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_children_fit: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> 32'(children_i) - 1 < Children);
  a_slots_fit: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> 32'(slots_i) <= Slots && 2 * 32'(slots_i) <= 32'(sequence_mask_i) + 1);
  a_mask_is_low_bits: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> (sequence_mask_i & (sequence_mask_i + 1'b1)) == '0);
  a_kept_within_slots: assert property (@(posedge clk_i) disable iff (in_reset)
      commits |-> freeable <= slots_i);
  a_one_verdict_an_offer: assert property (@(posedge clk_i) disable iff (in_reset)
      commits |-> (accepted & held) == '0 && ((accepted | held) & ~offers) == '0);

  cp_completed: cover property (@(posedge clk_i) disable iff (in_reset) commits && completed);
  cp_completed_out_of_order: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && completed && (fills_oldest & accepted) == '0);
  cp_duplicate: cover property (@(posedge clk_i) disable iff (in_reset) commits && duplicate != '0);
  cp_slots_full: cover property (@(posedge clk_i) disable iff (in_reset) commits && held != '0);
  cp_all_slots_await_freeing: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && room == '0);
  cp_all_children_at_once: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && children_i != 1 && accepted == members);
  cp_freed_on_completion: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && completed && frees == freeable);
  cp_free_refused: cover property (@(posedge clk_i) disable iff (in_reset) commits && free_refused);
  cp_sequence_wrap: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && completed && oldest_d == '0);
  cp_slots_reused: cover property (@(posedge clk_i) disable iff (in_reset)
      commits && completed && &head_q);
  cp_stalled: cover property (@(posedge clk_i) disable iff (in_reset)
      request_valid && !request_ready);
`endif

endmodule
