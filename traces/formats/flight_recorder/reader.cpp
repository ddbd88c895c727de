#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/formats/flight_recorder/pickle.h"
#include "traces/formats/pytorch/rank_reader.h"
#include "traces/formats/pytorch/untimed_program.h"
#include "traces/formats/trace_format.h"
#include "traces/io/json.h"

namespace inflight::flight_recorder {
namespace {

namespace json = boost::json;
using namespace pytorch;

constexpr std::int64_t kDayInMicroseconds = 86'400'000'000;
constexpr std::int64_t kMaxNumber = std::int64_t{1} << 48;

/// An entry that closes a batch, whose calls have entries of their own.
bool closes_batch(std::string_view title) {
  title.remove_prefix(title.find(':') + 1);
  return title == "coalesced" || title == "ALLGATHER_coalesced" ||
         title == "REDUCE_SCATTER_coalesced";
}

/// The tensors that go in or come out.
struct Tensors {
  Tensors(const json::value& entry, const std::string& side)
      : shapes(member(entry, side + "_sizes")), types(member(entry, side + "_dtypes")) {}

  std::size_t size() const { return items_of(shapes).size(); }
  std::int64_t elements(std::size_t index) const {
    return index < size() ? count_elements(item_at(shapes, index)) : 0;
  }
  std::string_view type(std::size_t index) const { return text_of(item_at(types, index)); }

  const json::value& shapes;
  const json::value& types;
};

void read_sizes(const json::value& entry, CallRecord& record) {
  const Tensors in(entry, "input");
  const Tensors out(entry, "output");
  if (record.name == "gather" || record.name == "scatter") {
    // Only the root has both a share and the whole. Which side is which depends on the backend.
    record.elements = share_of(in.elements(0), out.elements(0));
    record.type = in.elements(0) > 0 || out.size() == 0 ? in.type(0) : out.type(0);
    record.is_root = in.elements(0) > 0 && out.elements(0) > 0;
    return;
  }
  const Tensors& tensors = record.name == "recv" && in.size() == 0 ? out : in;
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    record.add_tensor(tensors.type(index), tensors.elements(index));
  }
  if (!starts_with(record.name, "alltoall")) return;
  if (in.size() == 1 && out.size() == 1) record.out_elements = out.elements(0);
  if (in.size() < 2) return;
  record.splits.emplace();
  for (std::size_t index = 0; index < in.size(); ++index) {
    record.splits->push_back(in.elements(index));
  }
}

class Collector final : public JsonVisitor {
 public:
  Collector(RankTrace& rank, AssumptionLog& assumptions) : rank_(rank), assumptions_(assumptions) {}

  Delivery on_key(std::string_view key) override {
    in_entries_ = key == "entries";
    return in_entries_          ? Delivery::ByElement
           : key == "pg_config" ? Delivery::Whole
                                : Delivery::Skip;
  }

  void on_value(const json::value& value) override {
    if (in_entries_) {
      read_entry(value);
    } else if (value.is_object()) {
      for (const auto& config : value.get_object()) {
        // Gloo lists whichever group was made last, without its name.
        if (config.key().empty()) continue;
        ConfiguredGroup& group = groups.emplace_back();
        group.name = config.key();
        group.ranks = read_ranks(member(config.value(), "ranks"));
        if (text_of(member(config.value(), "desc")) == "default_pg") {
          rank_.world_size = static_cast<int>(group.ranks.size());
        }
      }
    }
  }

  std::vector<HostAction> actions;
  std::vector<ConfiguredGroup> groups;
  std::set<std::string> subgroups;
  std::set<std::string> misnumbered_groups;
  bool uses_gloo = false;
  bool uses_nccl = false;
  std::int64_t unrecorded_collectives = 0;
  std::int64_t empty_batches = 0;  ///< Those whose calls have no entries of their own.

 private:
  void read_entry(const json::value& entry) {
    const std::string_view title = text_of(member(entry, "profiling_name"));
    if (title.empty())
      throw InputError("an entry has no 'profiling_name'; dump the recorder again");
    const bool is_first = std::exchange(is_first_, false);
    if (is_first && integer_of(member(entry, "record_id")) > 0) {
      rank_.cut_at_start = true;
      assumptions_.note("a rank's recorder had overwritten its oldest calls");
    }
    const json::value& group = member(entry, "process_group");
    audit_numbers(entry, label_of(item_at(group, 0)));
    const bool is_completed = text_of(member(entry, "state")) == "completed";
    if (closes_batch(title)) {
      const bool has_calls = open_ < actions.size() &&
                             (was_message_ || actions.back().record.sequence ==
                                                  integer_of(member(entry, "collective_seq_id")));
      if (has_calls) return close_batch(is_completed);
      empty_batches += is_first ? 0 : 1;
      return;
    }
    (starts_with(title, "gloo:") ? uses_gloo : uses_nccl) = true;

    HostAction& action = actions.emplace_back();
    CallRecord& record = action.record = read_title(title);
    if (record.name.empty())
      throw InputError("an entry's 'profiling_name' names no call; dump the recorder again");
    record.group.name = label_of(item_at(group, 0));
    record.group_id = integer_of(member(entry, "pg_id"));
    if (!record.group.name.empty() && text_of(item_at(group, 1)) != "default_pg") {
      subgroups.insert(record.group.name);
    }
    read_sizes(entry, record);
    const bool is_message = record.name == "send" || record.name == "recv";
    record.sequence = integer_of(member(entry, is_message ? "p2p_seq_id" : "collective_seq_id"));
    if (open_ + 1 < actions.size()) {
      const CallRecord& before = actions[actions.size() - 2].record;
      const bool is_same_launch = was_message_ == is_message &&
                                  before.sequence == record.sequence &&
                                  before.group.name == record.group.name;
      if (!is_same_launch) open_ = actions.size() - 1;
      action.joins_previous = is_same_launch && is_message && record.sequence;
    }
    was_message_ = is_message;
    action.is_unfinished = !is_completed && truth_of(member(entry, "retired")) == false;
    const auto microseconds = thousandths_of(member(entry, "duration_ms"));
    if (microseconds >= 0 && microseconds <= kDayInMicroseconds) {
      action.duration = microseconds.value_or(0) * kMicrosecond;
    }
  }

  /// Only the closing entry's state is ever brought up to date.
  void close_batch(bool is_completed) {
    for (; open_ < actions.size(); ++open_) actions[open_].is_unfinished = !is_completed;
  }

  /// A collective that is captured into a CUDA graph takes its numbers, and gets no entry.
  void audit_numbers(const json::value& entry, const std::string& group) {
    const auto number = [&](std::string_view key) {
      return std::clamp<std::int64_t>(integer_of(member(entry, key)).value_or(0), 0, kMaxNumber);
    };
    const Numbers now{number("record_id"), number("collective_seq_id"), number("op_id"),
                      number("p2p_seq_id")};
    const Numbers before = std::exchange(latest_.try_emplace(group, now).first->second, now);
    // PyTorch once counted a batch of messages as a collective, and ranks make different batches.
    if (truth_of(member(entry, "is_p2p")) == true && now.message == before.message &&
        now.collective > before.collective)
      misnumbered_groups.insert(group);
    const std::int64_t made =
        std::min(now.collective - before.collective, now.operation - before.operation);
    const std::int64_t recorded = now.record - before.record;
    if (recorded > 0 && made > recorded)
      unrecorded_collectives = std::min(unrecorded_collectives + made - recorded, kMaxNumber);
  }

  struct Numbers {
    std::int64_t record = 0;
    std::int64_t collective = 0;
    std::int64_t operation = 0;
    std::int64_t message = 0;
  };

  RankTrace& rank_;
  AssumptionLog& assumptions_;
  bool in_entries_ = false;
  bool is_first_ = true;
  bool was_message_ = false;
  std::size_t open_ = 0;  ///< The first action of the launch that no entry has closed yet.
  std::map<std::string, Numbers> latest_;  ///< By group.
};

class Reader final : public RankReader {
 public:
  using RankReader::RankReader;

  void read(InputFile& file) override {
    // A pickle may lie beside its conversion to JSON, which sorts after it.
    if (conversions_.count(file.path()) > 0) return;
    RankTrace& rank = add_untimed_rank(file);
    // Each rank is dumped wherever it has come to.
    rank.cut_at_end = true;
    rank.is_ring_buffer = true;
    Collector collector(rank, assumptions_);
    if (starts_like_pickle(file.chunk())) {
      stream_pickle(file, "frames", collector);
      conversions_.insert(file.path() + ".json");
    } else {
      stream_json(file, collector);
    }
    CallMaker maker(rank, collector.groups, given_groups_,
                    "dump the recorder of PyTorch 2.4 or later", assumptions_);
    build_untimed_program(collector.actions, maker, rank, assumptions_);
    for (const RecordedGroup& group : rank.groups) {
      if (!group.ranks.empty() || collector.subgroups.count(group.name) == 0) continue;
      rank.refuse_replay(fmt::format(
          "it does not list the ranks of group '{}'; give them with --groups", group.name));
    }
    for (Call& call : rank.calls) {
      if (collector.misnumbered_groups.count(rank.groups[call.group].name) > 0)
        call.sequence.reset();
    }
    report_gaps(collector, rank);
  }

  Reading finish() override {
    explain_no_calls(
        "the dump has no entries; set TORCH_FR_BUFFER_SIZE, and turn CUDA graphs off, whose calls "
        "are not recorded");
    return RankReader::finish();
  }

 private:
  void report_gaps(const Collector& collector, RankTrace& rank) {
    // Nothing tells how often the graph was replayed.
    if (collector.unrecorded_collectives > 0) {
      report_missing_calls(
          fmt::format("collective_seq_id skips {} that the dump lacks, as when a CUDA graph "
                      "captured them, and a graph's replays are not recorded either",
                      counted(collector.unrecorded_collectives, "collective")),
          true, options_, rank, assumptions_);
    } else if (collector.uses_nccl) {
      assumptions_.note(kUnseenGraphNote);
    }
    if (collector.empty_batches > 0) {
      report_missing_calls(
          "it coalesces calls in a version of PyTorch that does not record their sizes",
          is_material(collector.empty_batches, static_cast<std::int64_t>(rank.calls.size())),
          options_, rank, assumptions_);
    }
    if (collector.uses_gloo) {
      assumptions_.note("a dump lacks any sends and receives over gloo, which records none");
      return;
    }
    assumptions_.note("a call that had not ended at the dump is read like the others",
                      count_if(rank.calls, [](const Call& call) { return call.is_unfinished; }));
  }

  std::set<std::string> conversions_;
};

bool recognizes(std::string_view head) {
  if (starts_like_pickle(head)) return contains(head, "pg_config") || contains(head, "entries");
  // The profiler has a pg_config too.
  return trim(head).substr(0, 1) == "{" && !has_key(head, "traceEvents") &&
         !has_key(head, "distributedInfo") &&
         (has_key(head, "profiling_name") ||
          ((has_key(head, "pg_config") || has_key(head, "entries")) && has_key(head, "version")));
}

}  // namespace

TraceFormat format() {
  return {"flight_recorder", recognizes, new_reader<Reader>, TraceFormat::kGroups};
}

}  // namespace inflight::flight_recorder
