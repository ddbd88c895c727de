#pragma once

#include <string>

#include "tests/support/program.h"

namespace inflight::testing {

/// The flags for all that the advice of a finding sets.
inline std::string advised_flags(const Result& result, const std::string& finding = "/bottleneck") {
  std::string flags;
  for (const auto& setting : result.at(finding + "/advice/set").as_object())
    flags += set(std::string(setting.key()) + "=" + setting.value().as_string().c_str());
  return flags;
}

}  // namespace inflight::testing
