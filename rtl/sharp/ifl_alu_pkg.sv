// The ALU's operators, types and float formats. The codes are those of the C++ enums.
package ifl_alu_pkg;

  typedef enum logic [3:0] {
    OpSum        = 4'd0,
    OpMin        = 4'd2,
    OpMax        = 4'd3,
    OpAnd        = 4'd6,
    OpOr         = 4'd7,
    OpXor        = 4'd8,
    OpLogicalAnd = 4'd9,
    OpLogicalOr  = 4'd10,
    OpLogicalXor = 4'd11
  } op_e;

  typedef enum logic [3:0] {
    TypeFp64, TypeFp32, TypeBf16, TypeFp16, TypeE4m3, TypeE5m2,
    TypeInt8, TypeUint8, TypeInt16, TypeUint16, TypeInt32, TypeUint32, TypeInt64, TypeUint64
  } type_e;

  typedef struct packed {
    logic [3:0] exponent_bits;
    logic [5:0] fraction_bits;
    logic       has_infinity;  // if not, all ones is NaN and every other code is a number
  } format_t;

  function automatic format_t format_of(type_e float_type);
    return float_type == TypeFp64 ? {4'd11, 6'd52, 1'b1} :
           float_type == TypeFp32 ? {4'd8,  6'd23, 1'b1} :
           float_type == TypeBf16 ? {4'd8,  6'd7,  1'b1} :
           float_type == TypeFp16 ? {4'd5,  6'd10, 1'b1} :
           float_type == TypeE4m3 ? {4'd4,  6'd3,  1'b0} :
                                    {4'd5,  6'd2,  1'b1};
  endfunction

  // The magnitude after the largest finite one: infinity, or NaN in a format without one.
  function automatic logic [62:0] overflow_of(format_t format);
    return (63'd1 << (6'(format.exponent_bits) + format.fraction_bits)) -
           (63'd1 << (format.has_infinity ? format.fraction_bits : 6'd0));
  endfunction

  function automatic logic [62:0] nan_of(format_t format);
    return overflow_of(format) | (63'd1 << (format.fraction_bits - 6'd1));
  endfunction

  // How far the exponent's bias is below fp32's.
  function automatic logic [7:0] rebias_of(logic [3:0] exponent_bits);
    return 8'd128 - (8'd1 << (exponent_bits - 4'd1));
  endfunction

  function automatic logic is_fp8(type_e data_type);
    return data_type == TypeE4m3 || data_type == TypeE5m2;
  endfunction

endpackage
