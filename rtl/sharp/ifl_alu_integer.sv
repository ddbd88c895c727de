// Every operator on two vectors of integers, in one stage. Each 64 bits share one adder and one
// comparator, whose carries are cut at the top of each element.
module ifl_alu_integer #(
  parameter int unsigned Bytes = 8
) (
  input  logic               clk_i,
  input  logic               load_i,
  input  ifl_alu_pkg::op_e   op_i,
  input  ifl_alu_pkg::type_e type_i,
  input  logic [8*Bytes-1:0] lhs_i,
  input  logic [8*Bytes-1:0] rhs_i,
  output logic [8*Bytes-1:0] result_o
);
  import ifl_alu_pkg::*;

  typedef logic [63:0] word_t;

  // `tops` has the top bit of each element set. These two functions answer in those bits.

  function automatic word_t is_nonzero(word_t word, word_t tops);
    return (((word & ~tops) + ~tops) | word) & tops;
  endfunction

  function automatic word_t is_less(word_t lhs, word_t rhs, word_t tops);
    word_t rest_is_less = ~((lhs | tops) - (rhs & ~tops));
    word_t top_is_less = type_i inside {TypeInt8, TypeInt16, TypeInt32, TypeInt64} ? lhs : rhs;
    return (((lhs ^ rhs) & top_is_less) | (~(lhs ^ rhs) & rest_is_less)) & tops;
  endfunction

  function automatic word_t combine(word_t lhs, word_t rhs);
    logic [5:0] top;
    word_t tops, less, lesser, result;
    case (type_i)
      TypeInt8, TypeUint8:   begin top = 6'd7;  tops = {8{8'h80}}; end
      TypeInt16, TypeUint16: begin top = 6'd15; tops = {4{16'h8000}}; end
      TypeInt32, TypeUint32: begin top = 6'd31; tops = {2{32'h8000_0000}}; end
      default:               begin top = 6'd63; tops = 64'h8000_0000_0000_0000; end
    endcase
    less   = is_less(lhs, rhs, tops);
    less   = less | (less - (less >> top));  // in all the element's bits
    lesser = (lhs & less) | (rhs & ~less);
    case (op_i)
      OpMin:        result = lesser;
      OpMax:        result = lhs ^ rhs ^ lesser;
      OpAnd:        result = lhs & rhs;
      OpOr:         result = lhs | rhs;
      OpXor:        result = lhs ^ rhs;
      OpLogicalAnd: result = (is_nonzero(lhs, tops) & is_nonzero(rhs, tops)) >> top;
      OpLogicalOr:  result = (is_nonzero(lhs, tops) | is_nonzero(rhs, tops)) >> top;
      OpLogicalXor: result = (is_nonzero(lhs, tops) ^ is_nonzero(rhs, tops)) >> top;
      default:      result = ((lhs & ~tops) + (rhs & ~tops)) ^ ((lhs ^ rhs) & tops);
    endcase
    return result;
  endfunction

  always_ff @(posedge clk_i) begin
    if (load_i) begin
      for (int word = 0; word < Bytes / 8; word++) begin
        result_o[64*word+:64] <= combine(lhs_i[64*word+:64], rhs_i[64*word+:64]);
      end
    end
  end

endmodule
