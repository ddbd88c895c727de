// The reduction ALU: combines an accumulator and an operand, element by element, as docs/numbers.md
// defines. Element 0 is least significant. Operator and type may change with every beat.
// Takes one beat a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// Five stages do the work: widen; align; add and normalise; round; narrow. Only the unit of a
// beat's type loads it.
// Bit-exact model: inflight::AluBlock.
module ifl_alu #(
  parameter int unsigned Bytes  = 64,  // of a beat; a multiple of 8
  parameter int unsigned Stages = 8,   // at least 5; changes timing only, never results
  parameter int unsigned Fp64   = 0    // 1 also builds the fp64 unit
) (
  input  logic               clk_i,
  input  logic               rst_ni,              // asynchronous; drops beats in flight
  input  logic               flush_subnormals_i,  // static
  input  logic               saturate_fp8_i,      // static
  input  logic               in_valid_i,
  output logic               in_ready_o,
  input  logic [3:0]         op_i,                // ifl_alu_pkg::op_e
  input  logic [3:0]         type_i,              // ifl_alu_pkg::type_e
  input  logic               wide_i,              // a float narrower than fp32 is accumulated in it
  input  logic               wide_operand_i,      // and the operand is fp32 too
  input  logic               first_i,             // the operand starts the sum
  input  logic [8*Bytes-1:0] accumulator_i,
  input  logic [8*Bytes-1:0] operand_i,
  output logic               out_valid_o,
  input  logic               out_ready_i,
  output logic [8*Bytes-1:0] sum_o,
  output logic [8*Bytes-1:0] narrow_o,            // the sum rounded to its type, and then zeros
  output logic               idle_o               // the clock may stop until in_valid_i
);
  import ifl_alu_pkg::*;

  localparam int unsigned Widen = 0, Align = 1, Add = 2, Round = 3, Narrow = 4, Depth = 5;
  localparam int unsigned FirstFloat = Fp64 == 1 ? 32'(TypeFp64) : 32'(TypeFp32);
  localparam int unsigned LastFloat = 32'(TypeE5m2);

  if (Bytes == 0 || Bytes % 8 != 0) begin : gen_check_bytes
    $error("ifl_alu: Bytes must be a positive multiple of 8");
  end
  if (Stages < Depth) begin : gen_check_stages
    $error("ifl_alu: Stages must be at least 5");
  end
  if (Fp64 > 1) begin : gen_check_fp64
    $error("ifl_alu: Fp64 must be 0 or 1");
  end

  typedef logic [8*Bytes-1:0] beat_t;

  // What travels with a beat.
  typedef struct packed {
    type_e member;  // the type of the members' elements
    type_e unit;    // the type that is computed in
    logic  wide;
    logic  first;
    logic  in_float_unit;
  } tag_t;

  logic [Depth-1:0] load;
  tag_t tag_q[Widen:Round];
  op_e op_q;
  beat_t accumulator_q, operand_q, integers_q, floats_q[FirstFloat:LastFloat];
  beat_t first_q, waiting_q, finished_q;  // beats that need no float unit pass through these
  beat_t sum, sum_q, narrow_q;

  ifl_stages #(
    .Width (16 * Bytes),
    .Depth (Depth),
    .Stages(Stages)
  ) u_stages (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .load_o  (load),
    .result_i({narrow_q, sum_q}),
    .out_valid_o,
    .out_ready_i,
    .result_o({narrow_o, sum_o}),
    .empty_o (idle_o)
  );

  always_ff @(posedge clk_i) begin
    if (load[Widen]) begin
      tag_q[Widen] <= {type_i, wide_i ? 4'(TypeFp32) : type_i, wide_i, first_i,
                       !first_i && type_i <= TypeE5m2};
      op_q <= op_e'(op_i);
      accumulator_q <= accumulator_i;
    end
    if (load[Align]) begin
      tag_q[Align] <= tag_q[Widen];
      if (tag_q[Widen].first) first_q <= operand_q;
    end
    if (load[Add]) begin
      tag_q[Add] <= tag_q[Align];
      if (tag_q[Align].first) waiting_q <= first_q;
      else if (!tag_q[Align].in_float_unit) waiting_q <= integers_q;
    end
    if (load[Round]) begin
      tag_q[Round] <= tag_q[Add];
      if (!tag_q[Add].in_float_unit) finished_q <= waiting_q;
    end
    if (load[Narrow]) sum_q <= sum;
  end

  ifl_alu_widen #(.Bytes(Bytes)) u_widen (
    .clk_i,
    .flush_subnormals_i,
    .load_i    (load[Widen]),
    .converts_i(wide_i && !wide_operand_i),
    .type_i    (type_e'(type_i)),
    .data_i    (operand_i),
    .data_o    (operand_q)
  );

  ifl_alu_integer #(.Bytes(Bytes)) u_integer (
    .clk_i,
    .load_i  (load[Align] && !tag_q[Widen].in_float_unit),
    .op_i    (op_q),
    .type_i  (tag_q[Widen].unit),
    .lhs_i   (accumulator_q),
    .rhs_i   (operand_q),
    .result_o(integers_q)
  );

  for (genvar unit = FirstFloat; unit <= LastFloat; unit++) begin : gen_float
    localparam type_e Type = type_e'(unit);
    logic [Round:Align] selected;

    for (genvar stage = Align; stage <= Round; stage++) begin : gen_stage
      assign selected[stage] = tag_q[stage-1].in_float_unit && tag_q[stage-1].unit == Type;
    end

    ifl_alu_float #(
      .Bytes (Bytes),
      .Format(format_of(Type))
    ) u_float (
      .clk_i,
      .flush_subnormals_i,
      .saturate_i(saturate_fp8_i && is_fp8(Type)),
      .load_i    (load[Round:Align] & selected),
      .op_i      (op_q),
      .lhs_i     (accumulator_q),
      .rhs_i     (operand_q),
      .result_o  (floats_q[unit])
    );
  end

  assign sum = tag_q[Round].in_float_unit ? floats_q[3'(tag_q[Round].unit)] : finished_q;

  ifl_alu_narrow #(.Bytes(Bytes)) u_narrow (
    .clk_i,
    .flush_subnormals_i,
    .saturate_fp8_i,
    .load_i    (load[Narrow]),
    .converts_i(tag_q[Round].wide),
    .type_i    (tag_q[Round].member),
    .data_i    (sum),
    .data_o    (narrow_q)
  );

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  logic is_float, is_arithmetic, combines;
  assign in_reset = !rst_ni;
  assign is_float = type_i <= TypeE5m2;
  assign is_arithmetic = op_i == OpSum || op_i == OpMin || op_i == OpMax;
  assign combines = load[Widen] && !first_i;

  a_known_op: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> is_arithmetic || (op_i >= OpAnd && op_i <= OpLogicalXor));
  a_known_type: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> type_i <= TypeUint64);
  a_fp64_is_built: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> type_i != TypeFp64 || Fp64 == 1);
  a_op_fits_type: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i && is_float |-> is_arithmetic);
  a_wide_is_of_narrow_floats: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i && wide_i |-> is_float && type_i > TypeFp32);
  a_wide_operand_needs_wide: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i && wide_operand_i |-> wide_i);

  cp_fp32: cover property (@(posedge clk_i) combines && type_i == TypeFp32);
  cp_bf16: cover property (@(posedge clk_i) combines && type_i == TypeBf16);
  cp_fp16: cover property (@(posedge clk_i) combines && type_i == TypeFp16);
  cp_fp8_e4m3: cover property (@(posedge clk_i) combines && type_i == TypeE4m3);
  cp_fp8_e5m2: cover property (@(posedge clk_i) combines && type_i == TypeE5m2);
  cp_integer: cover property (@(posedge clk_i) combines && !is_float);
  cp_sum: cover property (@(posedge clk_i) combines && op_i == OpSum);
  cp_min: cover property (@(posedge clk_i) combines && op_i == OpMin);
  cp_max: cover property (@(posedge clk_i) combines && op_i == OpMax);
  cp_bitwise: cover property (@(posedge clk_i) combines && op_i >= OpAnd && op_i <= OpXor);
  cp_logical: cover property (@(posedge clk_i) combines && op_i >= OpLogicalAnd);
  cp_first_operand: cover property (@(posedge clk_i) load[Widen] && first_i);
  cp_operand_widened: cover property (@(posedge clk_i) load[Widen] && wide_i && !wide_operand_i);
  cp_wide_operand: cover property (@(posedge clk_i) load[Widen] && wide_operand_i);
  cp_type_changes: cover property (@(posedge clk_i)
      load[Widen] && load[Align] && type_i != tag_q[Widen].member);
  cp_op_changes: cover property (@(posedge clk_i) load[Widen] && load[Align] && op_i != op_q);
  cp_other_type_waits: cover property (@(posedge clk_i)
      in_valid_i && !in_ready_o && type_i != tag_q[Widen].member);
`endif

endmodule
