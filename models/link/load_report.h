#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "models/link/ethernet.h"

/// The payload of a load report: for each of the sender's ports in turn, how long its queues would
/// take to drain, in two bytes. No vendor has published its format, so this one is assumed.
namespace inflight::load_report {

constexpr Time kUnit = 64 * kNanosecond;
constexpr Time kDown = 0xffff;

/// A `load` of kNever is a port that is down.
inline void append(std::vector<std::byte>& loads, Time load) {
  const Time code = load == kNever ? kDown : std::min(divide_up(load, kUnit), kDown - 1);
  loads.push_back(static_cast<std::byte>(code >> 8));
  loads.push_back(static_cast<std::byte>(code));
}

/// A port of which nothing has been heard counts as idle.
inline Time read(const std::vector<std::byte>& loads, std::size_t port) {
  if (2 * port + 1 >= loads.size()) return 0;
  const Time code =
      std::to_integer<Time>(loads[2 * port]) << 8 | std::to_integer<Time>(loads[2 * port + 1]);
  return code == kDown ? kNever : code * kUnit;
}

/// It has only the link layer's own headers.
inline Bytes wire_size(const std::vector<std::byte>& loads, bool is_ethernet) {
  const auto payload = static_cast<Bytes>(loads.size() + 3) / 4 * 4;
  return is_ethernet ? std::max(kMacHeaderBytes + payload + kFcsBytes + kGapBytes, kPauseFrameBytes)
                     : kLrhBytes + payload + kVcrcBytes;
}

}  // namespace inflight::load_report
