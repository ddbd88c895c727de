// The first stage of an input. It tells packets from flow control, and looks up each packet's
// output in its own copy of the forwarding table. A word shows one cycle after it came.
module ifl_switch_parser
  import ifl_switch_pkg::*;
#(
  parameter  int unsigned Ports    = 8,
  parameter  int unsigned Bytes    = 64,
  parameter  int unsigned Lanes    = 4,
  parameter  int unsigned Lids     = 16384,
  localparam int unsigned PortBits = $clog2(Ports),
  localparam int unsigned LaneBits = $clog2(Lanes)
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic [15:0]         lid_i,
  input  logic                table_write_i,
  input  logic [15:0]         table_lid_i,
  input  logic [15:0]         table_port_i,
  input  logic                tvalid_i,
  input  logic [8*Bytes-1:0]  tdata_i,
  input  logic [Bytes-1:0]    tkeep_i,
  input  logic                tlast_i,
  input  logic                tuser_i,
  // At most one of these four is high.
  output logic                forwards_o,
  output logic                is_local_o,
  output logic                discards_o,
  output logic                is_update_o,  // an undamaged flow-control packet
  output logic [9*Bytes-1:0]  word_o,       // tkeep above tdata
  output tag_t                tag_o,
  output logic [LaneBits-1:0] lane_o,
  output logic [PortBits-1:0] output_o,
  output credit_t             fctbs_o,
  output credit_t             fccl_o,
  output logic                idle_o
);

  localparam int unsigned LidBits = $clog2(Lids);

  typedef struct packed {
    logic                exists;
    logic [PortBits-1:0] port;
  } route_t;

  logic valid_q, inside_q, is_link_q, is_own_q, is_listed_q, is_new_q;
  logic is_head, is_link, looks_up, collides, is_packet;
  logic [15:0] destination;
  logic [3:0] lane;
  route_t new_route, new_route_q, old_route, route;
  // verilator lint_off UNUSEDSIGNAL
  update_t update;  // its operand means nothing here
  // verilator lint_on UNUSEDSIGNAL

  assign is_head     = tvalid_i && !inside_q;
  assign is_link     = !tkeep_i[4];
  assign looks_up    = is_head && !is_link;
  assign destination = destination_of(tdata_i[63:0]);
  assign update      = swap_bytes(tdata_i[31:0]);
  assign lane        = is_link ? update.lane : lane_of(tdata_i[63:0]);
  assign new_route   = {32'(table_port_i) < Ports, table_port_i[PortBits-1:0]};
  assign collides    = table_write_i && table_lid_i[LidBits-1:0] == destination[LidBits-1:0];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_q  <= 1'b0;
      inside_q <= 1'b0;
    end else begin
      valid_q <= tvalid_i;
      if (tvalid_i) inside_q <= !tlast_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (tvalid_i) begin
      word_o     <= {tkeep_i, tdata_i};
      tag_o.last <= tlast_i;
      tag_o.bad  <= tuser_i;
    end
    if (is_head) begin
      is_link_q    <= is_link;
      is_own_q     <= destination == lid_i;
      is_listed_q  <= 32'(destination) < Lids;
      is_new_q     <= collides;
      new_route_q  <= new_route;
      lane_o       <= lane[LaneBits-1:0];
      tag_o.blocks <= blocks_of(tdata_i[63:0]);
      fctbs_o      <= update.fctbs;
      fccl_o       <= update.fccl;
    end
  end

  ifl_sram #(
    .Width(PortBits + 1),
    .Words(Lids)
  ) u_table (
    .clk_i,
    .write_i        (table_write_i),
    .write_address_i(table_lid_i[LidBits-1:0]),
    .write_data_i   (new_route),
    .read_i         (looks_up && !collides),
    .read_address_i (destination[LidBits-1:0]),
    .read_data_o    (old_route)
  );

  assign route       = is_new_q ? new_route_q : old_route;
  assign output_o    = route.port;
  assign is_packet   = valid_q && !is_link_q;
  assign is_update_o = valid_q && is_link_q && !tag_o.bad;
  assign is_local_o  = is_packet && is_own_q;
  assign forwards_o  = is_packet && !is_own_q && is_listed_q && route.exists;
  assign discards_o  = is_packet && !is_local_o && !forwards_o;
  assign idle_o      = !valid_q;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_lane_exists: assert property (@(posedge clk_i) disable iff (in_reset)
      is_head |-> 32'(lane) < Lanes);
  a_table_holds_lid: assert property (@(posedge clk_i) disable iff (in_reset)
      table_write_i |-> 32'(table_lid_i) < Lids);

  cp_route_changes_at_lookup: cover property (@(posedge clk_i) looks_up && collides);
  cp_no_route: cover property (@(posedge clk_i) discards_o);
  cp_damaged_update: cover property (@(posedge clk_i) valid_q && is_link_q && tag_o.bad);
  cp_damaged_packet: cover property (@(posedge clk_i) forwards_o && tag_o.bad);
`endif

endmodule
