// What a reducer is given by "inflight verify". ClockedReducer checks the sums of any design. The
// expectations here are the timing that docs/rtl-switch.md claims for ours.

#include <numeric>

#include "testbenches/cosim/bench/devices/device_bench.h"
#include "testbenches/cosim/bench/stimulus.h"
#include "testbenches/cosim/devices/clocked_reducer.h"
#include "testbenches/cosim/devices/device_contract.h"

namespace inflight {
namespace {

using SumPointer = std::shared_ptr<Reducer::Sum>;

/// A reducer out of reset, and when its parts started and its sums ended.
class ReducerRun {
 public:
  struct Start {
    int port;
    std::int64_t cycle;
  };

  ReducerRun(DeviceTest& test, int alus, NumericRules rules = {})
      : test_(test), reducer_(test.pins, test.entry, {alus, rules}) {}

  ClockedReducer& reducer() { return reducer_; }

  SumPointer open(Reducer::Sum sum) {
    ++unfinished_;
    sum.on_result = [this](const Reducer::Data&) {
      --unfinished_;
      ++test_.outcome.transactions;
      ends.push_back(reducer_.unclocked());
    };
    return std::make_shared<Reducer::Sum>(std::move(sum));
  }

  SumPointer open(std::vector<int> ports, Bytes bytes) {
    return open({ReduceOp::Sum,
                 DataType::Int32,
                 DataType::Int32,
                 DataType::Int32,
                 bytes,
                 std::move(ports),
                 {}});
  }

  void add(const SumPointer& sum, int port, std::int64_t cycle) {
    const DataType type = test_.random.below(2) == 0 ? sum->type : sum->accumulator;
    Reducer::Data operand(sum->bytes / size_of(sum->accumulator) * size_of(type));
    for (std::byte& each : operand) each = static_cast<std::byte>(test_.random.next());
    reducer_.add({sum,
                  port,
                  type,
                  std::move(operand),
                  {},
                  {},
                  [this, port] {
                    starts.push_back({port, reducer_.unclocked() - 1});
                  },
                  {}},
                 cycle);
  }

  void add_all(const SumPointer& sum, std::int64_t cycle = 0) {
    for (const int port : sum->ports) add(sum, port, cycle);
  }

  void clock_until(std::int64_t until) {
    for (std::int64_t cycle; (cycle = reducer_.next_cycle()) < until; ++test_.outcome.cycles)
      reducer_.clock(cycle);
  }

  void finish() {
    clock_until(kNever);
    if (unfinished_ > 0) throw RtlFault("it is idle, and results are missing");
  }

  std::vector<Start> starts;
  std::vector<std::int64_t> ends;

 private:
  DeviceTest& test_;
  ClockedReducer reducer_;
  int unfinished_ = 0;
};

std::vector<int> all_ports(const DeviceTest& test) {
  std::vector<int> ports(test.parameter("Ports"));
  std::iota(ports.begin(), ports.end(), 0);
  return ports;
}

void expect_cycles(const DeviceTest& test, const std::string& what, std::int64_t cycles,
                   std::int64_t due) {
  if (test.is_ours())
    expect_within(what, static_cast<double>(cycles), static_cast<double>(due),
                  static_cast<double>(due));
}

/// All children of one slot at once, in every length at which something changes.
void one_slot(DeviceTest& test) {
  const Bytes width = test.parameter("Bytes");
  const std::int64_t stages = optional_parameter(test.entry, "Stages").value_or(8);
  for (const std::int64_t beats :
       {Bytes{1}, Bytes{2}, stages, stages + 1, stages + 2, Reducer::kSumBytes / width}) {
    if (beats * width > Reducer::kSumBytes) continue;
    ReducerRun run(test, test.parameter("Alus"));
    run.add_all(run.open(all_ports(test), beats * width));
    run.finish();
    const std::int64_t turn = std::max(beats, stages + 1) + 1;
    expect_cycles(test, "the time of a slot in cycles", run.ends.at(0),
                  (test.parameter("Ports") - 1) * turn + beats + stages + 2);
  }
}

/// With nothing in their way, the ALUs in use all work, and the ports take turns at them.
void throughput(DeviceTest& test) {
  constexpr int kRounds = 8;
  const int ports = test.parameter("Ports");
  const std::int64_t beats = Reducer::kSumBytes / test.parameter("Bytes");
  for (const int alus : {1, std::min(test.parameter("Alus"), ports)}) {
    ReducerRun run(test, alus);
    for (int each = 0; each < kRounds * ports; ++each)
      run.add_all(run.open({each % ports}, Reducer::kSumBytes));
    run.finish();
    for (std::size_t index = alus; index < run.starts.size(); ++index) {
      expect_cycles(test, "the cycles between two starts on one ALU",
                    run.starts[index].cycle - run.starts[index - alus].cycle, beats + 1);
      // With several ALUs, a port may find its bank taken.
      if (alus == 1)
        expect_cycles(test, "the next port", run.starts[index].port,
                      (run.starts[index - 1].port + 1) % ports);
    }
  }
}

Reducer::Sum random_sum(DeviceTest& test) {
  RandomStream& random = test.random;
  const bool has_fp64 = optional_parameter(test.entry, "Fp64").value_or(1) == 1;
  const auto any_type = static_cast<DataType>(random.below(static_cast<int>(DataType::Uint64) + 1));
  const DataType type = any_type == DataType::Fp64 && !has_fp64 ? DataType::Bf16 : any_type;
  constexpr std::array kOps{ReduceOp::Sum, ReduceOp::Min, ReduceOp::Max, ReduceOp::Xor,
                            ReduceOp::LogicalOr};
  const ReduceOp op = kOps[random.below(is_float(type) ? 3 : kOps.size())];
  const DataType accumulator =
      is_float(type) && size_of(type) < 4 && random.below(3) > 0 ? DataType::Fp32 : type;
  const Bytes most = pick(
      std::array<Bytes, 3>{test.parameter("Bytes"), Reducer::kSumBytes / 4, Reducer::kSumBytes},
      random);
  const Bytes size = size_of(accumulator);
  std::vector<int> ports = all_ports(test);
  random.shuffle(ports);
  ports.resize(1 +
               random.below(static_cast<std::uint32_t>(std::min<std::size_t>(ports.size(), 8))));
  return {op,
          type,
          accumulator,
          random.below(2) == 0 ? type : accumulator,
          size * random.below(static_cast<std::uint32_t>(most / size + 1)),
          ports,
          {}};
}

std::vector<std::int64_t> play_random(DeviceTest& test, int sums, std::int64_t until) {
  RandomStream& random = test.random;
  ReducerRun run(test, 1 + static_cast<int>(random.below(test.parameter("Alus") + 1)),
                 {random.below(2) == 0, random.below(2) == 0});
  run.reducer().pause_when(
      [&, rarity = 2 + random.below(20)] { return random.below(rarity) == 0; });
  for (int each = 0; each < sums; ++each) {
    const SumPointer sum = run.open(random_sum(test));
    for (const int port : sum->ports) run.add(sum, port, each < 4 ? 0 : random.below(20 * each));
  }
  until == kNever ? run.finish() : run.clock_until(until);
  return run.ends;
}

void random_sums(DeviceTest& test) {
  for (int run = 0; run < 4; ++run) play_random(test, 40, kNever);
}

void cut_sums_short(DeviceTest& test) {
  expect_reset_forgets(test, [&](std::int64_t until) { return play_random(test, 12, until); });
}

/// One child is late for as many slots as there are, so that each must keep its own sum.
void late_child(DeviceTest& test) {
  const int slots = test.parameter("Slots");
  ReducerRun run(test, test.parameter("Alus"));
  std::vector<SumPointer> sums;
  for (int slot = 0; slot < slots + 4; ++slot) {
    sums.push_back(run.open({0, 1}, slots > 64 ? 8 : Reducer::kSumBytes));
    run.add(sums.back(), 0, 0);
  }
  run.clock_until(kNever);
  for (const SumPointer& sum : sums) run.add(sum, 1, 0);
  run.finish();
}

void duplicates(DeviceTest& test) {
  ReducerRun run(test, test.parameter("Alus"));
  for (int each = 0; each < 12; ++each) {
    const SumPointer sum =
        run.open({each % 2, 1 - each % 2}, Bytes{test.parameter("Bytes")} * (1 + each % 2));
    run.add(sum, each % 2, 0);
    run.add(sum, each % 2, 0);
    run.clock_until(kNever);
    run.add(sum, 1 - each % 2, 0);
  }
  run.finish();
}

}  // namespace

std::vector<BenchTest> reducer_tests() {
  return {device_test("one_slot", "", one_slot),
          device_test("throughput", "", throughput),
          device_test("late_child", "", late_child),
          device_test("duplicates", "", duplicates),
          device_test("random", "", random_sums),
          device_test("random", kResetInFlight, cut_sums_short)};
}

}  // namespace inflight
