#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/formats/group_file.h"
#include "traces/formats/trace_format.h"
#include "traces/trace_options.h"

namespace inflight::pytorch {

/// What the readers of PyTorch's formats share: a file is a rank, and the user may give groups.
class RankReader : public TraceReader {
 public:
  RankReader(const TraceOptions& options, AssumptionLog& assumptions);

  /// Numbers and sorts the ranks, and settles what needs their numbers.
  Reading finish() override;

 protected:
  /// Begins the rank of a file that has no times. Its number is not known yet.
  RankTrace& add_untimed_rank(const InputFile& file);
  /// If no rank has made a call, gives this as the reason.
  void explain_no_calls(std::string_view cause_and_remedy);

  GroupTable given_groups_;

 private:
  /// Returns whether one of the user's groups was of use.
  bool give_ranks(const RankTrace& rank, RecordedGroup& group) const;
};

/// Whether the start of a JSON file has this key, at any depth.
bool has_key(std::string_view head, std::string_view key);

/// A ProfilerStep#n. Its ends are times, or the ids of nodes.
struct Step {
  std::int64_t number = 0;
  std::int64_t start = 0;
  std::int64_t end = 0;
};

/// The n of "ProfilerStep#n".
std::optional<std::int64_t> step_number(std::string_view name);

/// Where the wanted steps lie: up to the start of the next, if there is one. None if all are
/// wanted. Sets `numbers` to those read. Throws InputError if the file lacks one.
std::optional<Range> choose_steps(std::vector<Step> steps, const std::optional<Range>& wanted,
                                  const std::string& file, std::vector<std::int64_t>& numbers);

}  // namespace inflight::pytorch
