version: 1
toggle_goal: 90
items:
  - id: hazards
    risk: A contribution reads a word that the one before it has not written yet.
    stimuli: [one_slot, random]
    cover: [cp_short_contribution_cools, cp_waits_for_bank, cp_stream_pauses]
  - id: pool
    risk: An ALU idles while work waits, more work than are in use, or a port starves.
    stimuli: [throughput]
    cover: [cp_waits_for_alu, cp_all_alus_work]
  - id: slots
    risk: Two slots share memory, a slot is not empty when it is used again, or a child counts twice.
    stimuli: [late_child, duplicates]
    cover: [cp_duplicate, cp_only_child]
  - id: formats
    risk: An operand or a result has the wrong width.
    stimuli: [random]
    cover: [cp_wide_result]
