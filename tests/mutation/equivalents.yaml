# Faults that the benches miss because nothing changes at the block's ports. The mutation run prints
# a survivor in this form; add the reason. The reasons are arguments, not proofs.

- file: ifl_credit_receiver.sv
  from: "assign fccl_o = (abr_result + (free < half_range ? free : half_range)) & counter_mask_i;"
  to: "assign fccl_o = (abr_result + (free <= half_range ? free : half_range)) & counter_mask_i;"
  reason: Where the two are equal, either is the lesser.

- file: ifl_allocator.sv
  from: "grant_pointers = '0;"
  to: "grant_pointers = '1;"
  reason: This is the value while the round is disabled, and then every later round is disabled too.

- file: ifl_allocator_round.sv
  from: "askers = '0;"
  to: ";"
  reason: Every bit is written before it is read. The default only avoids a latch, which synthesis checks.

- file: ifl_alu.sv
  from: "assign selected[stage] = tag_q[stage-1].in_float_unit && tag_q[stage-1].unit == Type;"
  to: "assign selected[stage] = tag_q[stage-1].in_float_unit || tag_q[stage-1].unit == Type;"
  reason: Further float units load the beat, but only the result of its own is read.

- file: ifl_aggregator_child.sv
  from: "ahead = '0;"
  to: "ahead = '1;"
  reason: This is the value without an offer, when nothing reads it.

- file: ifl_vl_arbiter.sv
  from: "if (in_valid_i && !decoded_q) begin"
  to: "if (1'b1) begin"
  reason: The tables are static, so decoding them in every cycle gives the same lanes.

- file: ifl_vl_table.sv
  from: "automatic field_t in_heat = '0, in_final = '0, winner;"
  to: "automatic field_t in_heat = '1, in_final = '0, winner;"
  reason: Each heat clears it first.

- file: ifl_vl_table.sv
  from: "automatic runner_t heat[GroupSize+1] = '{default: '0};"
  to: "automatic runner_t heat[GroupSize+1] = '{default: '1};"
  reason: A place that keeps this value does not run.

- file: ifl_voq.sv
  from: "{took_q, stored_q, recycled_q} <= '0;"
  to: ";"
  reason: What they store after a reset is in no queue, and is written again before it is used. The reset keeps X out of a four-state simulator.

- file: ifl_admission.sv
  from: "assign was_shared = held > reserve_i;"
  to: "assign was_shared = held >= reserve_i;"
  reason: An account that holds just its reserve has none of the pool, and both sums then agree.

- file: ifl_alu_narrow.sv
  from: "target_of.too_large = {rebias, 23'd0} + overflow * step - (step >> 1) + 31'(overflow[0]);"
  to: "target_of.too_large = {rebias, 23'd0} + overflow * step - (step >> 1) + 31'(overflow[1]);"
  reason: In all four formats the two bits are equal.

- file: ifl_aggregator.sv
  from: ".next_word_i (head_d[SlotBits-1:SlotBits/2]),"
  to: ".next_word_i (head_d[SlotBits-1:SlotBits/3]),"
  reason: With 8 slots both are 1. With more, the widths differ and Verilator refuses it.

- file: ifl_switch_credits.sv
  from: "repaired = '0;"
  to: "repaired = '1;"
  reason: It is written before it is read. The default only avoids a latch, which synthesis checks.

- file: ifl_switch_reader.sv
  from: "watched_o <= '0;"
  to: ";"
  reason: A connection writes it when it becomes active, and only an active one is read.
