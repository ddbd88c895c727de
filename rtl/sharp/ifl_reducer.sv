// A switch's whole reduction datapath: a stream from each child, a pool of ALUs, the slots' sums in
// banks of SRAM, and the table of who has contributed. docs/rtl-switch.md says what the ports mean.
// In each cycle one waiting contribution whose bank is free gets a free ALU, and then passes at a
// beat a cycle. A slot's result leaves that ALU while its last contribution passes.
module ifl_reducer
  import ifl_reducer_pkg::*;
#(
  parameter int unsigned Ports  = 8,     // 2 to 256
  parameter int unsigned Alus   = 8,
  parameter int unsigned Bytes  = 64,    // of a beat; a power of two from 8 to 2048
  parameter int unsigned Stages = 8,     // of an ALU
  parameter int unsigned Fp64   = 0,
  parameter int unsigned Banks  = 16,    // a power of two; a slot's low bits are its bank
  parameter int unsigned Slots  = 2048   // of 4 KiB; a power of two, above Banks
) (
  input  logic                          clk_i,
  input  logic                          rst_ni,              // asynchronous; empties all slots
  input  logic [15:0]                   alus_i,              // static; those in use
  input  logic                          flush_subnormals_i,  // static
  input  logic                          saturate_fp8_i,      // static
  input  logic [Ports-1:0]              in_tvalid_i,
  output logic [Ports-1:0]              in_tready_o,
  input  logic [Ports-1:0][8*Bytes-1:0] in_tdata_i,
  input  logic [Ports-1:0]              in_tlast_i,
  // verilator lint_off UNUSEDSIGNAL
  input  logic [Ports-1:0][31:0]        in_tdest_i,          // the slot
  input  logic [Ports-1:0][15:0]        in_tuser_i,          // ifl_reducer_pkg::operation_t
  // verilator lint_on UNUSEDSIGNAL
  input  logic [Ports-1:0][Ports-1:0]   in_members_i,        // the ports that the slot needs
  output logic [Alus-1:0]               out_tvalid_o,
  output logic [Alus-1:0][8*Bytes-1:0]  out_tdata_o,
  output logic [Alus-1:0]               out_tlast_o,
  output logic [Alus-1:0][31:0]         out_tid_o,           // the slot
  output logic                          idle_o               // the clock may stop until in_tvalid_i
);

  localparam int unsigned PortBits = $clog2(Ports), AluBits = Alus > 1 ? $clog2(Alus) : 1;
  localparam int unsigned BankBits = $clog2(Banks), SlotBits = $clog2(Slots);
  localparam int unsigned WordBits = $clog2(4096 / Bytes);
  localparam int unsigned AddressBits = SlotBits - BankBits + WordBits;

  if (Ports < 2 || Ports > 256 || Bytes << WordBits != 4096 || WordBits < 1 || Banks < 2 ||
      Banks != 2 ** BankBits || Slots != 2 ** SlotBits || Slots <= Banks) begin : gen_check_parameters
    $error("ifl_reducer: Ports is 2 to 256; Bytes, Banks and Slots are powers of two, with Slots above Banks");
  end

  typedef logic [8*Bytes-1:0] beat_t;
  typedef logic [Ports-1:0] ports_t;
  typedef logic [Alus-1:0] alus_t;

  // By ALU.
  alus_t is_busy, is_ready, reads, writes, idle, free;
  logic [Alus-1:0][PortBits-1:0] children;
  logic [Alus-1:0][SlotBits-1:0] slots, sum_slots;
  logic [Alus-1:0][WordBits-1:0] read_words, sum_words;
  beat_t sums[Alus];
  // By bank.
  logic [Banks-1:0] is_held, is_read, is_written;
  logic [Banks-1:0][AddressBits-1:0] read_addresses;
  logic [Banks-1:0][AluBits-1:0] writers;
  beat_t accumulators[Banks];

  ports_t waiting;
  logic [PortBits-1:0] child, last_child_q;
  logic [AluBits-1:0] alu;
  logic [SlotBits-1:0] slot;
  verdict_t verdict;
  logic has_table, starts;

  always_comb begin
    in_tready_o = '0;
    is_held     = '0;
    for (int unsigned each = 0; each < Alus; each++) begin
      in_tready_o |= ports_t'(is_ready[each]) << children[each];
      is_held |= Banks'(is_busy[each]) << slots[each][BankBits-1:0];
    end
  end

  // A bank has one reader at a time, and each write follows its read by the same delay.
  always_comb begin
    is_read        = '0;
    is_written     = '0;
    read_addresses = '0;
    writers        = '0;
    for (int unsigned each = 0; each < Alus; each++) begin
      for (int unsigned bank = 0; bank < Banks; bank++) begin
        if (reads[each] && slots[each][BankBits-1:0] == BankBits'(bank)) begin
          is_read[bank]        = 1'b1;
          read_addresses[bank] = {slots[each][SlotBits-1:BankBits], read_words[each]};
        end
        if (writes[each] && sum_slots[each][BankBits-1:0] == BankBits'(bank)) begin
          is_written[bank] = 1'b1;
          writers[bank]    = AluBits'(each);
        end
      end
    end
  end

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    assign waiting[port] = in_tvalid_i[port] && !in_tready_o[port] &&
                           !is_held[in_tdest_i[port][BankBits-1:0]];
  end

  assign free   = ~is_busy & ~({Alus{1'b1}} << alus_i);
  assign starts = has_table && waiting != '0 && free != '0;
  assign slot   = in_tdest_i[child][SlotBits-1:0];
  assign idle_o = has_table && &idle;

  ifl_round_robin #(.Count(Ports)) u_child (
    .candidates_i(waiting),
    .last_i      (last_child_q),
    .choice_o    (child)
  );

  ifl_round_robin #(.Count(Alus)) u_first_free (
    .candidates_i(free),
    .last_i      ('1),
    .choice_o    (alu)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) last_child_q <= '0;
    else if (starts) last_child_q <= child;
  end

  ifl_reducer_slots #(
    .Children(Ports),
    .Slots   (Slots)
  ) u_slots (
    .clk_i,
    .rst_ni,
    .ready_o  (has_table),
    .offers_i (starts),
    .slot_i   (slot),
    .child_i  (ports_t'(1) << child),
    .members_i(in_members_i[child]),
    .verdict_o(verdict)
  );

  for (genvar each = 0; each < Alus; each++) begin : gen_alu
    ifl_reducer_unit #(
      .Bytes    (Bytes),
      .Stages   (Stages),
      .Fp64     (Fp64),
      .ChildBits(PortBits),
      .SlotBits (SlotBits),
      .WordBits (WordBits)
    ) u_unit (
      .clk_i,
      .rst_ni,
      .flush_subnormals_i,
      .saturate_fp8_i,
      .starts_i     (starts && alu == AluBits'(each)),
      .child_i      (child),
      .slot_i       (slot),
      .operation_i  (in_tuser_i[child][$bits(operation_t)-1:0]),
      .verdict_i    (verdict),
      .is_busy_o    (is_busy[each]),
      .child_o      (children[each]),
      .slot_o       (slots[each]),
      .tvalid_i     (in_tvalid_i[children[each]]),
      .tready_o     (is_ready[each]),
      .tdata_i      (in_tdata_i[children[each]]),
      .tlast_i      (in_tlast_i[children[each]]),
      .reads_o      (reads[each]),
      .read_word_o  (read_words[each]),
      .accumulator_i(accumulators[slots[each][BankBits-1:0]]),
      .writes_o     (writes[each]),
      .gives_o      (out_tvalid_o[each]),
      .sum_slot_o   (sum_slots[each]),
      .sum_word_o   (sum_words[each]),
      .sum_is_last_o(out_tlast_o[each]),
      .sum_o        (sums[each]),
      .idle_o       (idle[each])
    );

    assign out_tdata_o[each] = sums[each];
    assign out_tid_o[each]   = 32'(sum_slots[each]);
  end

  for (genvar bank = 0; bank < Banks; bank++) begin : gen_bank
    ifl_sram #(
      .Width(8 * Bytes),
      .Words(2 ** AddressBits)
    ) u_sums (
      .clk_i,
      .write_i        (is_written[bank]),
      .write_address_i({sum_slots[writers[bank]][SlotBits-1:BankBits], sum_words[writers[bank]]}),
      .write_data_i   (sums[writers[bank]]),
      .read_i         (is_read[bank]),
      .read_address_i (read_addresses[bank]),
      .read_data_o    (accumulators[bank])
    );
  end

`ifndef SYNTHESIS
  cp_waits_for_alu: cover property (@(posedge clk_i) waiting != '0 && free == '0);
  cp_waits_for_bank: cover property (@(posedge clk_i)
      (in_tvalid_i & ~in_tready_o) != waiting && free != '0);
  cp_all_alus_work: cover property (@(posedge clk_i) &is_ready);
`endif

endmodule
