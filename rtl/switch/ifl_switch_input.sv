// One input of ifl_switch. It routes each packet, queues it by lane and output, and reads it out to
// the crossbar when that is granted, which may be while it is still arriving.
module ifl_switch_input
  import ifl_switch_pkg::*;
#(
  parameter int unsigned Lanes        = 4,
  parameter int unsigned LaneBlocks   = 256,
  parameter int unsigned LargestFlits = 522
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic [2:0]              phase_i,
  input  port_t [15:0]            routes_i,
  input  logic                    valid_i,          // a flit of a data packet
  input  flit_t                   flit_i,
  output logic [Lanes-1:0][3:0]   filled_o,         // [lane][output]
  output flits_t [Lanes-1:0][3:0] first_o,          // the length of each queue's first packet
  input  transfer_t               grant_i,          // in PhaseGrant
  output logic                    crosses_o,
  output port_t                   crossing_port_o,
  output logic [3:0]              crossing_lane_o,
  output flit_t                   crossing_flit_o,
  output logic                    arrives_o,        // for the credit accounts
  output logic [3:0]              arriving_lane_o,
  output flits_t                  arriving_flits_o,
  output logic                    leaves_o,
  output logic [3:0]              leaving_lane_o,
  output flits_t                  leaving_flits_o
);

  // A packet first asks for the crossbar three slots after its head was at the pins: one each to
  // receive, route and enqueue. The port's register and the queues' take two cycles of that.
  localparam int unsigned RouteCycles = 3 * 8 - 2;
  // Its space is given back once the tail has had its slot to cross.
  localparam int unsigned CrossingCycles = 1 + 8;

  typedef logic [$clog2(Lanes * 4)-1:0] queue_t;

  flits_t to_come_q;  // of the packet that is arriving
  queue_t filling_q, filling;

  assign arrives_o        = valid_i && to_come_q == '0;
  assign arriving_lane_o  = flit_i.header.lane;
  assign arriving_flits_o = (flit_i.header.words >> 1) + 1'b1;  // the VCRC starts a word
  assign filling          = arrives_o ?
      queue_t'({flit_i.header.lane, routes_i[flit_i.header.destination[3:0]]}) : filling_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) to_come_q <= '0;
    else if (valid_i) to_come_q <= (arrives_o ? arriving_flits_o : to_come_q) - 1'b1;
  end

  always_ff @(posedge clk_i) filling_q <= filling;

  logic routed;
  queue_t routed_queue;
  flits_t routed_flits;

  ifl_switch_delay #(
    .Width ($bits(queue_t) + $bits(flits_t)),
    .Cycles(RouteCycles)
  ) u_route (
    .clk_i,
    .rst_ni,
    .valid_i(arrives_o),
    .data_i ({filling, arriving_flits_o}),
    .valid_o(routed),
    .data_o ({routed_queue, routed_flits})
  );

  ifl_switch_queues #(
    .Queues (Lanes * 4),
    .Packets(Lanes * LaneBlocks)
  ) u_queues (
    .clk_i,
    .rst_ni,
    .push_i      (routed),
    .push_queue_i(routed_queue),
    .flits_i     (routed_flits),
    .pop_i       (grant_i.valid),
    .pop_queue_i (queue_t'({grant_i.lane, grant_i.port})),
    .filled_o,
    .first_o
  );

  // A grant waits for the next slot, and then for its offset in it.
  transfer_t granted_q, due_q, reading_q, reading;
  flits_t to_read_q, to_read;
  logic starts;

  assign starts  = due_q.valid && due_q.offset == phase_i;
  assign reading = starts ? due_q : reading_q;
  assign to_read = starts ? due_q.flits : to_read_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      granted_q <= '0;
      due_q     <= '0;
      reading_q <= '0;
      to_read_q <= '0;
    end else begin
      if (phase_i == PhaseGrant) granted_q <= grant_i;
      if (phase_i == PhaseBook) due_q <= granted_q;
      if (to_read != '0) to_read_q <= to_read - 1'b1;
      reading_q <= reading;
    end
  end

  ifl_switch_buffer #(
    .Queues (Lanes * 4),
    .Flits  (Lanes * LaneBlocks * 8),
    .TagBits(6)
  ) u_buffer (
    .clk_i,
    .rst_ni,
    .push_i      (valid_i),
    .push_queue_i(filling),
    .flit_i,
    .pop_i       (to_read != '0),
    .pop_queue_i (queue_t'({reading.lane, reading.port})),
    .tag_i       ({reading.lane, reading.port}),
    .popped_o    (crosses_o),
    .flit_o      (crossing_flit_o),
    .tag_o       ({crossing_lane_o, crossing_port_o})
  );

  ifl_switch_delay #(
    .Width (4 + $bits(flits_t)),
    .Cycles(CrossingCycles)
  ) u_leave (
    .clk_i,
    .rst_ni,
    .valid_i(to_read == flits_t'(1)),
    .data_i ({reading.lane, reading.flits}),
    .valid_o(leaves_o),
    .data_o ({leaving_lane_o, leaving_flits_o})
  );

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_packet_has_no_gap: assert property (@(posedge clk_i) disable iff (in_reset)
      to_come_q != '0 |-> valid_i);
  a_length_is_legal: assert property (@(posedge clk_i) disable iff (in_reset)
      arrives_o |-> arriving_flits_o >= 8 && 32'(arriving_flits_o) <= LargestFlits);
  a_lane_exists: assert property (@(posedge clk_i) disable iff (in_reset)
      arrives_o |-> 32'(flit_i.header.lane) < Lanes);
  a_destination_has_a_route: assert property (@(posedge clk_i) disable iff (in_reset)
      arrives_o |-> flit_i.header.destination < 16);
  a_one_read_at_a_time: assert property (@(posedge clk_i) disable iff (in_reset)
      starts |-> to_read_q == '0);

  cp_read_while_arriving: cover property (@(posedge clk_i)
      starts && to_come_q != '0 && filling_q == queue_t'({due_q.lane, due_q.port}));
  cp_transfer_starts_mid_slot: cover property (@(posedge clk_i) starts && phase_i != '0);
`endif

endmodule
