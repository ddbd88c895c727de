#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/units.h"

/// The columns, and what stands in their cells. The readers throw InputError without a place.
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

using Row = std::array<std::string, kColumns>;

/// How one file writes its sizes and times.
struct Notation {
  /// Files with semicolons come from locales that write 1234 as 1.234.
  bool point_may_group = false;
  std::array<std::string, kColumns> units;  ///< Of bare numbers, from a heading like "time (ms)".

  Time time(const Row& row, Column column) const;
  Bytes size(std::string_view text, Column column) const;
  std::vector<Bytes> parts(std::string_view text) const;
};

/// In lower case, without spaces, hyphens and underscores: "All-Reduce" is "allreduce".
std::string keyword(std::string_view text);

/// Whether the cell stands for all ranks.
bool means_all(std::string_view cell);

/// "0 2 4..7 8..56/8", in the order written.
std::vector<int> read_ranks(std::string_view text, int world_size);
std::string write_ranks(const std::vector<int>& ranks);

/// "3", or relative to `rank` and round the job: "next", "previous", "rank+4".
int read_peer(std::string_view text, int rank, int world_size);

}  // namespace inflight::table
