// A small cut-through RoCE switch, with one FIFO for each input, PFC and ECN. It shows the pins that
// inflight drives, and is not meant for silicon. Its frames have no VLAN tag and no VXLAN.
module tiny_switch #(
  // verilator lint_off UNUSEDPARAM
  parameter int unsigned Ethernet = 1,    // tells inflight which link layer it has
  // verilator lint_on UNUSEDPARAM
  parameter int unsigned Ports    = 8,
  parameter int unsigned Bytes    = 128,  // at least 64
  parameter int unsigned Lids     = 256,
  parameter int unsigned Priority = 3     // the lossless one, as in the roce preset
) (
  input  logic                          clk_i,
  input  logic                          rst_ni,
  input  logic                          table_write_i,
  // verilator lint_off UNUSEDSIGNAL
  input  logic [15:0]                   table_lid_i,
  // verilator lint_on UNUSEDSIGNAL
  input  logic [15:0]                   table_port_i,
  input  logic [Ports-1:0]              rx_tvalid_i,
  input  logic [Ports-1:0][8*Bytes-1:0] rx_tdata_i,
  input  logic [Ports-1:0][Bytes-1:0]   rx_tkeep_i,
  input  logic [Ports-1:0]              rx_tlast_i,
  input  logic [Ports-1:0]              rx_tuser_i,
  output logic [Ports-1:0]              tx_tvalid_o,
  input  logic [Ports-1:0]              tx_tready_i,
  output logic [Ports-1:0][8*Bytes-1:0] tx_tdata_o,
  output logic [Ports-1:0][Bytes-1:0]   tx_tkeep_o,
  output logic [Ports-1:0]              tx_tlast_o,
  output logic [Ports-1:0]              tx_tuser_o,
  output logic                          idle_o
);

  localparam int unsigned PortBits = $clog2(Ports), LidBits = $clog2(Lids);

  logic [15:0] table_q[Lids];
  logic [9*Bytes+1:0] beats[Ports];  // tuser, tlast, tkeep, tdata
  logic [Ports-1:0] filled, pops, is_over, is_paused, takes, inputs_idle, outputs_idle;
  logic [Ports-1:0][15:0] outputs;
  logic [Ports-1:0][PortBits-1:0] sources;

  always_ff @(posedge clk_i) begin
    if (table_write_i) table_q[table_lid_i[LidBits-1:0]] <= table_port_i;
  end

  assign idle_o = &inputs_idle && &outputs_idle;

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    logic [15:0] lid;
    logic [Ports-1:0] requests;

    // A host's MAC address ends in its LID.
    assign lid        = {rx_tdata_i[port][39:32], rx_tdata_i[port][47:40]};
    assign pops[port] = takes[outputs[port][PortBits-1:0]] &&
                        sources[outputs[port][PortBits-1:0]] == PortBits'(port);

    for (genvar from = 0; from < Ports; from++) begin : gen_request
      assign requests[from] = filled[from] && outputs[from] == 16'(port);
    end

    tiny_switch_input #(
      .Ports   (Ports),
      .Bytes   (Bytes),
      .Priority(Priority)
    ) u_input (
      .clk_i,
      .rst_ni,
      .valid_i    (rx_tvalid_i[port]),
      .beat_i     ({rx_tuser_i[port], rx_tlast_i[port], rx_tkeep_i[port], rx_tdata_i[port]}),
      .route_i    (32'(lid) < Lids ? table_q[lid[LidBits-1:0]] : '1),
      .filled_o   (filled[port]),
      .beat_o     (beats[port]),
      .output_o   (outputs[port]),
      .pop_i      (pops[port]),
      .is_over_o  (is_over[port]),
      .is_paused_o(is_paused[port]),
      .idle_o     (inputs_idle[port])
    );

    tiny_switch_output #(
      .Ports   (Ports),
      .Bytes   (Bytes),
      .Priority(Priority)
    ) u_output (
      .clk_i,
      .rst_ni,
      .requests_i (requests),
      .source_o   (sources[port]),
      .beat_i     (beats[sources[port]]),
      .takes_o    (takes[port]),
      .is_over_i  (is_over[port]),
      .is_paused_i(is_paused[port]),
      .valid_o    (tx_tvalid_o[port]),
      .ready_i    (tx_tready_i[port]),
      .beat_o     ({tx_tuser_o[port], tx_tlast_o[port], tx_tkeep_o[port], tx_tdata_o[port]}),
      .idle_o     (outputs_idle[port])
    );
  end

endmodule
