// A four-port cut-through switch with virtual output queues, an iSLIP crossbar without speed-up,
// weighted lanes and InfiniBand's credits.
// A port carries one flit a cycle each way, and cannot stall. A packet is 8 to LargestFlits flits
// without a gap, and needs credit for all of them. A flow-control packet is one flit, marked as
// control. After a reset each port advertises its buffers, and has no credit.
// Slots of eight cycles count from the reset. Unless it must wait, a head leaves six slots after
// the first slot boundary at or after its arrival.
// Model: inflight::Switch. docs/rtl-switch.md gives its settings.
module ifl_switch
  import ifl_switch_pkg::*;
  import ifl_vl_arbiter_pkg::entry_t;
#(
  parameter int unsigned Lanes        = 4,     // 2 to 8
  parameter int unsigned Entries      = 4,     // in each arbitration table
  parameter int unsigned LaneBlocks   = 128,   // of 64 bytes, in each input lane; up to 2048
  parameter int unsigned OutputFlits  = 1024,  // in each output lane
  parameter int unsigned LargestFlits = 522    // 8 to 1023; both buffers must hold that
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,        // asynchronous; drops every packet
  input  port_t [15:0]         routes_i,      // static; the output for each destination
  input  entry_t [Entries-1:0] high_table_i,  // static, as in ifl_vl_arbiter; every lane that
  input  entry_t [Entries-1:0] low_table_i,   // is used needs weight
  input  logic [7:0]           high_limit_i,
  input  logic                 carry_i,
  input  logic [3:0]           rx_valid_i,
  input  logic [3:0]           rx_control_i,
  input  flit_t [3:0]          rx_flit_i,
  output logic [3:0]           tx_valid_o,
  output logic [3:0]           tx_control_o,
  output flit_t [3:0]          tx_flit_o
);

  if (Lanes < 2 || Lanes > 8 || LargestFlits < 8 || LargestFlits > 1023 || LaneBlocks > 2048 ||
      LaneBlocks * 8 < LargestFlits || OutputFlits < LargestFlits) begin : gen_check_parameters
    $error("ifl_switch: a parameter is outside the range that its comment gives");
  end

  logic [2:0] phase_q;
  logic [3:0] data_comes_q, update_comes_q;
  flit_t [3:0] rx_flit_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      phase_q        <= '0;
      data_comes_q   <= '0;
      update_comes_q <= '0;
    end else begin
      phase_q        <= phase_q + 1'b1;
      data_comes_q   <= rx_valid_i & ~rx_control_i;
      update_comes_q <= rx_valid_i & rx_control_i;
    end
  end

  always_ff @(posedge clk_i) rx_flit_q <= rx_flit_i;

  logic [3:0][Lanes-1:0][3:0] filled;
  flits_t [3:0][Lanes-1:0][3:0] first;
  logic [3:0][Lanes-1:0] room;
  transfer_t [3:0] input_grants, output_grants;

  ifl_switch_scheduler #(
    .Lanes  (Lanes),
    .Entries(Entries)
  ) u_scheduler (
    .clk_i,
    .rst_ni,
    .phase_i        (phase_q),
    .high_table_i,
    .low_table_i,
    .high_limit_i,
    .carry_i,
    .filled_i       (filled),
    .first_i        (first),
    .room_i         (room),
    .input_grants_o (input_grants),
    .output_grants_o(output_grants)
  );

  // The crossbar, by input and then by output.
  logic [3:0] crosses, crossed_q;
  port_t [3:0] crossing_port;
  logic [3:0][3:0] crossing_lane, crossed_lane_q, crosspoints;
  flit_t [3:0] crossing_flit, crossed_flit_q;

  for (genvar port = 0; port < 4; port++) begin : gen_port
    logic arrives, leaves;
    logic [3:0] arriving_lane, leaving_lane;
    flits_t arriving_flits, leaving_flits;
    blocks_t [Lanes-1:0] fctbs, allowed, fccl;

    ifl_switch_input #(
      .Lanes       (Lanes),
      .LaneBlocks  (LaneBlocks),
      .LargestFlits(LargestFlits)
    ) u_input (
      .clk_i,
      .rst_ni,
      .phase_i         (phase_q),
      .routes_i,
      .valid_i         (data_comes_q[port]),
      .flit_i          (rx_flit_q[port]),
      .filled_o        (filled[port]),
      .first_o         (first[port]),
      .grant_i         (input_grants[port]),
      .crosses_o       (crosses[port]),
      .crossing_port_o (crossing_port[port]),
      .crossing_lane_o (crossing_lane[port]),
      .crossing_flit_o (crossing_flit[port]),
      .arrives_o       (arrives),
      .arriving_lane_o (arriving_lane),
      .arriving_flits_o(arriving_flits),
      .leaves_o        (leaves),
      .leaving_lane_o  (leaving_lane),
      .leaving_flits_o (leaving_flits)
    );

    for (genvar in = 0; in < 4; in++) begin : gen_crosspoint
      assign crosspoints[port][in] = crosses[in] && crossing_port[in] == port;
    end

    port_t source;
    assign source = {|crosspoints[port][3:2], crosspoints[port][3] || crosspoints[port][1]};

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) crossed_q[port] <= 1'b0;
      else crossed_q[port] <= |crosspoints[port];
    end

    always_ff @(posedge clk_i) begin
      crossed_lane_q[port] <= crossing_lane[source];
      crossed_flit_q[port] <= crossing_flit[source];
    end

    ifl_switch_credits #(
      .Lanes     (Lanes),
      .LaneBlocks(LaneBlocks)
    ) u_credits (
      .clk_i,
      .rst_ni,
      .hears_i         (update_comes_q[port]),
      .heard_lane_i    (rx_flit_q[port].update.lane),
      .heard_fctbs_i   (rx_flit_q[port].update.fctbs),
      .heard_fccl_i    (rx_flit_q[port].update.fccl),
      .arrives_i       (arrives),
      .arriving_lane_i (arriving_lane),
      .arriving_flits_i(arriving_flits),
      .leaves_i        (leaves),
      .leaving_lane_i  (leaving_lane),
      .leaving_flits_i (leaving_flits),
      .fctbs_i         (fctbs),
      .allowed_o       (allowed),
      .fccl_o          (fccl)
    );

    ifl_switch_output #(
      .Lanes       (Lanes),
      .Entries     (Entries),
      .OutputFlits (OutputFlits),
      .LargestFlits(LargestFlits)
    ) u_output (
      .clk_i,
      .rst_ni,
      .phase_i        (phase_q),
      .high_table_i,
      .low_table_i,
      .high_limit_i,
      .carry_i,
      .room_o         (room[port]),
      .joins_i        (output_grants[port].valid),
      .joining_lane_i (output_grants[port].lane),
      .joining_flits_i(output_grants[port].flits),
      .crosses_i      (crossed_q[port]),
      .crossing_lane_i(crossed_lane_q[port]),
      .crossing_flit_i(crossed_flit_q[port]),
      .fctbs_o        (fctbs),
      .allowed_i      (allowed),
      .fccl_i         (fccl),
      .valid_o        (tx_valid_o[port]),
      .control_o      (tx_control_o[port]),
      .flit_o         (tx_flit_o[port])
    );

`ifndef SYNTHESIS
    a_one_input_at_a_time: assert property (@(posedge clk_i) disable iff (in_reset)
        $onehot0(crosspoints[port]));
`endif
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  cp_crossbar_full: cover property (@(posedge clk_i) &crosses);
`endif

endmodule
