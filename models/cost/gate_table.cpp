#include "models/cost/gate_table.h"

#include <algorithm>
#include <boost/numeric/ublas/lu.hpp>
#include <cmath>
#include <numeric>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

namespace ublas = boost::numeric::ublas;

using Terms = std::vector<double>;

/// The terms of a block's cost. They follow from its structure, and their weights are fitted to
/// Yosys's results.
Terms terms_of(const std::string& block, const BlockSize& size) {
  const auto get = [&](const char* name) { return static_cast<double>(size.at(name)); };
  if (block == "alu") return {get("Bytes"), get("Bytes") * (get("Stages") - 5)};
  if (block == "voq") return {1, get("Queues"), std::log2(get("Cells"))};
  if (block == "vl_arbiter") return {1, get("Entries")};
  if (block == "admission") return {1, get("Queues")};
  if (block == "credit_sender" || block == "credit_receiver")
    return {1, get("CounterBits"), get("CounterBits") * std::exp2(get("LaneBits"))};
  if (block == "aggregator") {
    // Each child's bitmap is a square, with a flag for each row and a multiplexer for each column.
    return {1, get("Children"), get("Children") * std::sqrt(get("Slots"))};
  }
  if (block == "allocator") {
    const double crosspoints = get("Ports") * get("Ports");
    const double pointer_bits = get("Ports") * std::log2(get("Ports"));
    return {crosspoints, crosspoints * get("Iterations"), pointer_bits * get("Iterations"),
            pointer_bits * get("Lanes")};
  }
  throw InternalError("the area model has no block named " + block);
}

/// Fits relative errors, so that the largest row does not decide alone.
double predict(const std::string& block, const BlockSize& size, double BlockLogic::*count) {
  const Terms wanted = terms_of(block, size);
  const std::size_t order = wanted.size();
  ublas::matrix<double> normal(order, order, 0);
  ublas::vector<double> weights(order, 0);
  for (const GateRow& row : gate_table()) {
    if (row.block != block || row.is_held_out) continue;
    const Terms terms = terms_of(block, row.size);
    ublas::vector<double> scaled(order);
    std::copy(terms.begin(), terms.end(), scaled.begin());
    scaled /= row.logic.*count;
    normal += ublas::outer_prod(scaled, scaled);
    weights += scaled;
  }
  ublas::permutation_matrix<> pivots(order);
  if (ublas::lu_factorize(normal, pivots) != 0)
    throw InternalError("gate_table.csv has too few sizes of " + block);
  ublas::lu_substitute(normal, pivots, weights);
  return std::inner_product(wanted.begin(), wanted.end(), weights.begin(), 0.0);
}

GateRow parse_row(const std::string& line) {
  const std::vector<std::string> cells = split(line, ",");
  if (cells.size() != 6)
    throw InternalError("gate_table.csv: '" + line + "' lacks its counts; run synthesize.cmake");
  BlockSize size;
  for (const std::string& parameter : split(cells[1], " ")) {
    const std::vector<std::string> sides = split(parameter, "=");
    size[sides.at(0)] = std::stoll(sides.at(1));
  }
  return {cells[0],
          size,
          cells[2] == "check",
          {std::stod(cells[3]), std::stod(cells[4])},
          std::stoll(cells[5])};
}

struct TableReader {
  void add(const char* /*name*/, const char* text) {
    const std::vector<std::string> lines = split(text, "\n");
    if (lines.empty() || lines.front() != "# inflight gate table, version 1")
      throw InternalError("gate_table.csv is not of version 1");
    for (const std::string& line : lines) {
      if (line.front() != '#' && !starts_with(line, "block,")) rows.push_back(parse_row(line));
    }
  }

  std::vector<GateRow> rows;
};

}  // namespace

const std::vector<GateRow>& gate_table() {
  static const std::vector<GateRow> rows = [] {
    TableReader tables;
#include "gate_table.inc"
    return tables.rows;
  }();
  return rows;
}

BlockLogic logic_of(const std::string& block, const BlockSize& size) {
  return {predict(block, size, &BlockLogic::transistors),
          predict(block, size, &BlockLogic::flip_flops)};
}

std::int64_t voq_memory_bits(std::int64_t queues, std::int64_t cells, std::int64_t width) {
  // A link for each cell, and two heads and two tails for each queue.
  return cells * width + (cells + 4 * queues) * address_bits(cells);
}

std::int64_t admission_memory_bits(std::int64_t queues) {
  // Three counts of 24 bits, and whether the input is paused.
  return queues * (3 * 24 + 1);
}

std::int64_t aggregator_memory_bits(std::int64_t children, std::int64_t slots) {
  // Two copies, for two reads a cycle.
  return 2 * children * slots;
}

std::int64_t address_bits(std::int64_t words) {
  std::int64_t bits = 0;
  while ((std::int64_t{1} << bits) < words) ++bits;
  return bits;
}

}  // namespace inflight
