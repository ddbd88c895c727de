#include "traces/formats/chakra/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "traces/formats/chakra/rank_builder.h"

namespace inflight::chakra {
namespace {

class Reader final : public TraceReader {
 public:
  Reader(const TraceOptions& options, AssumptionLog& assumptions)
      : options_(options), assumptions_(assumptions), groups_(options, assumptions) {
    if (!(options.size_scale.value_or(1) > 0) || options.time_unit.value_or(1) <= 0) {
      throw InputError("--size-scale and --time-unit must be above zero");
    }
  }

  void read(InputFile& input) override {
    const NodeFile file = read_nodes(input);
    if (file.is_ours && (options_.size_scale || options_.time_unit || options_.type)) {
      throw InputError(
          fmt::format("{}: was written by inflight, with exact sizes, times and types; leave out "
                      "--size-scale, --time-unit and --dtype",
                      file.path));
    }
    for (const Assumption& earlier : file.assumptions)
      assumptions_.note(earlier.text, earlier.count);
    const BuiltRank& rank = ranks_.emplace_back(build_rank(file, options_, groups_, assumptions_));
    has_durations_ |= file.is_ours || rank.has_durations;
    lacks_durations_ |= !file.has_times || rank.lacks_durations;
  }

  Reading finish() override {
    groups_.require_use();
    int world_size = std::max(groups_.ranks_covered(), static_cast<int>(ranks_.size()));
    for (const BuiltRank& rank : ranks_) {
      world_size = std::max({world_size, rank.trace.world_size, rank.trace.summary.rank + 1});
    }
    if (ranks_.size() > 1) require_no_further_rank(world_size);
    if (groups_.ranks_covered() > 0 && ranks_.front().trace.world_size == 0) {
      assumptions_.note("the world size is not recorded, and is the smallest that fits the groups");
      ranks_.front().trace.world_size = world_size;
    }
    Reading reading;
    reading.has_times = has_durations_ && !lacks_durations_;
    for (BuiltRank& rank : ranks_) {
      spread_exchanges(rank, world_size);
      reading.ranks.push_back(std::move(rank.trace));
    }
    return reading;
  }

 private:
  /// A last file that is too damaged to be recognized would otherwise make the job smaller.
  void require_no_further_rank(int world_size) const {
    const std::string prefix = parse_file_name(ranks_.front().trace.summary.file).prefix;
    for (const char* ending : {"", ".gz", ".zst"}) {
      const std::string next = fmt::format("{}.{}.et{}", prefix, world_size, ending);
      if (std::error_code error; std::filesystem::exists(next, error)) {
        throw InputError(next + ": is empty or no Chakra trace; copy it again, or remove it");
      }
    }
  }

  void spread_exchanges(BuiltRank& built, int world_size) {
    RankTrace& rank = built.trace;
    if (built.exchanges.empty()) return;
    if (options_.mirror || static_cast<int>(ranks_.size()) < world_size) {
      rank.obstacle = kMirroredExchangeObstacle;
      return;
    }
    if (rank.summary.rank == kNone) {
      rank.obstacle = "a gather or scatter needs its rank; name the files PREFIX.RANK.et";
      return;
    }
    for (const auto& [index, exchange] : built.exchanges) {
      Call& call = rank.calls[index];
      const std::vector<int>& ranks = rank.groups[call.group].ranks;
      const int members = ranks.empty() ? world_size : static_cast<int>(ranks.size());
      const int own = ranks.empty() ? rank.summary.rank : member_index(ranks, rank.summary.rank);
      const Bytes element = size_of(call.type);
      const Bytes part = exchange == RootedExchange::Gather
                             ? call.bytes
                             : divide_up(call.bytes / element, members) * element;
      spread(call, exchange, part, members, own, 0);
      assumptions_.note(kRootedExchangeNote);
    }
  }

  const TraceOptions& options_;
  AssumptionLog& assumptions_;
  GroupFinder groups_;
  std::vector<BuiltRank> ranks_;
  bool has_durations_ = false;
  bool lacks_durations_ = false;
};

}  // namespace

TraceFormat format() {
  return {
      "chakra", starts_like_chakra, new_reader<Reader>,
      TraceFormat::kGroups | TraceFormat::kType | TraceFormat::kSizeScale | TraceFormat::kTimeUnit};
}

}  // namespace inflight::chakra
