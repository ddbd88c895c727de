// One child's column of the aggregator's bitmap: whether it has contributed to each slot.
// Reads its memories as a request enters. Judges the offer in the next cycle, and records it at the
// clock edge if commit_i is high.
//
// The slots are a ring, and a position is a slot with the parity of its lap on top. A child
// contributes to every slot once a lap and flips its bit in doing so, so a completed slot needs no
// clearing. Only a flag for each word of bits is reset. The bits are kept twice, since an offer's
// slot and the oldest are read in the same cycle.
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
  input  logic                    enter_i,
  input  logic [SlotBits-1:SlotBits/2] next_word_i,  // the head's, as that request will find it
  input  logic                    next_offer_i,
  input  logic [SequenceBits-1:0] next_sequence_i,
  input  logic                    commit_i,
  input  logic                    offer_i,
  output logic                    accepted_o,        // a duplicate has neither output
  output logic                    held_o,
  output logic                    fills_oldest_o,    // it is for the oldest slot, and has room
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

  logic [2**WordBits-1:0] written_q;
  logic [SequenceBits-1:0] sequence_q, ahead;
  position_t head, position_q, next_position;
  word_t offered_word, head_word, word, flipped;

  // If the request ahead completes a slot, the head and the oldest move together. So the position
  // holds, except for an offer to that very slot, which is then a duplicate whatever is read.
  assign next_position = head_i + ((next_sequence_i[SlotBits:0] - oldest_i[SlotBits:0]) &
                                   sequence_mask_i[SlotBits:0]);
  assign head          = head_i;

  // Waves have the memories' ports as this module's signals.
  // verilator tracing_off
  ifl_sram_bypass #(.Width($bits(word_t)), .Words(2**WordBits)) u_words[1:0] (
    .clk_i,
    .write_i        (commit_i && accepted_o),
    .write_address_i(position_q.word),
    .write_data_i   (flipped),
    .read_i         ({enter_i && next_offer_i, enter_i}),
    .read_address_i ({next_position.word, next_word_i}),
    .read_data_o    ({offered_word, head_word})
  );
  // verilator tracing_on

  always_ff @(posedge clk_i) begin
    if (enter_i && next_offer_i) begin
      sequence_q <= next_sequence_i;
      position_q <= next_position;
    end
  end

  always_comb begin
    ahead          = '0;
    word           = '0;
    flipped        = '0;
    accepted_o     = 1'b0;
    held_o         = 1'b0;
    fills_oldest_o = 1'b0;
    if (offer_i) begin
      ahead = (sequence_q - oldest_i) & sequence_mask_i;
      if (written_q[position_q.word]) word = offered_word;
      flipped = word ^ (word_t'(1) << position_q.index);
      // More than half the range ahead is really behind, in a slot that was completed.
      held_o         = ahead >= SequenceBits'(room_i) && ahead <= sequence_mask_i >> 1;
      accepted_o     = ahead < SequenceBits'(room_i) && word[position_q.index] == position_q.lap;
      fills_oldest_o = room_i != '0 && (sequence_q & sequence_mask_i) == oldest_i;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) written_q <= '0;
    else if (commit_i && accepted_o) written_q[position_q.word] <= 1'b1;
  end

  assign has_oldest_o = (written_q[head.word] && head_word[head.index]) != head.lap;

endmodule
