#pragma once

#include <cstdint>
#include <optional>

#include "testbenches/analysis/explore/json_reading.h"

namespace inflight::explore {

struct TraceWindow {
  std::int64_t first_call;
  std::int64_t last_call;
  std::int64_t of_calls;
};

/// From the result of replaying a whole trace: a run of about a tenth of its calls, whose transfer
/// time is spread over kinds and sizes most as the whole's is. None if the trace is short, or is a
/// part already.
std::optional<TraceWindow> representative_window(const json::object& result);

}  // namespace inflight::explore
