// One of the reducer's ALUs, and the contribution that it works on. For each beat it reads the
// slot's word, adds, and writes the word back. The last contribution's sums leave instead.
module ifl_reducer_unit
  import ifl_reducer_pkg::*;
#(
  parameter int unsigned Bytes     = 64,
  parameter int unsigned Stages    = 8,
  parameter int unsigned Fp64      = 0,
  parameter int unsigned ChildBits = 3,
  parameter int unsigned SlotBits  = 11,
  parameter int unsigned WordBits  = 6   // of a word's place in its slot
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 flush_subnormals_i,
  input  logic                 saturate_fp8_i,
  input  logic                 starts_i,
  input  logic [ChildBits-1:0] child_i,
  input  logic [SlotBits-1:0]  slot_i,
  input  operation_t           operation_i,
  input  verdict_t             verdict_i,  // a cycle after starts_i
  output logic                 is_busy_o,  // it holds its slot's bank
  output logic [ChildBits-1:0] child_o,
  output logic [SlotBits-1:0]  slot_o,
  // The child's stream.
  input  logic                 tvalid_i,
  output logic                 tready_o,
  input  logic [8*Bytes-1:0]   tdata_i,
  input  logic                 tlast_i,
  // The bank. slot_o stands until the word has come.
  output logic                 reads_o,
  output logic [WordBits-1:0]  read_word_o,
  input  logic [8*Bytes-1:0]   accumulator_i,
  // The sums, for the bank or for the result's stream.
  output logic                 writes_o,
  output logic                 gives_o,
  output logic [SlotBits-1:0]  sum_slot_o,
  output logic [WordBits-1:0]  sum_word_o,
  output logic                 sum_is_last_o,
  output logic [8*Bytes-1:0]   sum_o,
  output logic                 idle_o
);

  localparam int unsigned CountBits = $clog2(2 ** WordBits + Stages + 1);

  // What travels beside a beat.
  typedef struct packed {
    logic                leaves;
    logic                is_rounded;
    logic                is_last;
    logic [SlotBits-1:0] slot;
    logic [WordBits-1:0] word;
  } tag_t;

  operation_t operation_q;
  verdict_t verdict_q, verdict;
  tag_t tag_q, sum_tag;
  logic [CountBits-1:0] count_q;  // of beats, and then of cycles
  logic [8*Bytes-1:0] operand_q, exact, nearest;
  logic has_started_q, adds_q, takes, has_ended, has_sum, alu_idle;

  assign verdict     = has_started_q ? verdict_i : verdict_q;
  assign takes       = tvalid_i && tready_o;
  assign has_ended   = !tready_o || (tvalid_i && tlast_i);
  assign reads_o     = takes && !verdict.is_first && !verdict.is_duplicate;
  assign read_word_o = count_q[WordBits-1:0];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      is_busy_o     <= 1'b0;
      tready_o      <= 1'b0;
      has_started_q <= 1'b0;
      adds_q        <= 1'b0;
    end else begin
      has_started_q <= starts_i;
      adds_q        <= takes && !verdict.is_duplicate;
      tready_o      <= starts_i || !has_ended;
      // After a short contribution, the next could read a word that is still in the ALU.
      if (starts_i) is_busy_o <= 1'b1;
      else if (has_ended && 32'(count_q) >= Stages) is_busy_o <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    verdict_q <= verdict;
    if (starts_i) begin
      child_o     <= child_i;
      slot_o      <= slot_i;
      operation_q <= operation_i;
      count_q     <= '0;
    end else if (is_busy_o && (tvalid_i || !tready_o)) begin
      count_q <= count_q + 1'b1;
    end
    if (takes) begin
      operand_q <= tdata_i;
      tag_q     <= {verdict.is_last, !operation_q.wide_result, tlast_i, slot_o, read_word_o};
    end
  end

  // Nothing here ever stalls.
  // verilator lint_off PINCONNECTEMPTY
  ifl_alu #(
    .Bytes (Bytes),
    .Stages(Stages),
    .Fp64  (Fp64)
  ) u_alu (
    .clk_i,
    .rst_ni,
    .flush_subnormals_i,
    .saturate_fp8_i,
    .in_valid_i    (adds_q),
    .in_ready_o    (),
    .op_i          (operation_q.op),
    .type_i        (operation_q.data_type),
    .wide_i        (operation_q.wide),
    .wide_operand_i(operation_q.wide_operand),
    .first_i       (verdict_q.is_first),
    .accumulator_i,
    .operand_i     (operand_q),
    .out_valid_o   (has_sum),
    .out_ready_i   (1'b1),
    .sum_o         (exact),
    .narrow_o      (nearest),
    .idle_o        (alu_idle)
  );

  ifl_pipe #(
    .Width($bits(tag_t)),
    .Depth(Stages)
  ) u_tags (
    .clk_i,
    .rst_ni,
    .in_valid_i (adds_q),
    .in_ready_o (),
    .in_data_i  (tag_q),
    .out_valid_o(),
    .out_ready_i(1'b1),
    .out_data_o (sum_tag),
    .empty_o    ()
  );
  // verilator lint_on PINCONNECTEMPTY

  assign writes_o      = has_sum && !sum_tag.leaves;
  assign gives_o       = has_sum && sum_tag.leaves;
  assign sum_slot_o    = sum_tag.slot;
  assign sum_word_o    = sum_tag.word;
  assign sum_is_last_o = sum_tag.is_last;
  assign sum_o         = sum_tag.leaves && sum_tag.is_rounded ? nearest : exact;
  assign idle_o        = !is_busy_o && !adds_q && alu_idle;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_fits_slot: assert property (@(posedge clk_i) disable iff (in_reset)
      takes |-> 32'(count_q) < 2 ** WordBits);

  cp_stream_pauses: cover property (@(posedge clk_i) tready_o && !tvalid_i);
  cp_short_contribution_cools: cover property (@(posedge clk_i) is_busy_o && !tready_o);
  cp_wide_result: cover property (@(posedge clk_i) gives_o && !sum_tag.is_rounded);
`endif

endmodule
