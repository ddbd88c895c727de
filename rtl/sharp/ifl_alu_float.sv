// Sum, minimum and maximum of two vectors of one float format, in three stages: align; add and
// normalise; round. Rounds to nearest even and gives one canonical NaN. A minimum or maximum is the
// chosen operand plus nothing, so it is flushed and saturated as a sum is.
//
// A number in flight is a significand and a scale, which is the exponent field less one, and 0 for
// a subnormal. Its code is then {scale, zeros} + significand: the hidden bit and any carry from
// rounding fall into the exponent.
module ifl_alu_float #(
  parameter int unsigned          Bytes  = 8,
  parameter ifl_alu_pkg::format_t Format = ifl_alu_pkg::format_of(ifl_alu_pkg::TypeFp32)
) (
  input  logic               clk_i,
  input  logic               flush_subnormals_i,
  input  logic               saturate_i,  // to the largest finite value
  input  logic [2:0]         load_i,      // for each stage
  input  ifl_alu_pkg::op_e   op_i,        // taken with load_i[0], like the operands
  input  logic [8*Bytes-1:0] lhs_i,
  input  logic [8*Bytes-1:0] rhs_i,
  output logic [8*Bytes-1:0] result_o
);

  localparam int unsigned ExponentBits = 32'(Format.exponent_bits);
  localparam int unsigned FractionBits = 32'(Format.fraction_bits);
  localparam int unsigned MagnitudeBits = ExponentBits + FractionBits;
  localparam int unsigned Lanes = 8 * Bytes / (1 + MagnitudeBits);
  // A significand and its guard, round and sticky bits.
  localparam int unsigned AddendBits = 1 + FractionBits + 3;

  typedef logic [MagnitudeBits:0] code_t;
  typedef logic [MagnitudeBits-1:0] magnitude_t;
  typedef logic [ExponentBits-1:0] exponent_t;
  typedef logic [FractionBits:0] significand_t;
  typedef logic [AddendBits-1:0] addend_t;

  localparam magnitude_t LeastNormal = magnitude_t'(1) << FractionBits;
  localparam magnitude_t Overflow = magnitude_t'(ifl_alu_pkg::overflow_of(Format));
  localparam magnitude_t Nan = magnitude_t'(ifl_alu_pkg::nan_of(Format));
  localparam magnitude_t LastNumber = Format.has_infinity ? Overflow : Overflow - 1'b1;

  typedef struct packed {
    logic         nan;
    logic         sign;
    logic         subtracts;
    exponent_t    exponent;
    significand_t major;
    addend_t      minor;
  } aligned_t;

  typedef struct packed {
    logic         nan;
    logic         sign;
    exponent_t    scale;
    significand_t significand;
    logic         guard;
    logic         sticky;
  } unrounded_t;

  function automatic magnitude_t flushed(magnitude_t magnitude);
    return magnitude & {MagnitudeBits{!flush_subnormals_i | (magnitude >= LeastNormal)}};
  endfunction

  function automatic exponent_t exponent_of(magnitude_t magnitude);
    return magnitude[FractionBits+:ExponentBits] | exponent_t'(magnitude < LeastNormal);
  endfunction

  function automatic significand_t significand_of(magnitude_t magnitude);
    return {magnitude >= LeastNormal, magnitude[FractionBits-1:0]};
  endfunction

  // Flushing cannot change which operand is chosen in a way that shows, so it is done beside the
  // comparison. So is the subtraction of the exponents.
  function automatic aligned_t align(code_t lhs, code_t rhs);
    magnitude_t left = lhs[MagnitudeBits-1:0];
    magnitude_t right = rhs[MagnitudeBits-1:0];
    logic sums = op_i == ifl_alu_pkg::OpSum;
    logic signs_differ = lhs[MagnitudeBits] ^ rhs[MagnitudeBits];
    logic right_is_larger = right > left;
    logic right_is_above = lhs[MagnitudeBits] ^ (!signs_differ & right_is_larger);
    logic right_wins = (left > LastNumber) |
                       ((right <= LastNumber) & (right_is_above == (op_i == ifl_alu_pkg::OpMax)));
    // A NaN has the greater magnitude, so a sum need look for one only in the major operand.
    logic swaps = sums ? right_is_larger : right_wins;
    magnitude_t major = swaps ? flushed(right) : flushed(left);
    logic adds = sums & (left < Overflow) & (right < Overflow);
    exponent_t distance = right_is_larger ? exponent_of(right) - exponent_of(left) :
                                            exponent_of(left) - exponent_of(right);
    significand_t minor = right_is_larger ? significand_of(flushed(left)) :
                                            significand_of(flushed(right));
    addend_t addend = {minor, 3'b000} & {AddendBits{adds}};
    logic sticky = (addend & ~({AddendBits{1'b1}} << distance)) != '0;
    logic nan = (major > LastNumber) |
                (sums & signs_differ & (left == Overflow) & (right == Overflow));
    return {nan, lhs[MagnitudeBits] ^ (swaps & signs_differ), adds & signs_differ,
            exponent_of(major), significand_of(major), (addend >> distance) | addend_t'(sticky)};
  endfunction

  function automatic unrounded_t add(aligned_t operands);
    logic [AddendBits:0] total = {1'b0, operands.major, 2'b00, operands.subtracts} +
                                 ({1'b0, operands.minor} ^ {(AddendBits + 1){operands.subtracts}});
    logic is_zero = total == '0;
    // The carry is the leading place, which is one above the major operand's. A further one ends
    // the search for the leading one where the scale reaches zero.
    logic [AddendBits:0] searched = total | ({1'b1, addend_t'(0)} >> operands.exponent);
    exponent_t zeros = '0;
    for (int level = $clog2(AddendBits) - 1; level >= 0; level--) begin
      zeros[level] = searched >> (AddendBits + 1 - (1 << level)) == '0;
      searched = zeros[level] ? searched << (1 << level) : searched;
      total = zeros[level] ? total << (1 << level) : total;
    end
    return {operands.nan, operands.sign & !(is_zero & operands.subtracts),
            is_zero ? exponent_t'(0) : operands.exponent - zeros, total[AddendBits:3], |total[2:0]};
  endfunction

  function automatic code_t round(unrounded_t sum);
    logic up = sum.guard & (sum.sticky | sum.significand[0]);
    code_t rounded = (code_t'(sum.scale) << FractionBits) + code_t'(sum.significand) + code_t'(up);
    magnitude_t ceiling = Overflow - magnitude_t'(saturate_i);
    magnitude_t limited = rounded > code_t'(ceiling) ? ceiling : magnitude_t'(rounded);
    return sum.nan | (limited == Nan) ? {1'b0, Nan} : {sum.sign, flushed(limited)};
  endfunction

  aligned_t [Lanes-1:0] aligned_q;
  unrounded_t [Lanes-1:0] unrounded_q;
  code_t [Lanes-1:0] result_q;

  always_ff @(posedge clk_i) begin
    if (load_i[2]) begin
      for (int lane = 0; lane < Lanes; lane++) result_q[lane] <= round(unrounded_q[lane]);
    end
    if (load_i[1]) begin
      for (int lane = 0; lane < Lanes; lane++) unrounded_q[lane] <= add(aligned_q[lane]);
    end
    if (load_i[0]) begin
      for (int lane = 0; lane < Lanes; lane++) begin
        aligned_q[lane] <= align(lhs_i[lane*$bits(code_t)+:$bits(code_t)],
                                 rhs_i[lane*$bits(code_t)+:$bits(code_t)]);
      end
    end
  end

  assign result_o = result_q;

`ifndef SYNTHESIS
  // All lanes are alike, and watching only the first keeps simulation fast. So does gating: were
  // these plain assignments, the properties would sample every lane in every cycle.
  logic cancels, is_ordered, is_normalised, is_nan, is_tie, is_subnormal, is_too_large;

  always_comb begin
    {cancels, is_ordered, is_normalised, is_nan, is_tie, is_subnormal, is_too_large} = '0;
    if (load_i[1]) begin
      cancels = aligned_q[0].subtracts && {aligned_q[0].major, 3'b000} == aligned_q[0].minor;
      is_ordered = {aligned_q[0].major, 3'b000} >= aligned_q[0].minor;
    end
    if (load_i[2]) begin
      is_normalised = unrounded_q[0].significand[FractionBits] || unrounded_q[0].scale == '0;
      is_nan = unrounded_q[0].nan;
      is_tie = unrounded_q[0].guard && !unrounded_q[0].sticky;
      is_subnormal = !unrounded_q[0].significand[FractionBits] && |unrounded_q[0].significand;
      is_too_large = !is_nan && (code_t'(unrounded_q[0].scale) << FractionBits) +
                                code_t'(unrounded_q[0].significand) >= code_t'(Overflow);
    end
  end

  a_major_is_not_less: assert property (@(posedge clk_i) load_i[1] |-> is_ordered);
  a_normalised: assert property (@(posedge clk_i) load_i[2] |-> is_normalised);

  cp_cancels_to_zero: cover property (@(posedge clk_i) cancels);
  cp_rounding_tie: cover property (@(posedge clk_i) is_tie);
  cp_nan: cover property (@(posedge clk_i) is_nan);
  cp_overflow: cover property (@(posedge clk_i) is_too_large && !saturate_i);
  cp_subnormal_kept: cover property (@(posedge clk_i) is_subnormal && !flush_subnormals_i);
  cp_subnormal_flushed: cover property (@(posedge clk_i) is_subnormal && flush_subnormals_i);
  if ($bits(code_t) == 8) begin : gen_cover_fp8
    cp_fp8_saturates: cover property (@(posedge clk_i) is_too_large && saturate_i);
  end
`endif

endmodule
