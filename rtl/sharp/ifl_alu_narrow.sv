// One stage that rounds a vector of fp32 to 8- or 16-bit floats followed by zeros, or passes the
// vector as it is. The four formats share each lane's converter. See ifl_alu_float for `scale`.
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

  // The magnitude in `format`, as if its exponent had no upper limit.
  function automatic logic [18:0] round(logic [30:0] magnitude, logic [3:0] exponent_bits,
                                        logic [5:0] fraction_bits);
    logic is_normal = magnitude[30:23] != '0;
    logic [23:0] significand = {is_normal, magnitude[22:0]} & {24{is_normal | !flush_subnormals_i}};
    logic [7:0] wide_scale = magnitude[30:23] - 8'(is_normal);
    logic [7:0] rebias = rebias_of(exponent_bits);
    logic [7:0] scale = (wide_scale - rebias) & {8{wide_scale > rebias}};
    // A subnormal result drops as many more bits as its scale would be below zero.
    logic [7:0] below_guard = 8'd22 - 8'(fraction_bits) + (scale + rebias - wide_scale);
    logic [23:0] kept = significand >> below_guard;
    logic sticky = (kept << below_guard) != significand;
    return (19'(scale) << fraction_bits) + 19'(kept >> 1) + 19'(1'(kept[0] & (sticky | kept[1])));
  endfunction

  // An fp8 code is in the lower byte.
  function automatic logic [15:0] narrow(logic [31:0] wide, format_t format);
    logic [18:0] rounded = round(wide[30:0], format.exponent_bits, format.fraction_bits);
    logic [15:0] nan = 16'(nan_of(format));
    logic [15:0] ceiling = 16'(overflow_of(format)) - 16'(1'(saturate_fp8_i & is_fp8(type_i)));
    logic [15:0] limited = rounded > 19'(ceiling) ? ceiling : 16'(rounded);
    logic is_kept = !flush_subnormals_i | (limited >> format.fraction_bits != '0);
    logic [15:0] sign = 16'(wide[31]) << (is_fp8(type_i) ? 7 : 15);
    return (wide[30:0] > 31'h7f80_0000) | (limited == nan) ? nan : sign | (limited & {16{is_kept}});
  endfunction

  always_ff @(posedge clk_i) begin
    if (load_i && converts_i) begin
      automatic format_t format = format_of(type_i);
      automatic logic [4*Bytes-1:0] halves = '0;
      automatic logic [2*Bytes-1:0] quarters = '0;
      for (int lane = 0; lane < Bytes / 4; lane++) begin
        automatic logic [15:0] code = narrow(data_i[32*lane+:32], format);
        halves[16*lane+:16] = code;
        quarters[8*lane+:8] = code[7:0];
      end
      data_o <= is_fp8(type_i) ? (8 * Bytes)'(quarters) : (8 * Bytes)'(halves);
    end else if (load_i) begin
      data_o <= data_i;
    end
  end

endmodule
