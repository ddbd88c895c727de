#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "testbenches/cosim/rtl_catalogue.h"

namespace inflight {

struct TestOutcome {
  std::int64_t transactions = 0;
  std::int64_t cycles = 0;
  std::string failure;  ///< Empty if it passed.
  std::string remark;   ///< A figure worth printing, if any.
};

/// One test on one instance of RTL. All benches are elaborated, and then run side by side until the
/// kernel has nothing left to do, so each must stop its own clock, and catch what its threads
/// throw.
class Bench {
 public:
  virtual ~Bench() = default;
  /// Ask after the run.
  virtual TestOutcome outcome() = 0;
};

struct BenchSetup {
  std::string name;  ///< For its sc_module; no other bench has it.
  const CatalogueEntry& entry;
  RtlInstance& instance;  ///< It has not been used yet.
  std::uint64_t seed;
  Tally& tally;  ///< Of the build, for its cover points on the stimulus.
};

constexpr const char* kResetInFlight = "reset_in_flight";

struct BenchTest {
  std::string stimulus;  ///< As the plan names it.
  std::string variant;   ///< May be empty.
  std::function<std::unique_ptr<Bench>(const BenchSetup&)> make;
};

/// Every stimulus that a block can take, under every kind of handshake.
std::vector<BenchTest> block_tests(const CatalogueEntry& entry);
/// Those that a switch with these pins can take.
std::vector<BenchTest> switch_tests(const CatalogueEntry& entry, const std::vector<RtlPin>& pins);
std::vector<BenchTest> reducer_tests();

}  // namespace inflight
