#include "models/base/reduce_op.h"

#include <algorithm>
#include <array>

#include "models/base/text.h"

namespace inflight {
namespace {

constexpr std::array<std::string_view, 12> kOperatorNames{
    "sum", "avg", "min", "max", "minloc", "maxloc", "band", "bor", "bxor", "land", "lor", "lxor"};

}  // namespace

std::string_view name_of(ReduceOp op) { return kOperatorNames[static_cast<std::size_t>(op)]; }

ReduceOp parse_reduce_op(std::string_view name) {
  return static_cast<ReduceOp>(
      choose("operator", name, {kOperatorNames.begin(), kOperatorNames.end()}));
}

bool applies_to(ReduceOp op, DataType type) { return op < ReduceOp::And || !is_float(type); }

bool carries_index(ReduceOp op) { return op == ReduceOp::MinLoc || op == ReduceOp::MaxLoc; }

Bytes element_size(DataType type, ReduceOp op) {
  return carries_index(op) ? 2 * std::max<Bytes>(size_of(type), 4) : size_of(type);
}

}  // namespace inflight
