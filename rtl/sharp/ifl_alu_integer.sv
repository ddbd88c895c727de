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

  // Copies the top bit of each element to all its bits. `halves` says whether an element has two
  // halves of 8, of 16 and of 32 bits.
  function automatic word_t spread(word_t word, logic [2:0] halves);
    for (int level = 0; level < 3; level++) word |= word >> (8 << level) & {64{halves[level]}};
    for (int level = 0; level < 3; level++) word |= word >> (1 << level);
    return word;
  endfunction

  function automatic word_t combine(word_t lhs, word_t rhs);
    logic [2:0] halves;
    word_t tops, truth, answer, result;
    case (type_i)
      TypeInt8, TypeUint8:   begin halves = 3'b000; tops = {8{8'h80}}; end
      TypeInt16, TypeUint16: begin halves = 3'b001; tops = {4{16'h8000}}; end
      TypeInt32, TypeUint32: begin halves = 3'b011; tops = {2{32'h8000_0000}}; end
      default:               begin halves = 3'b111; tops = 64'h8000_0000_0000_0000; end
    endcase
    case (op_i)
      OpLogicalAnd: truth = is_nonzero(lhs, tops) & is_nonzero(rhs, tops);
      OpLogicalOr:  truth = is_nonzero(lhs, tops) | is_nonzero(rhs, tops);
      OpLogicalXor: truth = is_nonzero(lhs, tops) ^ is_nonzero(rhs, tops);
      default:      truth = is_less(lhs, rhs, tops);
    endcase
    answer = spread(truth, halves);
    case (op_i)
      OpMin:   result = (lhs & answer) | (rhs & ~answer);
      OpMax:   result = (rhs & answer) | (lhs & ~answer);
      OpAnd:   result = lhs & rhs;
      OpOr:    result = lhs | rhs;
      OpXor:   result = lhs ^ rhs;
      OpSum:   result = ((lhs & ~tops) + (rhs & ~tops)) ^ ((lhs ^ rhs) & tops);
      default: result = answer & {tops[62:0], 1'b1};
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
