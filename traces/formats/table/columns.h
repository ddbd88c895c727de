#pragma once

#include <array>
#include <string>
#include <string_view>

namespace inflight::table {

constexpr int kVersion = 1;

enum Column : unsigned {
  kRanks,
  kOperation,
  kTime,
  kSize,
  kType,
  kGroup,
  kPeer,
  kStream,
  kName,
  kAfter,
  kRoot,
  kReduction,
  kParts,
  kCaptured,
  kMode,
  kOrder,
  kEngine,
  kNeeded,
  kLabel,
  kNote,
  kColumns,
};

constexpr std::array<std::string_view, kColumns> kColumnNames{
    "ranks",  "operation", "time",   "size",   "type",      "group", "peer",
    "stream", "name",      "after",  "root",   "reduction", "parts", "captured",
    "mode",   "order",     "engine", "needed", "label",     "note"};

/// By Message::Mode.
constexpr std::array<std::string_view, 3> kModeNames{"library", "eager", "rendezvous"};

using Row = std::array<std::string, kColumns>;

}  // namespace inflight::table
