// An output's buffer, which has a queue for each lane, and the choice of what goes on the wire.
// Lanes that have a packet and credit for all of it take turns. Flow control goes between packets,
// and before them as long as it takes no more than one beat in nine.
module ifl_switch_transmitter
  import ifl_switch_pkg::*;
#(
  parameter  int unsigned Bytes       = 64,
  parameter  int unsigned Lanes       = 4,
  parameter  int unsigned AddressBits = 9,  // of a lane's queue
  localparam int unsigned LaneBits    = $clog2(Lanes)
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic [15:0]         output_blocks_i,
  input  logic                valid_i,
  input  logic [LaneBits-1:0] lane_i,
  input  logic [9*Bytes-1:0]  word_i,
  input  tag_t                tag_i,
  input  logic                is_steady_i,  // the packet may start before its end has come
  output logic [Lanes-1:0]    room_o,
  // The credit counters.
  input  credit_t [Lanes-1:0] available_i,
  output logic                spends_o,
  output logic [LaneBits-1:0] spent_lane_o,
  output blocks_t             spent_blocks_o,
  input  logic                has_update_i,
  input  update_t             update_i,
  output logic                updates_o,
  output logic                tvalid_o,
  input  logic                tready_i,
  output logic [8*Bytes-1:0]  tdata_o,
  output logic [Bytes-1:0]    tkeep_o,
  output logic                tlast_o,
  output logic                tuser_o,
  output logic                idle_o
);

  localparam logic [5:0] UpdateCost = 8, MostAllowance = 32;

  logic [9*Bytes-1:0] words[Lanes];
  tag_t [Lanes-1:0] tags;
  logic [Lanes-1:0] filled, able, empty;
  logic [LaneBits-1:0] lane_q, next_lane, lane;
  logic [5:0] allowance_q;  // earned by beats of packets, and spent by flow control
  logic is_sending_q, is_writing_q, moves, is_between, pops, has_allowance;

  assign moves          = !tvalid_o || tready_i;
  assign is_between     = moves && !is_sending_q;
  assign has_allowance  = allowance_q >= UpdateCost;
  assign updates_o      = is_between && has_update_i && (has_allowance || able == '0);
  assign spends_o       = is_between && !updates_o && able != '0;
  assign lane           = is_sending_q ? lane_q : next_lane;
  assign pops           = spends_o || (moves && is_sending_q && filled[lane_q]);
  assign spent_lane_o   = next_lane;
  assign spent_blocks_o = tags[next_lane].blocks;
  assign idle_o         = &empty && !tvalid_o && !has_update_i;

  ifl_round_robin #(.Count(Lanes)) u_lane (
    .candidates_i(able),
    .last_i      (lane_q),
    .choice_o    (next_lane)
  );

  for (genvar each = 0; each < Lanes; each++) begin : gen_lane
    logic [15:0] queued_q;  // blocks of the packets that have not won the wire
    logic pushes, joins, leaves;

    assign pushes       = valid_i && lane_i == LaneBits'(each);
    assign joins        = pushes && !is_writing_q;
    assign leaves       = spends_o && next_lane == LaneBits'(each);
    assign room_o[each] = queued_q <= output_blocks_i;
    assign able[each]   = filled[each] && credit_t'(tags[each].blocks) <= available_i[each];

    ifl_fifo #(
      .Width      ($bits(tag_t) + 9 * Bytes),
      .AddressBits(AddressBits)
    ) u_queue (
      .clk_i,
      .rst_ni,
      .push_i  (pushes),
      .commit_i(is_steady_i || tag_i.last),
      .data_i  ({tag_i, word_i}),
      .valid_o (filled[each]),
      .pop_i   (pops && lane == LaneBits'(each)),
      .data_o  ({tags[each], words[each]}),
      .empty_o (empty[each])
    );

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        queued_q <= '0;
      end else begin
        queued_q <= queued_q + (joins ? 16'(tag_i.blocks) : '0) -
                    (leaves ? 16'(tags[each].blocks) : '0);
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      tvalid_o     <= 1'b0;
      is_sending_q <= 1'b0;
      is_writing_q <= 1'b0;
      lane_q       <= '0;
      allowance_q  <= '0;
    end else begin
      if (valid_i) is_writing_q <= !tag_i.last;
      if (moves) tvalid_o <= pops || updates_o;
      if (pops) begin
        is_sending_q <= !tags[lane].last;
        lane_q       <= lane;
        if (allowance_q != MostAllowance) allowance_q <= allowance_q + 1'b1;
      end
      if (updates_o && has_allowance) allowance_q <= allowance_q - UpdateCost;
    end
  end

  always_ff @(posedge clk_i) begin
    if (pops) begin
      {tkeep_o, tdata_o} <= words[lane];
      tlast_o            <= tags[lane].last;
      tuser_o            <= tags[lane].bad;
    end else if (updates_o) begin
      tdata_o[31:0] <= swap_bytes(update_i);
      tkeep_o       <= Bytes'(4'hf);
      tlast_o       <= 1'b1;
      tuser_o       <= 1'b0;
    end
  end

`ifndef SYNTHESIS
  cp_lanes_want_wire: cover property (@(posedge clk_i) spends_o && (able & (able - 1'b1)) != '0);
  cp_waits_for_credit: cover property (@(posedge clk_i) is_between && filled != '0 && able == '0);
  cp_passes_starved_lane: cover property (@(posedge clk_i) spends_o && filled != able);
  cp_update_before_packet: cover property (@(posedge clk_i) updates_o && able != '0);
  cp_packet_before_update: cover property (@(posedge clk_i) spends_o && has_update_i);
  cp_sent_back_to_back: cover property (@(posedge clk_i) spends_o && tvalid_o);
`endif

endmodule
