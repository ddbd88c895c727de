version: 1
toggle_goal: 90
items:
  - id: pipeline
    risk: A head is a cycle off for some port, lane or length, or waits for its tail.
    stimuli: [unloaded]
    cover: [cp_read_while_arriving]
  - id: rate
    risk: The wire or the crossbar idles between packets, or the input buffer leaks cells.
    stimuli: [line_rate, datapath, short_packets, outcast]
    cover: [cp_sent_back_to_back, cp_burst, cp_cell_recycled]
  - id: allocator
    risk: An input is granted twice, or gets more than its turn.
    stimuli: [incast, outcast, random]
    cover: [cp_grant_declined]
  - id: starvation
    risk: A packet waits for ever between two streams, or its rescue stalls them.
    stimuli: [overdue, random]
    cover: [cp_overdue_accepted, cp_follower_cuts_in, cp_follower_waits, cp_follower_takes_over]
  - id: lanes
    risk: One lane takes the crossbar or the wire from the others.
    stimuli: [lanes]
    cover: [cp_lanes_want_crossbar, cp_lanes_want_wire]
  - id: back_pressure
    risk: A packet leaves without credit, a buffer overflows, or a starved lane blocks the others.
    stimuli: [back_pressure, random]
    cover: [cp_waits_for_credit, cp_passes_starved_lane, cp_output_lane_full]
  - id: credit_accounts
    risk: Credit is lost where a counter wraps, two events meet in one cycle, or a packet is lost.
    stimuli: [line_rate, random]
    cover: [cp_sent_across_credit_wrap, cp_releases_meet, cp_release_meets_update, cp_loss_repaired]
  - id: shared_wire
    risk: Flow control starves the packets, or they starve it.
    stimuli: [line_rate, short_packets, credit_turns]
    cover: [cp_update_before_packet, cp_packet_before_update]
  - id: errors
    risk: Damaged flow control is believed, or a damaged packet loses its mark.
    stimuli: [random]
    cover: [cp_damaged_update, cp_damaged_packet]
  - id: routes
    risk: A packet follows a route that is stale or absent, or keeps its credit when it is dropped.
    stimuli: [routes]
    cover: [cp_route_changes_at_lookup, cp_no_route]
  - id: aggregation
    risk: The aggregation node's packets and the crossbar's collide, or one kind starves.
    stimuli: [aggregation, random]
    cover: [cp_local_meets_crossbar]
waivers:
  - {kind: toggle, file: ifl_switch.sv, text: lid_i, reason: This build's table has 64 entries.}
  - {kind: toggle, file: ifl_switch_parser.sv, text: lid_i, reason: This build's table has 64 entries.}
