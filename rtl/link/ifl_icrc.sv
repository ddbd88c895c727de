// InfiniBand's invariant CRC over a stream of packets. Byte 0 of a beat is least significant and
// first on the wire. Any beat may be partial. A packet's first beat holds its headers through the
// BTH; the fields there that a switch or a router may change are read as ones.
// Takes one beat a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// Four stages do the work: mask; move the words that count to the beat's end; find the beat's own
// remainder; add that of the beats before. Only the last is a loop, of 32 inputs a bit.
// Bit-exact model: inflight::IcrcBlock.
module ifl_icrc #(
  parameter int unsigned Bytes  = 128,  // of a beat; a multiple of 4, at least 64
  parameter int unsigned Stages = 4     // at least 4; changes timing only, never results
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,   // asynchronous; the next beat starts a packet
  input  logic                         in_valid_i,
  output logic                         in_ready_o,
  input  logic                         last_i,
  input  logic [$clog2(Bytes/4+1)-1:0] words_i,  // valid 4-byte words; at least 1
  input  logic [8*Bytes-1:0]           data_i,
  output logic                         out_valid_o,
  input  logic                         out_ready_i,
  output logic                         last_o,
  output logic [31:0]                  crc_o,    // of the packet so far; sent low byte first
  output logic                         good_o,   // a last beat that ended with the right CRC
  output logic                         idle_o    // the clock may stop until in_valid_i
);

  localparam int unsigned Mask = 0, Align = 1, Divide = 2, Accumulate = 3, Depth = 4;
  localparam int unsigned Words = Bytes / 4;

  if (Bytes < 64 || Bytes % 4 != 0) begin : gen_check_bytes
    $error("ifl_icrc: Bytes must be a multiple of 4, at least 64");
  end
  if (Stages < Depth) begin : gen_check_stages
    $error("ifl_icrc: Stages must be at least 4");
  end

  typedef logic [8*Bytes-1:0] beat_t;
  typedef logic [$clog2(Words)-1:0] gap_t;

  localparam logic [31:0] Polynomial = 32'hedb8_8320;  // x^0 is the top bit
  localparam logic [31:0] Residue = 32'h2144_df1c;  // the CRC of a packet that ends with its own

  // Without a GRH: the virtual lane, and the BTH's byte of congestion bits.
  localparam beat_t LocalVariant = beat_t'(8'hf0) | beat_t'(8'hff) << 8 * (8 + 4);
  // With one: the LRH; the traffic class, flow label and hop limit; and that byte.
  localparam beat_t GlobalVariant = beat_t'({64'hff00_0000_ffff_ff0f, {64{1'b1}}}) |
                                    beat_t'(8'hff) << 8 * (8 + 40 + 4);

  // The bits of a beat whose parity is one bit of its remainder.
  function automatic beat_t taps_of(logic [4:0] place);
    logic [31:0] remainder = Polynomial;  // that of the beat's last bit alone
    beat_t taps = '0;
    for (int word = Words - 1; word >= 0; word--) begin
      for (int index = 31; index >= 0; index--) begin
        taps[32*word+index] = remainder[place];
        remainder = (remainder >> 1) ^ (Polynomial & {32{remainder[0]}});
      end
    end
    return taps;
  endfunction

  // What travels with a beat.
  typedef struct packed {
    logic first;
    logic last;
    gap_t gap;  // the words that do not count
  } tag_t;

  logic [Depth-1:0] load;
  logic first_q, last_q, has_grh;
  tag_t tag_q[Mask:Divide];
  beat_t masked_q, aligned_q;
  logic [31:0] own_q, earlier, remainder_q;

  ifl_stages #(
    .Width (34),
    .Depth (Depth),
    .Stages(Stages)
  ) u_stages (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .load_o  (load),
    .result_i({last_q, ~remainder_q, last_q && ~remainder_q == Residue}),
    .out_valid_o,
    .out_ready_i,
    .result_o({last_o, crc_o, good_o}),
    .empty_o (idle_o)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) first_q <= 1'b1;
    else if (load[Mask]) first_q <= last_i;
  end

  assign has_grh = data_i[9:8] == 2'd3;

  always_ff @(posedge clk_i) begin
    if (load[Mask]) begin
      tag_q[Mask] <= {first_q, last_i, gap_t'(Words - 32'(words_i))};
      if (first_q) masked_q <= data_i | (has_grh ? GlobalVariant : LocalVariant);
      else masked_q <= data_i;
    end
    if (load[Align]) begin
      tag_q[Align] <= tag_q[Mask];
      // Leading zeros do not change a CRC's remainder.
      aligned_q <= masked_q << {tag_q[Mask].gap, 5'd0};
    end
    if (load[Divide]) tag_q[Divide] <= tag_q[Align];
    if (load[Accumulate]) last_q <= tag_q[Divide].last;
  end

  assign earlier = tag_q[Divide].first ? '1 : remainder_q;

  for (genvar place = 0; place < 32; place++) begin : gen_place
    localparam beat_t Taps = taps_of(5'(place));

    always_ff @(posedge clk_i) begin
      if (load[Divide]) own_q[place] <= ^(aligned_q & Taps);
      // The earlier remainder acts as if it were added to the first word that counts.
      if (load[Accumulate]) begin
        remainder_q[place] <= own_q[place] ^ (^(earlier & Taps[{tag_q[Divide].gap, 5'd0}+:32]));
      end
    end
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_words_in_range: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> words_i != '0 && 32'(words_i) <= Words);

  cp_local_packet: cover property (@(posedge clk_i) load[Mask] && first_q && !has_grh);
  cp_global_packet: cover property (@(posedge clk_i) load[Mask] && first_q && has_grh);
  cp_one_beat_packet: cover property (@(posedge clk_i) load[Mask] && first_q && last_i);
  cp_full_beat: cover property (@(posedge clk_i) load[Mask] && 32'(words_i) == Words);
  cp_one_word_beat: cover property (@(posedge clk_i) load[Mask] && words_i == 1);
  cp_partial_beat_inside_packet: cover property (@(posedge clk_i)
      load[Mask] && !last_i && 32'(words_i) < Words);
  cp_packets_back_to_back: cover property (@(posedge clk_i)
      load[Mask] && first_q && load[Align]);
  cp_good_crc: cover property (@(posedge clk_i) out_valid_o && out_ready_i && good_o);
  cp_bad_crc: cover property (@(posedge clk_i) out_valid_o && out_ready_i && last_o && !good_o);
  cp_residue_inside_packet: cover property (@(posedge clk_i)
      out_valid_o && out_ready_i && !last_o && crc_o == Residue);
  cp_input_stalled: cover property (@(posedge clk_i) in_valid_i && !in_ready_o);
`endif

endmodule
