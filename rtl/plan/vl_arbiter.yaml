version: 1
toggle_goal: 95
items:
  - id: uncontested
    risk: A lane that is alone is charged, or one without weight is granted or counts as a rival.
    stimuli: [directed, random]
    cover: [cp_lane_alone, cp_lane_without_weight, cp_nothing_granted]
  - id: turns
    risk: An entry loses the turn early, keeps unused weight, or is skipped where the table wraps.
    stimuli: [directed, random]
    cover: [cp_lanes_contend, cp_turn_kept, cp_weight_forfeited, cp_table_wraps]
  - id: debts
    risk: Many laps taken in one cycle pay an entry once too often or too seldom.
    stimuli: [directed, random]
    cover: [cp_debt_carried, cp_debt_forgiven, cp_all_contenders_in_debt, cp_longest_debt]
  - id: high_limit
    risk: The low table is starved, or gets its packet one packet early or late.
    stimuli: [limits, random]
    cover: [cp_high_goes_first, cp_high_limit_reached, cp_high_without_limit]
  - id: stall
    risk: A request that is held up is charged twice.
    stimuli: [random]
    cover: [cp_arbiter_stalled]
  - id: shares
    risk: Lanes that keep contending do not get the shares of their weights, or one starves.
    stimuli: [standing]
waivers:
  - {kind: toggle, file: ifl_vl_table.sv, text: looked_up, reason: A quotient or remainder by a constant leaves its high bits 0.}
