#pragma once

#include <optional>
#include <string>
#include <vector>

#include "traces/formats/chakra/nodes.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight::chakra {

/// The parts of PREFIX.RANK.et.
struct FileName {
  std::string prefix;  ///< With its folder. The whole path if it is named otherwise.
  int rank = kNone;
};

FileName parse_file_name(const std::string& path);

/// The files that could hold the groups of the trace of that prefix.
std::vector<std::string> group_files_beside(const std::string& prefix);

/// Finds a collective's group: in --groups, in the file's own metadata, or in a file beside it.
class GroupFinder {
 public:
  GroupFinder(const TraceOptions& options, AssumptionLog& assumptions);

  struct Found {
    RecordedGroup group;    ///< An empty list of ranks means all ranks.
    std::string obstacle;   ///< Why the group is not known, if it is not.
    std::string_view note;  ///< An assumption to count for each call.
  };
  /// Throws InputError.
  Found find(const NodeFile& file, const Communication& call, CollectiveKind kind);

  /// How many ranks the group file that was used covers, or zero.
  int ranks_covered() const;
  /// Throws InputError if --groups was given but never used.
  void require_use() const;

 private:
  Found find_named(const NodeFile& file, const std::string& name);
  Found find_unnamed(const NodeFile& file, const Communication& call, CollectiveKind kind);
  void look_beside(const NodeFile& file);

  const TraceOptions& options_;
  AssumptionLog& assumptions_;
  std::optional<GroupTable> table_;      ///< Empty until it has been looked for.
  std::vector<std::string> candidates_;  ///< Files beside the trace, if there are several.
  bool is_used_ = false;
};

}  // namespace inflight::chakra
