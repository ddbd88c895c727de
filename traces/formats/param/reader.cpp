#include <fmt/core.h>

#include <utility>

#include "models/base/text.h"
#include "traces/formats/pytorch/rank_reader.h"
#include "traces/formats/pytorch/untimed_program.h"
#include "traces/formats/trace_format.h"
#include "traces/io/json.h"

namespace inflight::param {
namespace {

namespace json = boost::json;
using namespace pytorch;

constexpr std::string_view kWorld = "default";

/// A whole number is one name however it is written: 1, 1.0 or "1".
std::string identifier_of(const json::value& value) {
  const std::optional<std::int64_t> number = integer_of(value);
  return number ? std::to_string(*number) : label_of(value);
}

class Collector final : public JsonVisitor {
 public:
  Collector(RankTrace& rank, AssumptionLog& assumptions) : rank_(rank), assumptions_(assumptions) {}

  bool takes_list() const override { return true; }
  Delivery on_key(std::string_view) override { return Delivery::Skip; }

  void on_value(const json::value& entry) override {
    if (text_of(member(entry, "comms")).empty()) {
      if (member(entry, "compute").is_null()) {
        throw InputError("an entry must name its 'comms' or its 'compute'; correct or remove it");
      }
      assumptions_.note("a compute entry has shapes but no time, and is left out");
      return;
    }
    HostAction action;
    CallRecord& record = action.record;
    record.name = letters_of(text_of(member(entry, "comms")));
    if (record.name == "isend" || record.name == "irecv") record.name.erase(0, 1);
    // It only starts the sends and receives before it.
    const bool was_in_batch = std::exchange(in_batch_, false);
    if (record.name == "batchisendirecv") return;
    in_batch_ = truth_of(member(entry, "use_batch")) == true;
    action.joins_previous = was_in_batch && in_batch_;
    if (record.name.empty()) throw InputError("'comms' must be a name such as \"all_reduce\"");
    read_group(entry, record);
    if (record.name == "init") {
      groups.push_back({record.group, std::nullopt});
      return;
    }
    if (const json::value& request = member(entry, "req"); !request.is_null()) {
      action.request = identifier_of(request.is_array() ? item_at(request, 0) : request);
    }
    if (record.name != "wait") read_call(entry, record);
    actions.push_back(std::move(action));
  }

  std::vector<HostAction> actions;
  std::vector<ConfiguredGroup> groups;

 private:
  void read_group(const json::value& entry, CallRecord& record) {
    RecordedGroup& group = record.group;
    group.name = identifier_of(member(entry, "pg_id"));
    if (record.name == "wait") return;
    group.ranks = read_ranks(member(entry, "global_ranks"));
    group.size = static_cast<int>(read_count(entry, "world_size", kMaxRanks).value_or(0));
    if (!group.name.empty() || !group.ranks.empty()) return;
    group.name = kWorld;
    rank_.world_size = std::max(rank_.world_size, group.size);
  }

  void read_call(const json::value& entry, CallRecord& record) {
    record.type = text_of(member(entry, "dtype"));
    record.elements = read_count(entry, "in_msg_size", kMaxCallBytes);
    const auto out = read_count(entry, "out_msg_size", kMaxCallBytes);
    if (out && (record.name == "scatter" || (record.name == "recv" && record.elements <= 0))) {
      record.elements = share_of(record.elements.value_or(0), *out);
    }
    const json::value& splits = member(entry, "in_split");
    if (!splits.is_null() || record.name != "alltoallv") {
      record.splits = splits.is_null() ? std::vector<std::int64_t>{} : read_list(splits);
      if (!record.splits) throw InputError("'in_split' must be a list of whole numbers");
    }
    const bool sends = record.name == "send";
    if (!sends && record.name != "recv") {
      record.listed_peer = read_count(entry, "root", kMaxRanks - 1);
      return;
    }
    record.listed_peer = read_count(entry, sends ? "dst_rank" : "src_rank", kMaxRanks - 1);
    const auto own = read_count(entry, sends ? "src_rank" : "dst_rank", kMaxRanks - 1);
    if (!own) return;
    if (rank_.summary.rank != kNone && rank_.summary.rank != *own) {
      throw InputError(
          fmt::format("this {} is rank {}'s, but an earlier entry is rank {}'s; give each rank a "
                      "file of its own",
                      record.name, *own, rank_.summary.rank));
    }
    rank_.summary.rank = static_cast<int>(*own);
  }

  RankTrace& rank_;
  AssumptionLog& assumptions_;
  bool in_batch_ = false;
};

class Reader final : public RankReader {
 public:
  using RankReader::RankReader;

  void read(InputFile& file) override {
    RankTrace& rank = add_untimed_rank(file);
    Collector collector(rank, assumptions_);
    stream_json(file, collector);
    CallMaker maker(rank, collector.groups, given_groups_,
                    "give 'in_msg_size' and 'dtype', and 'src_rank' and 'dst_rank' for a message",
                    assumptions_);
    build_untimed_program(collector.actions, maker, rank, assumptions_);
  }
};

bool recognizes(std::string_view head) {
  return trim(head).substr(0, 1) == "[" && (has_key(head, "comms") || has_key(head, "compute"));
}

}  // namespace

TraceFormat format() { return {"param", recognizes, new_reader<Reader>, TraceFormat::kGroups}; }

}  // namespace inflight::param
