#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace inflight {

/// A module's parameters, by their names in the RTL.
using BlockSize = std::map<std::string, std::int64_t>;

/// A block without its RAMs.
struct BlockLogic {
  double transistors = 0;  ///< Of all but the flip-flops.
  double flip_flops = 0;

  double gate_equivalents(double of_a_flip_flop) const {
    return transistors / 4 + flip_flops * of_a_flip_flop;
  }
};

/// One synthesis by Yosys.
struct GateRow {
  std::string block;  ///< The module, without "ifl_".
  BlockSize size;
  bool is_held_out;  ///< Left out of the fit, to check what the other rows predict.
  BlockLogic logic;
  std::int64_t memory_bits;
};

/// gate_table.csv, as it was when the program was built.
const std::vector<GateRow>& gate_table();

/// A block's logic at any size, from a least-squares fit of its rows to its structure.
BlockLogic logic_of(const std::string& block, const BlockSize& size);

/// The bits in the RAMs that the RTL declares.
std::int64_t voq_memory_bits(std::int64_t queues, std::int64_t cells, std::int64_t width);
std::int64_t admission_memory_bits(std::int64_t queues);
std::int64_t aggregator_memory_bits(std::int64_t children, std::int64_t slots);

/// SystemVerilog's $clog2.
std::int64_t address_bits(std::int64_t words);

}  // namespace inflight
