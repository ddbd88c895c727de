// One output of ifl_switch. In each slot in which its wire comes free, it books the flow-control
// packets that are due, and then the packet of one lane that has credit for all of it.
module ifl_switch_output
  import ifl_switch_pkg::*;
  import ifl_vl_arbiter_pkg::entry_t;
#(
  parameter int unsigned Lanes        = 4,
  parameter int unsigned Entries      = 4,
  parameter int unsigned OutputFlits  = 1024,
  parameter int unsigned LargestFlits = 522
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic [2:0]           phase_i,
  input  entry_t [Entries-1:0] high_table_i,
  input  entry_t [Entries-1:0] low_table_i,
  input  logic [7:0]           high_limit_i,
  input  logic                 carry_i,
  output logic [Lanes-1:0]     room_o,           // for the largest packet
  input  logic                 joins_i,          // a packet is granted the crossbar, in PhaseGrant
  input  logic [3:0]           joining_lane_i,
  input  flits_t               joining_flits_i,
  input  logic                 crosses_i,        // its flits follow from the next slot on
  input  logic [3:0]           crossing_lane_i,
  input  flit_t                crossing_flit_i,
  output blocks_t [Lanes-1:0]  fctbs_o,
  input  blocks_t [Lanes-1:0]  allowed_i,
  input  blocks_t [Lanes-1:0]  fccl_i,
  output logic                 valid_o,
  output logic                 control_o,
  output flit_t                flit_o
);

  typedef logic [$clog2(Lanes)-1:0] lane_index_t;
  typedef logic [$clog2(OutputFlits + 1)-1:0] held_t;

  logic [Lanes-1:0] filled, updates, updates_q;
  flits_t [Lanes-1:0] first;
  held_t [Lanes-1:0] held_q;  // granted and not yet booked
  blocks_t [Lanes-1:0] advertised_q;
  flits_t booked_q;  // of the wire, from the start of the slot being decided
  logic [14:0] contenders;
  logic [14:0][12:0] sizes;
  logic picks, answers, granted, books, unused_ready, unused_idle;
  logic [3:0] picked;
  lane_index_t lane;
  flits_t flits;

  ifl_switch_queues #(
    .Queues (Lanes),
    .Packets(Lanes * OutputFlits / 8)
  ) u_queues (
    .clk_i,
    .rst_ni,
    .push_i      (joins_i),
    .push_queue_i(lane_index_t'(joining_lane_i)),
    .flits_i     (joining_flits_i),
    .pop_i       (books),
    .pop_queue_i (lane),
    .filled_o    (filled),
    .first_o     (first)
  );

  assign picks = phase_i == PhasePick && booked_q < 8;

  always_comb begin
    contenders = '0;
    sizes      = '0;
    for (int unsigned each = 0; each < Lanes; each++) begin
      contenders[each] = filled[each] && blocks_of(first[each]) <= allowed_i[each] - fctbs_o[each];
      sizes[each]      = 13'({first[each], 3'b0});
      updates[each]    = picks && fccl_i[each] != advertised_q[each];
      room_o[each]     = 32'(held_q[each]) <= OutputFlits - LargestFlits;
    end
  end

  ifl_vl_arbiter #(
    .Entries(Entries)
  ) u_lanes (
    .clk_i,
    .rst_ni,
    .high_table_i,
    .low_table_i,
    .high_limit_i,
    .carry_i,
    .in_valid_i  (picks && contenders != '0),
    .in_ready_o  (unused_ready),
    .contenders_i(contenders),
    .sizes_i     (sizes),
    .out_valid_o (answers),
    .out_ready_i (1'b1),
    .granted_o   (granted),
    .lane_o      (picked),
    .idle_o      (unused_idle)
  );

  assign books = answers && granted;
  assign lane  = lane_index_t'(picked);
  assign flits = books ? first[lane] : '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      held_q       <= '0;
      advertised_q <= '0;
      updates_q    <= '0;
      booked_q     <= '0;
      fctbs_o      <= '0;
    end else begin
      if (joins_i) begin
        held_q[lane_index_t'(joining_lane_i)] <=
            held_q[lane_index_t'(joining_lane_i)] + held_t'(joining_flits_i);
      end
      if (books) begin
        held_q[lane]  <= held_q[lane] - held_t'(flits);
        fctbs_o[lane] <= fctbs_o[lane] + blocks_of(flits);
      end
      if (picks) advertised_q <= fccl_i;
      if (phase_i == PhasePick) updates_q <= updates;
      if (phase_i == PhaseBook) begin
        booked_q <= after_slot(booked_q + flits_t'($countones(updates_q)) + flits);
      end
    end
  end

  // A booked packet no longer counts as held, but needs its cells until it is sent.
  ifl_switch_transmitter #(
    .Lanes(Lanes),
    .Flits(Lanes * OutputFlits + LargestFlits + 3 * 8 + Lanes)
  ) u_transmitter (
    .clk_i,
    .rst_ni,
    .crosses_i,
    .crossing_lane_i(lane_index_t'(crossing_lane_i)),
    .crossing_flit_i,
    .books_i        (books || (phase_i == PhaseBook && updates_q != '0)),
    .updates_i      (updates_q),
    .fctbs_i        (fctbs_o),
    .fccl_i         (advertised_q),
    .lane_i         (lane),
    .flits_i        (flits),
    .valid_o,
    .control_o,
    .flit_o
  );

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_booked_on_time: assert property (@(posedge clk_i) disable iff (in_reset)
      answers |-> phase_i == PhaseBook && 32'(picked) < Lanes);
  a_granted_with_room: assert property (@(posedge clk_i) disable iff (in_reset)
      joins_i |-> 32'(joining_lane_i) < Lanes && room_o[lane_index_t'(joining_lane_i)]);
  a_crosses_to_a_lane: assert property (@(posedge clk_i) disable iff (in_reset)
      crosses_i |-> 32'(crossing_lane_i) < Lanes);

  cp_output_lane_full: cover property (@(posedge clk_i) picks && room_o != '1);
  cp_waits_for_credit: cover property (@(posedge clk_i) picks && filled != '0 && contenders == '0);
  cp_passes_starved_lane: cover property (@(posedge clk_i)
      picks && contenders != '0 && 15'(filled) != contenders);
  cp_sent_across_credit_wrap: cover property (@(posedge clk_i)
      books && allowed_i[lane] < fctbs_o[lane]);
  cp_lanes_want_wire: cover property (@(posedge clk_i) picks && !$onehot0(contenders));
  cp_updates_before_packet: cover property (@(posedge clk_i) books && !$onehot0(updates_q));
`endif

endmodule
