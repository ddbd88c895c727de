// One child's column of the aggregator's bitmap: whether it has contributed to each slot.
// Judges the child's offer within the cycle, and records it at the clock edge if commit_i is high.
//
// The slots are a ring, and a position is a slot with the parity of its lap on top. A child
// contributes to every slot once a lap and flips its bit in doing so, so a completed slot needs no
// clearing. The bits are in a memory with one write port; only a flag for each word is reset.
module ifl_aggregator_child #(
  parameter int unsigned SlotBits     = 10,  // at least 2
  parameter int unsigned SequenceBits = 24
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,            // asynchronous; forgets all contributions
  input  logic [SequenceBits-1:0] sequence_mask_i,
  input  logic [SequenceBits-1:0] oldest_i,          // the first slot that is not completed
  input  logic [SlotBits:0]       head_i,            // its position
  input  logic [SlotBits:0]       room_i,            // the slots, from it on, that may be used
  input  logic                    commit_i,
  input  logic                    offer_i,
  input  logic [SequenceBits-1:0] sequence_i,
  output logic                    accepted_o,        // a duplicate has neither output
  output logic                    held_o,
  output logic                    fills_oldest_o,    // accepted, and for the oldest slot
  output logic                    has_oldest_o       // before this offer
);

  localparam int unsigned BitBits  = SlotBits / 2;
  localparam int unsigned WordBits = SlotBits - BitBits;

  typedef logic [2**BitBits-1:0] word_t;

  typedef struct packed {
    logic                lap;
    logic [WordBits-1:0] word;
    logic [BitBits-1:0]  index;
  } position_t;

  word_t words_q[2**WordBits];
  logic [2**WordBits-1:0] written_q;

  logic [SequenceBits-1:0] ahead;
  position_t head, position;
  word_t word;

  always_comb begin
    ahead          = '0;
    position       = '0;
    word           = '0;
    accepted_o     = 1'b0;
    held_o         = 1'b0;
    fills_oldest_o = 1'b0;
    if (offer_i) begin
      ahead    = (sequence_i - oldest_i) & sequence_mask_i;
      position = head_i + ahead[SlotBits:0];
      if (written_q[position.word]) word = words_q[position.word];
      // More than half the range ahead is really behind, in a slot that was completed.
      held_o         = ahead >= SequenceBits'(room_i) && ahead <= sequence_mask_i >> 1;
      accepted_o     = ahead < SequenceBits'(room_i) && word[position.index] == position.lap;
      fills_oldest_o = accepted_o && ahead == '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (commit_i && accepted_o) words_q[position.word] <= word ^ (word_t'(1) << position.index);
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) written_q <= '0;
    else if (commit_i && accepted_o) written_q[position.word] <= 1'b1;
  end

  assign head         = head_i;
  assign has_oldest_o = (written_q[head.word] && words_q[head.word][head.index]) != head.lap;

endmodule
