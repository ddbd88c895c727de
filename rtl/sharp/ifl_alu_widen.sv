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

  localparam logic [7:0] HalfRebias = rebias_of(4'd5), E4m3Rebias = rebias_of(4'd4);

  // An fp8 code comes in the upper byte, which makes e5m2 an fp16.
  function automatic logic [31:0] widen(logic [15:0] code);
    logic is_bf16 = type_i == TypeBf16;
    logic is_e4m3 = type_i == TypeE4m3;
    logic [7:0] exponent = is_bf16 ? code[14:7] : is_e4m3 ? 8'(code[14:11]) : 8'(code[14:10]);
    logic [9:0] fraction = is_bf16 ? {code[6:0], 3'd0} : is_e4m3 ? code[10:1] : code[9:0];
    logic [7:0] rebias = is_bf16 ? '0 : is_e4m3 ? E4m3Rebias : HalfRebias;
    logic is_special = is_bf16 ? &code[14:7] : is_e4m3 ? &code[14:8] : &code[14:10];
    logic is_normal = exponent != '0;
    logic is_zero = !is_normal & (flush_subnormals_i | (fraction == '0));
    logic [9:0] normalised = fraction;
    logic [3:0] zeros;
    for (int level = 3; level >= 0; level--) begin
      zeros[level] = normalised >> (10 - (1 << level)) == '0;
      normalised = zeros[level] ? normalised << (1 << level) : normalised;
    end
    // bf16 has fp32's exponent range, so its subnormals stay subnormal.
    return is_special ? (fraction != '0 ? 32'h7fc0_0000 : {code[15], 31'h7f80_0000}) :
           is_zero ? {code[15], 31'd0} :
           is_normal | is_bf16 ? {code[15], exponent + rebias, fraction, 13'd0} :
                                 {code[15], rebias - 8'(zeros), normalised << 1, 13'd0};
  endfunction

  always_ff @(posedge clk_i) begin
    if (load_i && converts_i) begin
      for (int lane = 0; lane < Bytes / 4; lane++) begin
        data_o[32*lane+:32] <=
            widen(is_fp8(type_i) ? {data_i[8*lane+:8], 8'd0} : data_i[16*lane+:16]);
      end
    end else if (load_i) begin
      data_o <= data_i;
    end
  end

endmodule
