#include "traces/flight_recorder/reader.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "models/base/text.h"
#include "traces/json_stream.h"
#include "traces/pytorch/rank_reader.h"
#include "traces/pytorch/untimed_program.h"

namespace inflight::flight_recorder {
namespace {

namespace json = boost::json;
using namespace pytorch;

constexpr std::int64_t kDayInMicroseconds = 86'400'000'000;

bool is_pickle(std::string_view head) {
  return head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5 &&
         (head.find("pg_config") != std::string_view::npos ||
          head.find("profiling_name") != std::string_view::npos);
}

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
  if (record.name != "alltoall" || in.size() < 2) return;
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
  bool uses_gloo = false;

 private:
  void read_entry(const json::value& entry) {
    const std::string_view title = text_of(member(entry, "profiling_name"));
    if (title.empty())
      throw InputError("an entry has no 'profiling_name'; dump the recorder again");
    if (std::exchange(is_first_, false) && integer_of(member(entry, "record_id")) > 0) {
      rank_.cut_at_start = true;
      assumptions_.note("a rank's recorder had overwritten its oldest calls");
    }
    if (closes_batch(title)) return;
    uses_gloo |= starts_with(title, "gloo:");

    HostAction& action = actions.emplace_back();
    CallRecord& record = action.record = read_title(title);
    if (record.name.empty())
      throw InputError("an entry's 'profiling_name' names no call; dump the recorder again");
    const json::value& group = member(entry, "process_group");
    record.group.name = label_of(item_at(group, 0));
    record.group_id = integer_of(member(entry, "pg_id"));
    if (!record.group.name.empty() && text_of(item_at(group, 1)) != "default_pg") {
      subgroups.insert(record.group.name);
    }
    read_sizes(entry, record);
    if (record.name != "send" && record.name != "recv") {
      record.sequence = integer_of(member(entry, "collective_seq_id"));
    }
    const auto microseconds = thousandths_of(member(entry, "duration_ms"));
    if (microseconds >= 0 && microseconds <= kDayInMicroseconds) {
      action.duration = microseconds.value_or(0) * kMicrosecond;
    }
    // The state of a call in a batch, or of one of gloo's, is never brought up to date.
    if (record.sequence && title.find("_oop") == std::string_view::npos &&
        truth_of(member(entry, "retired")) == false &&
        text_of(member(entry, "state")) != "completed") {
      assumptions_.note("a collective that had not ended at the dump is read like the others");
    }
  }

  RankTrace& rank_;
  AssumptionLog& assumptions_;
  bool in_entries_ = false;
  bool is_first_ = true;
};

class Reader final : public RankReader {
 public:
  using RankReader::RankReader;

  void read(InputFile& file) override {
    if (is_pickle(file.chunk())) {
      throw ForeignFile(
          fmt::format("{0}: is a flight-recorder dump as a Python pickle. Loading a pickle runs "
                      "code, so if you "
                      "trust it, convert each with: python3 -c 'import json, pickle, sys; "
                      "json.dump(pickle.load(sys.stdin.buffer), sys.stdout)' < {0} > {0}.json",
                      file.path()));
    }
    RankTrace rank;
    rank.summary.file = file.path();
    rank.summary.rank = kNone;
    // Each rank is dumped wherever it has come to.
    rank.cut_at_end = true;
    Collector collector(rank, assumptions_);
    stream_json(file, collector);
    CallMaker maker(rank, given_groups_, "dump the recorder of PyTorch 2.4 or later", assumptions_);
    maker.configure(collector.groups);
    if (collector.actions.empty()) {
      maker.object(
          "the dump has no entries; set TORCH_FR_BUFFER_SIZE, and include all calls in it");
    }
    build_untimed_program(collector.actions, maker, rank, assumptions_);
    for (const RecordedGroup& group : rank.groups) {
      if (!group.ranks.empty() || collector.subgroups.count(group.name) == 0) continue;
      maker.object(fmt::format("it does not list the ranks of group '{}'; give them with --groups",
                               group.name));
    }
    for (const Call& call : rank.calls) {
      if (!rank.cut_at_start || call.role == Operation::Kind::Collective) continue;
      assumptions_.note(
          "a send or receive in an overwritten ring may be paired with another step's");
    }
    if (collector.uses_gloo) {
      assumptions_.note("a dump lacks any sends and receives over gloo, which records none");
    }
    reading_.has_times = false;
    reading_.ranks.push_back(std::move(rank));
  }
};

bool recognizes(std::string_view head) {
  if (is_pickle(head)) return true;
  // The profiler has a pg_config too.
  return trim(head).substr(0, 1) == "{" && !has_key(head, "traceEvents") &&
         !has_key(head, "distributedInfo") &&
         (has_key(head, "profiling_name") ||
          (has_key(head, "pg_config") && has_key(head, "version")));
}

}  // namespace

TraceFormat format() {
  return {"flight_recorder", recognizes, new_reader<Reader>, TraceFormat::kGroups};
}

}  // namespace inflight::flight_recorder
