// A cut-through InfiniBand switch with virtual lanes and credits. Each port takes and gives Bytes
// in every cycle, and an unloaded head takes 10 cycles. docs/rtl-switch.md has the diagram, and
// says what the ports mean.
module ifl_switch
  import ifl_switch_pkg::*;
#(
  parameter int unsigned Ports        = 8,      // 2 to 256
  parameter int unsigned Bytes        = 64,     // of a beat: 64, 128 or 256
  parameter int unsigned Lanes        = 4,      // 2, 4 or 8
  parameter int unsigned LaneBlocks   = 2048,   // input buffer of each lane; at most 2048
  parameter int unsigned OutputBlocks = 256,    // output buffer of each lane
  parameter int unsigned Lids         = 16384   // entries of the forwarding table
) (
  input  logic                          clk_i,
  input  logic                          rst_ni,           // asynchronous; keeps the table
  input  logic [3:0]                    lanes_i,          // static; those in use
  input  logic [11:0]                   lane_blocks_i,    // static; the credit of each
  input  logic [15:0]                   output_blocks_i,  // static; a lane with more is full
  input  logic [15:0]                   lid_i,            // static; the aggregation node's
  input  logic                          table_write_i,
  input  logic [15:0]                   table_lid_i,
  input  logic [15:0]                   table_port_i,     // from Ports up, there is no route
  input  logic [Ports-1:0]              refresh_i,        // repeat the flow control of all lanes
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
  // To the aggregation node, which holds a packet's credit until it releases it.
  output logic [Ports-1:0]              up_tvalid_o,
  output logic [Ports-1:0][8*Bytes-1:0] up_tdata_o,
  output logic [Ports-1:0][Bytes-1:0]   up_tkeep_o,
  output logic [Ports-1:0]              up_tlast_o,
  output logic [Ports-1:0]              up_tuser_o,
  input  logic [Ports-1:0][3:0]         release_lane_i,
  input  logic [Ports-1:0][6:0]         release_blocks_i,  // 0 for none
  // From it. It starts a packet only in a lane that has room.
  output logic [Ports-1:0][15:0]        down_room_o,
  input  logic [Ports-1:0]              down_tvalid_i,
  output logic [Ports-1:0]              down_tready_o,
  input  logic [Ports-1:0][8*Bytes-1:0] down_tdata_i,
  input  logic [Ports-1:0][Bytes-1:0]   down_tkeep_i,
  input  logic [Ports-1:0]              down_tlast_i,
  output logic                          idle_o             // it holds nothing, and owes nothing
);

  localparam int unsigned PortBits = $clog2(Ports), LaneBits = $clog2(Lanes);
  localparam int unsigned BurstWords = 16, LargestBlocks = 72;
  // Beyond its buffer, a lane may have a burst, a local packet, and the packet on the wire.
  localparam int unsigned OutputWords = OutputBlocks + 2 * BurstWords + 2 * LargestBlocks;

  if (Ports < 2 || Ports > 256 || !(Bytes inside {64, 128, 256}) || !(Lanes inside {2, 4, 8}) ||
      LaneBlocks > 2048) begin : gen_check_parameters
    $error("ifl_switch: Ports is 2 to 256, Bytes 64, 128 or 256, Lanes 2, 4 or 8, and LaneBlocks at most 2048");
  end

  typedef logic [Ports-1:0] ports_t;
  typedef logic [Ports-1:0][PortBits-1:0] indices_t;
  typedef logic [Ports-1:0][LaneBits-1:0] lanes_t;
  typedef logic [9*Bytes-1:0] word_t;

  // By input.
  ports_t writes, accepts, is_free, is_full, reads, emptied, is_steady, ends, idle;
  indices_t write_outputs, accepted_outputs, read_outputs;
  lanes_t write_lanes, read_lanes;
  word_t read_words[Ports];
  tag_t [Ports-1:0] read_tags;
  logic [Ports-1:0][Ports-1:0] grants;
  // By output.
  ports_t granting, overdue;
  indices_t granted_inputs;
  lanes_t granted_lanes;
  logic [Ports-1:0][Lanes-1:0][Ports-1:0] filled_queues, emptied_queues;

  // verilator lint_off WIDTHCONCAT
  always_comb begin
    filled_queues  = '0;
    emptied_queues = '0;
    grants         = '0;
    for (int unsigned port = 0; port < Ports; port++) begin
      if (writes[port]) filled_queues[write_outputs[port]][write_lanes[port]][port] = 1'b1;
      if (emptied[port]) emptied_queues[read_outputs[port]][read_lanes[port]][port] = 1'b1;
      if (granting[port]) grants[granted_inputs[port]][port] = 1'b1;
    end
  end
  // verilator lint_on WIDTHCONCAT

  assign idle_o = &idle;

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    word_t word, crossed_q;
    tag_t tag, crossed_tag_q;
    credit_t fctbs, fccl;
    credit_t [Lanes-1:0] available;
    update_t update;
    blocks_t spent_blocks;
    logic [1:0][PortBits+LaneBits-1:0] watched;
    logic [1:0] filled;
    logic [Lanes-1:0] room;
    logic [LaneBits-1:0] spent_lane, crossed_lane_q;
    logic [PortBits-1:0] source;
    logic discards, hears, read, which, spends, has_update, updates, crosses, descends;
    logic has_crossed_q, is_steady_q, parser_idle, granter_idle, transmitter_idle;

    ifl_switch_parser #(
      .Ports(Ports),
      .Bytes(Bytes),
      .Lanes(Lanes),
      .Lids (Lids)
    ) u_parser (
      .clk_i,
      .rst_ni,
      .lid_i,
      .table_write_i,
      .table_lid_i,
      .table_port_i,
      .tvalid_i   (rx_tvalid_i[port]),
      .tdata_i    (rx_tdata_i[port]),
      .tkeep_i    (rx_tkeep_i[port]),
      .tlast_i    (rx_tlast_i[port]),
      .tuser_i    (rx_tuser_i[port]),
      .forwards_o (writes[port]),
      .is_local_o (up_tvalid_o[port]),
      .discards_o (discards),
      .is_update_o(hears),
      .word_o     (word),
      .tag_o      (tag),
      .lane_o     (write_lanes[port]),
      .output_o   (write_outputs[port]),
      .fctbs_o    (fctbs),
      .fccl_o     (fccl),
      .idle_o     (parser_idle)
    );

    assign {up_tkeep_o[port], up_tdata_o[port]} = word;
    assign up_tlast_o[port] = tag.last;
    assign up_tuser_o[port] = tag.bad;

    ifl_switch_queues #(
      .Width (9 * Bytes),
      .Queues(2 ** PortBits * Lanes),
      .Words (Lanes * LaneBlocks)
    ) u_queues (
      .clk_i,
      .rst_ni,
      .write_i      (writes[port]),
      .write_queue_i({write_outputs[port], write_lanes[port]}),
      .word_i       (word),
      .tag_i        (tag),
      .watched_i    (watched),
      .filled_o     (filled),
      .read_i       (read),
      .which_i      (which),
      .valid_o      (reads[port]),
      .word_o       (read_words[port]),
      .tag_o        (read_tags[port]),
      .emptied_o    (emptied[port])
    );

    ifl_switch_reader #(
      .Ports     (Ports),
      .Lanes     (Lanes),
      .BurstWords(BurstWords)
    ) u_reader (
      .clk_i,
      .rst_ni,
      .grants_i   (grants[port]),
      .overdue_i  (overdue),
      .lanes_i    (granted_lanes),
      .accepts_o  (accepts[port]),
      .accepted_o (accepted_outputs[port]),
      .is_free_o  (is_free[port]),
      .is_full_o  (is_full[port]),
      .watched_o  (watched),
      .filled_i   (filled),
      .read_o     (read),
      .which_o    (which),
      .valid_i    (reads[port]),
      .last_i     (read_tags[port].last),
      .output_o   (read_outputs[port]),
      .lane_o     (read_lanes[port]),
      .is_steady_o(is_steady[port]),
      .ends_o     (ends[port])
    );

    assign source   = granted_inputs[port];
    assign crosses  = reads[source] && read_outputs[source] == PortBits'(port);
    assign descends = down_tvalid_i[port] && down_tready_o[port];

    ifl_switch_granter #(
      .Ports(Ports),
      .Lanes(Lanes)
    ) u_granter (
      .clk_i,
      .rst_ni,
      .filled_i     (filled_queues[port]),
      .emptied_i    (emptied_queues[port]),
      .room_i       (room),
      .is_free_i    (is_free),
      .is_full_i    (is_full),
      .grants_o     (granting[port]),
      .input_o      (granted_inputs[port]),
      .lane_o       (granted_lanes[port]),
      .overdue_o    (overdue[port]),
      .accepted_i   (accepts[source] && accepted_outputs[source] == PortBits'(port)),
      .local_waits_i(down_tvalid_i[port]),
      .takes_local_o(down_tready_o[port]),
      .ends_i       ((crosses && ends[source]) || (descends && down_tlast_i[port])),
      .idle_o       (granter_idle)
    );

    // The crossbar. A local packet's header stands at the pins until its turn has come.
    always_ff @(posedge clk_i) begin
      if (crosses) begin
        crossed_q      <= read_words[source];
        crossed_tag_q  <= read_tags[source];
        crossed_lane_q <= granted_lanes[port];
        is_steady_q    <= is_steady[source];
      end else if (down_tready_o[port]) begin
        crossed_q          <= {down_tkeep_i[port], down_tdata_i[port]};
        crossed_tag_q.last <= down_tlast_i[port];
      end else begin
        crossed_tag_q  <= {2'b00, blocks_of(down_tdata_i[port][63:0])};
        crossed_lane_q <= LaneBits'(lane_of(down_tdata_i[port][63:0]));
        is_steady_q    <= 1'b1;
      end
    end

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) has_crossed_q <= 1'b0;
      else has_crossed_q <= crosses || descends;
    end

    ifl_switch_transmitter #(
      .Bytes      (Bytes),
      .Lanes      (Lanes),
      .AddressBits($clog2(OutputWords))
    ) u_transmitter (
      .clk_i,
      .rst_ni,
      .output_blocks_i,
      .valid_i       (has_crossed_q),
      .lane_i        (crossed_lane_q),
      .word_i        (crossed_q),
      .tag_i         (crossed_tag_q),
      .is_steady_i   (is_steady_q),
      .room_o        (room),
      .available_i   (available),
      .spends_o      (spends),
      .spent_lane_o  (spent_lane),
      .spent_blocks_o(spent_blocks),
      .has_update_i  (has_update),
      .update_i      (update),
      .updates_o     (updates),
      .tvalid_o      (tx_tvalid_o[port]),
      .tready_i      (tx_tready_i[port]),
      .tdata_o       (tx_tdata_o[port]),
      .tkeep_o       (tx_tkeep_o[port]),
      .tlast_o       (tx_tlast_o[port]),
      .tuser_o       (tx_tuser_o[port]),
      .idle_o        (transmitter_idle)
    );

    ifl_switch_credits #(.Lanes(Lanes)) u_credits (
      .clk_i,
      .rst_ni,
      .lanes_i,
      .lane_blocks_i,
      .refresh_i       (refresh_i[port]),
      .arrives_i       (tag.last && (writes[port] || up_tvalid_o[port] || discards)),
      .hears_i         (hears),
      .lane_i          (write_lanes[port]),
      .blocks_i        (tag.blocks),
      .fctbs_i         (fctbs),
      .fccl_i          (fccl),
      .releases_i      ({reads[port] && read_tags[port].last, discards && tag.last,
                         release_blocks_i[port] != '0}),
      .release_lanes_i ({read_lanes[port], write_lanes[port], LaneBits'(release_lane_i[port])}),
      .release_blocks_i({read_tags[port].blocks, tag.blocks, release_blocks_i[port]}),
      .available_o     (available),
      .spends_i        (spends),
      .spent_lane_i    (spent_lane),
      .spent_blocks_i  (spent_blocks),
      .has_update_o    (has_update),
      .update_o        (update),
      .updates_i       (updates)
    );

    assign down_room_o[port] = 16'(room);
    assign idle[port] = parser_idle && granter_idle && !has_crossed_q && transmitter_idle;
  end

endmodule
