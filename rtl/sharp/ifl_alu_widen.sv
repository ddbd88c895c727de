// One stage that converts the start of a vector of 8- or 16-bit floats to a vector of fp32, or
// passes the vector as it is. The four formats share each lane's converter.
module ifl_alu_widen #(
  parameter int unsigned Bytes = 8
) (
  input  logic               clk_i,
  input  logic               flush_subnormals_i,
  input  logic               load_i,
  input  logic               converts_i,
  input  ifl_alu_pkg::type_e type_i,
  input  logic [8*Bytes-1:0] data_i,
  output logic [8*Bytes-1:0] data_o
);
  import ifl_alu_pkg::*;

  // An fp8 code comes in the upper byte, which makes it a 16-bit format with a longer fraction.
  function automatic logic [31:0] widen(logic [15:0] code, format_t format);
    logic [14:0] overflow = 15'(overflow_of(format) << (is_fp8(type_i) ? 8 : 0));
    logic is_nan = format.has_infinity ? code[14:0] > overflow : code[14:0] == overflow;
    logic [7:0] exponent = 8'(code[14:0] >> (4'd15 - format.exponent_bits));
    logic is_normal = exponent != '0;
    logic [15:0] significand = {is_normal, code[14:0] << format.exponent_bits};
    logic is_zero = !is_normal & (flush_subnormals_i | (significand == '0));
    logic [7:0] scale = exponent - 8'(is_normal) + rebias_of(format.exponent_bits);
    // bf16 has fp32's exponent range, so its subnormals stay subnormal.
    for (int level = 3; level >= 0; level--) begin
      logic shifts = (significand >> (16 - (1 << level)) == '0) & (scale != '0);
      significand = significand << (8'(shifts) << level);
      scale = scale - (8'(shifts) << level);
    end
    return is_nan ? 32'h7fc0_0000 :
           code[14:0] == overflow ? {code[15], 31'h7f80_0000} :
           {code[15], is_zero ? 31'd0 : {scale, 23'd0} + 31'({significand, 8'd0})};
  endfunction

  always_ff @(posedge clk_i) begin
    if (load_i && converts_i) begin
      automatic format_t format = format_of(type_i);
      for (int lane = 0; lane < Bytes / 4; lane++) begin
        data_o[32*lane+:32] <=
            widen(is_fp8(type_i) ? {data_i[8*lane+:8], 8'd0} : data_i[16*lane+:16], format);
      end
    end else if (load_i) begin
      data_o <= data_i;
    end
  end

endmodule
