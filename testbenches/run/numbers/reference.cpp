#include "testbenches/run/numbers/reference.h"

#include <fmt/core.h>

#include <array>
#include <type_traits>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/numeric/vector_loop.h"
#include "testbenches/run/numbers/float_format.h"

namespace inflight {
namespace {

using Kind = ReductionStep::Kind;

/// Elements evaluated together, few enough to stay in the cache.
constexpr int kBatch = 512;

/// Follows the steps with types alone. Returns whether any of them does arithmetic.
bool check_order(const ReductionOrder& order, ReduceOp op, DataType type, int members) {
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (holds) return;
    throw InternalError(fmt::format("the {} of {} at byte {} {}", name_of(op), name_of(type),
                                    order.offset, otherwise));
  };
  require(applies_to(op, type), "is not defined");
  const Bytes size = element_size(type, op);
  require(order.offset >= 0 && order.bytes >= 0, "has a negative range");
  require(order.offset % size == 0 && order.bytes % size == 0, "splits an element");
  std::vector<DataType> stack;
  std::vector<bool> taken(members);
  int combined = 0;
  int divided = 0;
  int scaled = 0;
  bool converted = false;
  Kind previous = Kind::Combine;
  for (const ReductionStep& step : order.steps) {
    require(step.kind == Kind::Input || !stack.empty(), "has a step without an operand");
    if (step.kind == Kind::Input) {
      require(step.member >= 0 && step.member < members && !taken[step.member],
              "does not take each member exactly once");
      taken[step.member] = true;
      stack.push_back(type);
    } else if (step.kind == Kind::Combine) {
      require(stack.size() > 1, "has a step without an operand");
      require(stack.back() == stack[stack.size() - 2], "combines different types");
      stack.pop_back();
      ++combined;
    } else if (step.kind == Kind::Divide) {
      require(combined == members - 1, "divides before every member is added");
      ++divided;
    } else if (step.kind == Kind::Scale) {
      require(previous == Kind::Input, "scales what is not an input");
      ++scaled;
    } else if (step.type != stack.back()) {
      require(is_float(type) && is_float(step.type) && !carries_index(op),
              "converts what is not a plain float");
      stack.back() = step.type;
      converted = true;
    }
    previous = step.kind;
  }
  require(stack.size() == 1 && combined == members - 1, "does not take each member exactly once");
  require(stack.back() == type, "ends in another type");
  const bool averages = op == ReduceOp::Avg;
  require(divided == (averages && !is_float(type) ? 1 : 0), "divides a wrong number of times");
  require(scaled == (averages && is_float(type) ? members : 0), "scales a wrong number of times");
  return combined > 0 || divided > 0 || scaled > 0 || converted;
}

/// An entry of the stack. Floats of every type are held as doubles.
template <class Value>
struct Batch {
  DataType type;
  int count;
  alignas(64) std::array<Value, kBatch> values;
  std::array<std::int32_t, kBatch> indices;
};

template <class Value>
void load(Batch<Value>& batch, ReduceOp op, const std::byte* data, Bytes stride) {
  if constexpr (std::is_floating_point_v<Value>) {
    FloatFormat::of(batch.type).decode(data, stride, batch.count, batch.values.data());
  } else if (!carries_index(op)) {
    std::memcpy(batch.values.data(), data, batch.count * stride);
  }
  if (!carries_index(op)) return;
  for (int i = 0; i < batch.count; ++i, data += stride) {
    if constexpr (std::is_integral_v<Value>) std::memcpy(&batch.values[i], data, sizeof(Value));
    std::memcpy(&batch.indices[i], data + stride / 2, sizeof(std::int32_t));
  }
}

template <class Value>
void store(const Batch<Value>& batch, ReduceOp op, std::byte* data, Bytes stride) {
  if (carries_index(op)) {
    std::memset(data, 0, batch.count * stride);
    for (int i = 0; i < batch.count; ++i) {
      std::memcpy(data + i * stride + stride / 2, &batch.indices[i], sizeof(std::int32_t));
    }
  }
  if constexpr (std::is_floating_point_v<Value>) {
    FloatFormat::of(batch.type).encode(batch.values.data(), batch.count, data, stride);
  } else {
    for (int i = 0; i < batch.count; ++i) {
      std::memcpy(data + i * stride, &batch.values[i], sizeof(Value));
    }
  }
}

template <class Value, class Function>
void apply(Batch<Value>& lower, const Batch<Value>& upper, Function function) {
  const auto loop = [function, count = lower.count, a = lower.values.data(),
                     b = upper.values.data()] {
    for (int i = 0; i < count; ++i) a[i] = static_cast<Value>(function(a[i], b[i]));
  };
  if constexpr (std::is_floating_point_v<Value>) {
    run_on(best_vector_unit(), loop);
  } else {
    loop();
  }
}

/// `before` orders values from the most wanted.
template <class Value, class Before>
void locate(Batch<Value>& lower, const Batch<Value>& upper, Before before) {
  for (int i = 0; i < lower.count; ++i) {
    if (before(upper.values[i], lower.values[i])) {
      lower.values[i] = upper.values[i];
      lower.indices[i] = upper.indices[i];
    } else if (!before(lower.values[i], upper.values[i])) {
      lower.indices[i] = std::min(lower.indices[i], upper.indices[i]);
    }
  }
}

template <class Value>
void combine(ReduceOp op, NumericRules, Batch<Value>& lower, const Batch<Value>& upper) {
  using Unsigned = std::make_unsigned_t<Value>;
  switch (op) {
    case ReduceOp::Sum:
    case ReduceOp::Avg:
      return apply(lower, upper, [](Unsigned a, Unsigned b) { return a + b; });
    case ReduceOp::Min:
      return apply(lower, upper, [](Value a, Value b) { return std::min(a, b); });
    case ReduceOp::Max:
      return apply(lower, upper, [](Value a, Value b) { return std::max(a, b); });
    case ReduceOp::MinLoc:
      return locate(lower, upper, [](Value a, Value b) { return a < b; });
    case ReduceOp::MaxLoc:
      return locate(lower, upper, [](Value a, Value b) { return a > b; });
    case ReduceOp::And:
      return apply(lower, upper, [](Value a, Value b) { return a & b; });
    case ReduceOp::Or:
      return apply(lower, upper, [](Value a, Value b) { return a | b; });
    case ReduceOp::Xor:
      return apply(lower, upper, [](Value a, Value b) { return a ^ b; });
    case ReduceOp::LogicalAnd:
      return apply(lower, upper, [](Value a, Value b) { return a != 0 && b != 0; });
    case ReduceOp::LogicalOr:
      return apply(lower, upper, [](Value a, Value b) { return a != 0 || b != 0; });
    case ReduceOp::LogicalXor:
      return apply(lower, upper, [](Value a, Value b) { return (a != 0) != (b != 0); });
  }
}

void combine(ReduceOp op, NumericRules rules, Batch<double>& lower, const Batch<double>& upper) {
  const Rounding round = FloatFormat::of(lower.type).rounding(rules);
  if (op == ReduceOp::Sum || op == ReduceOp::Avg) {
    // Double has over twice the precision of the narrower formats, so rounding twice is harmless.
    if (!rules.flush_subnormals) {
      return apply(lower, upper, [round](double a, double b) { return round.result(a + b); });
    }
    return apply(lower, upper, [round](double a, double b) {
      return round.result(round.operand(a) + round.operand(b));
    });
  }
  const double direction = op == ReduceOp::Min || op == ReduceOp::MinLoc ? 1 : -1;
  const auto before = [round, direction](double a, double b) {
    a = round.operand(a) * direction;
    b = round.operand(b) * direction;
    if (std::isnan(b)) return !std::isnan(a);
    return a == b ? std::copysign(1.0, a) < std::copysign(1.0, b) : a < b;
  };
  if (carries_index(op)) {
    locate(lower, upper, before);
  } else {
    apply(lower, upper, [before](double a, double b) { return before(b, a) ? b : a; });
  }
  apply(lower, lower, [round](double best, double) { return round.result(best); });
}

/// Takes a step that has one operand. Of those, integers have only Divide.
template <class Value>
void change(Batch<Value>& batch, const ReductionStep& step, int members) {
  if (step.kind == Kind::Divide)
    apply(batch, batch, [members](Value value, Value) { return value / members; });
}

void change(Batch<double>& batch, const ReductionStep& step, int members) {
  const Rounding from = FloatFormat::of(batch.type).rounding(step.rules);
  if (step.kind == Kind::Scale) {
    const double reciprocal = 1.0 / members;
    const double factor = batch.type == DataType::Fp64
                              ? reciprocal
                              : from.result(FloatFormat::of(DataType::Fp32).nearest(reciprocal));
    apply(batch, batch,
          [=](double value, double) { return from.result(from.operand(value) * factor); });
  } else if (step.type != batch.type) {
    const Rounding to = FloatFormat::of(step.type).rounding(step.rules);
    apply(batch, batch, [=](double value, double) { return to.result(from.operand(value)); });
    batch.type = step.type;
  }
}

/// Moves each value by `ulps` of those that the rules leave. Infinity follows the largest.
void nudge(Batch<double>& batch, NumericRules rules, int ulps) {
  const FloatFormat& format = FloatFormat::of(batch.type);
  const Spacing& spacing = format.spacing();
  const std::int64_t skipped =
      rules.flush_subnormals ? (std::int64_t{1} << spacing.fraction_bits) - 1 : 0;
  const auto steps_to = [&](double magnitude) {
    return std::max<std::int64_t>(
        static_cast<std::int64_t>(spacing.steps_from_zero(magnitude)) - skipped, 0);
  };
  const std::int64_t beyond = steps_to(format.largest()) + 1;
  for (int i = 0; i < batch.count; ++i) {
    double& value = batch.values[i];
    if (std::isnan(value)) continue;
    const std::int64_t from = std::isinf(value) ? beyond : steps_to(value);
    const std::int64_t to = (value < 0 ? -from : from) + ulps;
    double magnitude = format.rounding(rules).overflow;
    if (std::abs(to) < beyond) {
      const auto code = static_cast<std::uint64_t>(to == 0 ? 0 : std::abs(to) + skipped);
      magnitude = batch.type == DataType::Fp64 ? double_of_bits(code) : spacing.magnitude_at(code);
    }
    value = to < 0 ? -magnitude : magnitude;
  }
}

/// With a `lean` of -1 or 1, each step is as far off that way as its tolerance allows.
template <class Value>
void run(const ReductionOrder& order, ReduceOp op, DataType type,
         const std::vector<const std::byte*>& inputs, std::byte* result, int lean = 0) {
  const Bytes size = element_size(type, op);
  std::vector<Batch<Value>> stack;
  for (Bytes done = 0; done < order.bytes; done += kBatch * size) {
    std::size_t depth = 0;
    for (const ReductionStep& step : order.steps) {
      if (step.kind == Kind::Input) {
        if (depth++ == stack.size()) stack.emplace_back();
      }
      Batch<Value>& top = stack[depth - 1];
      if (step.kind == Kind::Input) {
        top.type = type;
        top.count = static_cast<int>(std::min<Bytes>(kBatch, (order.bytes - done) / size));
        load(top, op, inputs[step.member] + order.offset + done, size);
      } else if (step.kind == Kind::Combine) {
        combine(op, step.rules, stack[--depth - 1], top);
      } else {
        change(top, step, static_cast<int>(inputs.size()));
      }
      if constexpr (std::is_floating_point_v<Value>) {
        if (lean * step.tolerance != 0) nudge(stack[depth - 1], step.rules, lean * step.tolerance);
      }
    }
    store(stack[0], op, result + done, size);
  }
}

}  // namespace

void evaluate(const ReductionOrder& order, ReduceOp op, DataType type,
              const std::vector<const std::byte*>& inputs, std::byte* result) {
  if (!check_order(order, op, type, static_cast<int>(inputs.size()))) {
    // No operation touches a lone member's bits, so even a NaN keeps its payload.
    std::copy_n(inputs[0] + order.offset, order.bytes, result);
    return;
  }
  if (type == DataType::Int8) return run<std::int8_t>(order, op, type, inputs, result);
  if (type == DataType::Uint8) return run<std::uint8_t>(order, op, type, inputs, result);
  if (type == DataType::Int16) return run<std::int16_t>(order, op, type, inputs, result);
  if (type == DataType::Uint16) return run<std::uint16_t>(order, op, type, inputs, result);
  if (type == DataType::Int32) return run<std::int32_t>(order, op, type, inputs, result);
  if (type == DataType::Uint32) return run<std::uint32_t>(order, op, type, inputs, result);
  if (type == DataType::Int64) return run<std::int64_t>(order, op, type, inputs, result);
  if (type == DataType::Uint64) return run<std::uint64_t>(order, op, type, inputs, result);
  run<double>(order, op, type, inputs, result);
}

bool has_tolerance(const ReductionOrder& order, ReduceOp op, DataType type) {
  return is_float(type) && (op == ReduceOp::Sum || op == ReduceOp::Avg) &&
         any_of(order.steps, [](const ReductionStep& step) { return step.tolerance > 0; });
}

ToleratedResults::ToleratedResults(const ReductionOrder& order, ReduceOp op, DataType type,
                                   const std::vector<const std::byte*>& inputs)
    : type_(type), lowest_(order.bytes), highest_(order.bytes) {
  // Adding and rounding never reverse the order of two values, so these bound all other outcomes.
  run<double>(order, op, type, inputs, lowest_.data(), -1);
  run<double>(order, op, type, inputs, highest_.data(), 1);
}

void ToleratedResults::adopt(Bytes offset, Bytes bytes, const std::byte* actual,
                             std::byte* expected) const {
  const Bytes size = size_of(type_);
  const auto value_of = [&](const std::byte* element) {
    double value = 0;
    FloatFormat::of(type_).decode(element, size, 1, &value);
    return value;
  };
  for (Bytes at = 0; at < bytes; at += size) {
    if (std::memcmp(actual + at, expected + at, size) == 0) continue;
    const double value = value_of(actual + at);
    const double lowest = value_of(&lowest_[offset + at]);
    const double highest = value_of(&highest_[offset + at]);
    // A bound that is NaN has met an overflow, and bounds nothing.
    const bool is_within = std::isnan(value) ? !std::isfinite(lowest) || !std::isfinite(highest)
                                             : !(value < lowest) && !(value > highest);
    if (is_within) std::memcpy(expected + at, actual + at, size);
  }
}

}  // namespace inflight
