version: 1
toggle_goal: 95
items:
  - id: in_order
    risk: An accepted packet moves the PSN or the message count wrongly, or gets the wrong ACK.
    stimuli: [directed, random, stream]
    cover: [cp_ack]
  - id: gap
    risk: A gap gets no NAK or several, or the next gap gets none after recovery.
    stimuli: [directed, random]
    cover: [cp_nak, cp_silent_gap, cp_recovered]
  - id: duplicate
    risk: A duplicate is carried out again, or its ACK passes for the answer to a later read.
    stimuli: [directed, random]
    cover: [cp_duplicate, cp_duplicate_after_read]
  - id: reordering
    risk: The edge of the window for adaptively routed packets is off by one.
    stimuli: [directed, random]
    cover: [cp_early, cp_beyond_reorder_window]
  - id: not_ready
    risk: A packet without a receive request is consumed, or those behind it get NAKs too.
    stimuli: [directed, random]
    cover: [cp_not_ready]
  - id: wrap
    risk: Packets on either side of the PSN's wrap are taken for duplicates or gaps.
    stimuli: [directed, random]
    cover: [cp_psn_wrap]
  - id: contexts
    risk: A request sees a stale context, another queue pair's, or one from before it was opened.
    stimuli: [directed, random]
    cover: [cp_back_to_back, cp_reopened, cp_stalled]
waivers:
  - {kind: toggle, file: ifl_responder.sv, text: msn, reason: Its high bits take millions of messages. LongResponderRtl wraps it.}
  - {kind: toggle, file: ifl_sram.sv, text: data, reason: The same bits in a context.}
  - {kind: toggle, file: ifl_sram_bypass.sv, text: data, reason: The same bits.}
  - {kind: toggle, file: ifl_sram.sv, text: words_q, reason: The same bits.}
