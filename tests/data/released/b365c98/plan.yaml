version: 1
toggle_goal: 95
items:
  - id: variant_fields
    risk: The wrong header bits are read as ones, or a later beat is masked as if it were the first.
    stimuli: [directed, random]
    cover: [cp_local_packet, cp_global_packet]
  - id: partial_beats
    risk: Bytes past the words that count reach the CRC, or the earlier remainder is misplaced.
    stimuli: [directed, random]
    cover: [cp_full_beat, cp_one_word_beat, cp_partial_beat_inside_packet]
  - id: packet_boundaries
    risk: One packet's remainder carries into the next.
    stimuli: [directed, random]
    cover: [cp_one_beat_packet, cp_packets_back_to_back]
  - id: verdict
    risk: A damaged packet is called good, or one is called good before its last beat.
    stimuli: [directed, random]
    cover: [cp_good_crc, cp_bad_crc, cp_residue_inside_packet]
  - id: stall
    risk: A beat that waits is added to the remainder twice.
    stimuli: [random]
    cover: [cp_input_stalled]
waivers:
  - kind: line
    file: ifl_icrc.sv
    text: function automatic beat_t taps_of
    reason: It runs only at elaboration, to make the constant matrix.
  - kind: line
    file: ifl_icrc.sv
    text: for (int
    reason: These are the loops of taps_of.
