#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace inflight {

/// The counters of one instance, such as "leaf0.port3". Components count in plain integers and
/// name them only here, when asked.
struct CounterSet {
  std::string instance;
  std::vector<std::pair<std::string, std::int64_t>> values;
  std::vector<std::pair<std::string, std::vector<std::int64_t>>> histograms = {};
};

using Counters = std::vector<CounterSet>;

}  // namespace inflight
