// The buffer and wire of one output of ifl_switch. It sends each booking's flow-control packets,
// lowest lane first, and then its data packet. That starts two slots after the one in which it was
// booked, to cross and to transmit, or else right behind the booking before.
module ifl_switch_transmitter
  import ifl_switch_pkg::*;
#(
  parameter  int unsigned Lanes    = 4,
  parameter  int unsigned Flits    = 4096,
  localparam int unsigned LaneBits = $clog2(Lanes)
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                crosses_i,
  input  logic [LaneBits-1:0] crossing_lane_i,
  input  flit_t               crossing_flit_i,
  input  logic                books_i,    // in PhaseBook
  input  logic [Lanes-1:0]    updates_i,  // the lanes to send flow control for
  input  blocks_t [Lanes-1:0] fctbs_i,
  input  blocks_t [Lanes-1:0] fccl_i,
  input  logic [LaneBits-1:0] lane_i,
  input  flits_t              flits_i,    // 0 for no data packet
  output logic                valid_o,
  output logic                control_o,
  output flit_t               flit_o
);

  // Of those two slots, reading the buffer takes two cycles and the port's register one.
  localparam int unsigned WaitCycles = 2 * 8 - 3;

  typedef struct packed {
    logic [Lanes-1:0]    updates;
    blocks_t [Lanes-1:0] fctbs;
    blocks_t [Lanes-1:0] fccl;
    logic [LaneBits-1:0] lane;
    flits_t              flits;
  } booking_t;

  booking_t next, sending_q, rest;
  logic next_is_due, finishes, has_room, unused_empty;

  ifl_pipe #(
    .Width($bits(booking_t)),
    .Depth(WaitCycles)
  ) u_bookings (
    .clk_i,
    .rst_ni,
    .in_valid_i (books_i),
    .in_ready_o (has_room),
    .in_data_i  ({updates_i, fctbs_i, fccl_i, lane_i, flits_i}),
    .out_valid_o(next_is_due),
    .out_ready_i(finishes),
    .out_data_o (next),
    .empty_o    (unused_empty)
  );

  logic updates, reads;
  flit_t update;

  assign updates  = sending_q.updates != '0;
  assign reads    = !updates && sending_q.flits != '0;
  assign finishes = rest.updates == '0 && rest.flits == '0;

  always_comb begin
    rest         = sending_q;
    rest.updates = sending_q.updates & (sending_q.updates - 1'b1);
    rest.flits   = sending_q.flits - flits_t'(reads);
    update       = '0;
    for (int lane = Lanes - 1; lane >= 0; lane--) begin
      if (sending_q.updates[lane]) begin
        update.update.fctbs = sending_q.fctbs[lane];
        update.update.lane  = 4'(lane);
        update.update.fccl  = sending_q.fccl[lane];
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) sending_q <= '0;
    else sending_q <= finishes && next_is_due ? next : rest;
  end

  logic has_data, has_update, unused_tag;
  flit_t data, late_update;

  ifl_switch_buffer #(
    .Queues(Lanes),
    .Flits (Flits)
  ) u_buffer (
    .clk_i,
    .rst_ni,
    .push_i      (crosses_i),
    .push_queue_i(crossing_lane_i),
    .flit_i      (crossing_flit_i),
    .pop_i       (reads),
    .pop_queue_i (sending_q.lane),
    .tag_i       (1'b0),
    .popped_o    (has_data),
    .flit_o      (data),
    .tag_o       (unused_tag)
  );

  ifl_switch_delay #(
    .Width ($bits(flit_t)),
    .Cycles(2)
  ) u_updates (
    .clk_i,
    .rst_ni,
    .valid_i(updates),
    .data_i (update),
    .valid_o(has_update),
    .data_o (late_update)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) valid_o <= 1'b0;
    else valid_o <= has_data || has_update;
  end

  always_ff @(posedge clk_i) begin
    control_o <= has_update;
    flit_o    <= has_update ? late_update : data;
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_no_booking_is_lost: assert property (@(posedge clk_i) disable iff (in_reset) has_room);

  cp_sent_back_to_back: cover property (@(posedge clk_i) reads && finishes && next_is_due);
`endif

endmodule
