// Sums of one packet's payload into an accumulator. The rate is of the operand's bytes.

#include <benchmark/benchmark.h>

#include <vector>

#include "models/base/random.h"
#include "models/numeric/reduce.h"

namespace inflight {
namespace {

void sum(benchmark::State& state, DataType type, VectorUnit unit) {
  constexpr Bytes kPayload = 4096;
  const std::int64_t count = kPayload / size_of(type);
  RandomStream random(1, "operands");
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.below(2001)) / 1000 - 1;
  std::vector<std::byte> operand(kPayload);
  convert(DataType::Fp32, type, {}, reinterpret_cast<const std::byte*>(values.data()),
          operand.data(), count);
  std::vector<std::byte> accumulator = operand;
  while (state.KeepRunning()) {
    reduce_into(ReduceOp::Sum, type, {}, accumulator.data(), operand.data(), count, unit);
    benchmark::ClobberMemory();
  }
  state.counters["bytes"] = {kPayload, benchmark::Counter::kIsIterationInvariantRate};
}

BENCHMARK_CAPTURE(sum, fp32, DataType::Fp32, best_vector_unit());
BENCHMARK_CAPTURE(sum, bf16, DataType::Bf16, best_vector_unit());
BENCHMARK_CAPTURE(sum, fp16, DataType::Fp16, best_vector_unit());
BENCHMARK_CAPTURE(sum, fp8, DataType::Fp8E4m3, best_vector_unit());
BENCHMARK_CAPTURE(sum, fp32_baseline, DataType::Fp32, VectorUnit::Baseline);
BENCHMARK_CAPTURE(sum, bf16_baseline, DataType::Bf16, VectorUnit::Baseline);
BENCHMARK_CAPTURE(sum, fp16_baseline, DataType::Fp16, VectorUnit::Baseline);
BENCHMARK_CAPTURE(sum, fp8_baseline, DataType::Fp8E4m3, VectorUnit::Baseline);

}  // namespace
}  // namespace inflight
