// One stage that rounds a vector of fp32 to 8- or 16-bit floats followed by zeros, or passes the
// vector as it is. The four formats share each lane's converter.
module ifl_alu_narrow #(
  parameter int unsigned Bytes = 8
) (
  input  logic               clk_i,
  input  logic               flush_subnormals_i,
  input  logic               saturate_fp8_i,
  input  logic               load_i,
  input  logic               converts_i,
  input  ifl_alu_pkg::type_e type_i,
  input  logic [8*Bytes-1:0] data_i,
  output logic [8*Bytes-1:0] data_o
);
  import ifl_alu_pkg::*;

  // What a converter must know of a format. Its range is given in fp32 magnitudes, so that a number
  // is tested against it while it is being rounded.
  typedef struct packed {
    logic [30:0] too_large;     // the least that rounds past the largest finite value
    logic [30:0] least_normal;  // the least that rounds to a normal number
    logic [14:0] overflow;
    logic [14:0] largest;
    logic [14:0] nan;
    logic [7:0]  rebias;
    logic [7:0]  pivot;         // less the exponent, how far to shift for a subnormal result
    logic [3:0]  unused_bits;   // how many fewer fraction bits it has than fp16
    logic [3:0]  fraction_bits;
  } target_t;

  // verilator coverage_off
  function automatic target_t target_of(type_e float_type);
    format_t format = format_of(float_type);
    logic [7:0] rebias = rebias_of(format.exponent_bits);
    logic [30:0] overflow = 31'(overflow_of(format));
    logic [30:0] step = 31'd1 << (6'd23 - format.fraction_bits);
    // A tie goes to the even code, and only e4m3's largest is even.
    target_of.too_large     = {rebias, 23'd0} + overflow * step - (step >> 1) + 31'(overflow[0]);
    target_of.least_normal  = {rebias + 8'd1, 23'd0} - (rebias == '0 ? '0 : step);
    target_of.overflow      = 15'(overflow);
    target_of.largest       = 15'(overflow) - 1'b1;
    target_of.nan           = 15'(nan_of(format));
    target_of.rebias        = rebias;
    target_of.pivot         = rebias + 8'd11 - 8'(format.fraction_bits);
    target_of.unused_bits   = 4'd10 - 4'(format.fraction_bits);
    target_of.fraction_bits = 4'(format.fraction_bits);
  endfunction
  // verilator coverage_on

  localparam target_t Bf16 = target_of(TypeBf16), Fp16 = target_of(TypeFp16);
  localparam target_t E4m3 = target_of(TypeE4m3), E5m2 = target_of(TypeE5m2);

  target_t target;

  assign target = type_i == TypeBf16 ? Bf16 : type_i == TypeFp16 ? Fp16 :
                  type_i == TypeE4m3 ? E4m3 : E5m2;

  // Of a magnitude that is not too large.
  function automatic logic [14:0] round(logic [30:0] magnitude);
    logic [7:0] exponent = magnitude[30:23];
    logic is_normal = exponent > target.rebias;
    // bf16 has fp32's exponent range, so its subnormals need no further shift.
    logic is_in_place = is_normal | (target.rebias == '0);
    logic [7:0] distance = target.pivot - exponent;
    logic [3:0] shift = is_in_place ? target.unused_bits : distance[3:0] | {4{|distance[7:4]}};
    logic [11:0] significand = {!is_in_place, magnitude[22:12]};  // down to fp16's guard bit
    logic [11:0] kept = significand >> shift;
    logic sticky = (magnitude[11:0] | (significand & ~(12'hfff << shift))) != '0;
    logic [7:0] field = is_normal ? exponent - target.rebias : '0;
    logic [14:0] truncated = (15'(field) << target.fraction_bits) | 15'(kept[11:1]);
    return kept[0] & (sticky | kept[1]) ? truncated + 1'b1 : truncated;
  endfunction

  // An fp8 code is in the lower byte.
  function automatic logic [15:0] narrow(logic [31:0] wide);
    logic saturates = saturate_fp8_i & is_fp8(type_i);
    logic is_too_large = wide[30:0] >= target.too_large;
    logic is_flushed = flush_subnormals_i & (wide[30:0] < target.least_normal);
    logic is_nan = (wide[30:0] > 31'h7f80_0000) |
                   (is_too_large & !saturates & (target.overflow == target.nan));
    logic [15:0] sign = is_fp8(type_i) ? {8'd0, wide[31], 7'd0} : {wide[31], 15'd0};
    logic [14:0] special = is_nan ? target.nan : is_flushed ? '0 :
                           saturates ? target.largest : target.overflow;
    return (is_nan ? '0 : sign) | {1'b0, is_too_large | is_flushed ? special : round(wide[30:0])};
  endfunction

  always_ff @(posedge clk_i) begin
    if (load_i && converts_i) begin
      automatic logic [4*Bytes-1:0] halves = '0;
      automatic logic [2*Bytes-1:0] quarters = '0;
      for (int lane = 0; lane < Bytes / 4; lane++) begin
        automatic logic [15:0] code = narrow(data_i[32*lane+:32]);
        halves[16*lane+:16] = code;
        quarters[8*lane+:8] = code[7:0];
      end
      data_o <= is_fp8(type_i) ? (8 * Bytes)'(quarters) : (8 * Bytes)'(halves);
    end else if (load_i) begin
      data_o <= data_i;
    end
  end

endmodule
