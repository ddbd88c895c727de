#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "traces/trace.h"

namespace inflight {

/// Counts assumptions, in the order in which they were first made.
class AssumptionLog {
 public:
  void note(std::string_view text, std::int64_t count = 1) {
    if (count == 0) return;
    for (Assumption& known : entries_) {
      if (known.text == text) {
        known.count += count;
        return;
      }
    }
    entries_.push_back({std::string(text), count});
  }

  const std::vector<Assumption>& entries() const { return entries_; }

 private:
  std::vector<Assumption> entries_;
};

}  // namespace inflight
