#pragma once

#include <memory>
#include <string>

#include "traces/formats/group_file.h"
#include "traces/formats/trace_format.h"

namespace inflight::pytorch {

/// What the readers of PyTorch's formats share: a file is a rank, and the user may give groups.
class RankReader : public TraceReader {
 public:
  RankReader(const TraceOptions& options, AssumptionLog& assumptions);

  /// Numbers and sorts the ranks, and settles what needs their numbers.
  Reading finish() override;

 protected:
  /// If no rank has made a call, gives this as the reason.
  void explain_no_calls(std::string_view cause_and_remedy);

  const TraceOptions& options_;
  AssumptionLog& assumptions_;
  GroupTable given_groups_;
  Reading reading_;

 private:
  /// Returns whether one of the user's groups was of use.
  bool give_ranks(const RankTrace& rank, RecordedGroup& group) const;
};

/// Whether the start of a JSON file has this key, at any depth.
bool has_key(std::string_view head, std::string_view key);

}  // namespace inflight::pytorch
