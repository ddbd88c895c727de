#include <fmt/core.h>

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <limits>
#include <map>

#include "models/base/text.h"
#include "traces/formats/flows/flow.h"
#include "traces/io/words.h"

namespace inflight::flows {
namespace {

constexpr std::int64_t kMaxId = std::numeric_limits<std::uint32_t>::max();

bool recognizes(std::string_view head) {
  const std::vector<Words> rows = first_rows(head);
  return !rows.empty() && rows[0].size() == 2 && is_digits(rows[0][1]) &&
         (is_word(rows[0][0], "nodes") || is_word(rows[0][0], "connections"));
}

struct NamedTrigger {
  std::int64_t defined_on = 0;  ///< A line; zero until it is defined.
  std::int64_t used_on = 0;
  bool is_multishot = false;  ///< Each activation starts one target, in the file's order.
  int needed = 1;
  std::vector<OperationId> sources;
  std::vector<OperationId> targets;
};

struct Start {
  std::string word;
  std::int64_t line = 0;
  OperationId gap;  ///< Which its flow's send follows.
};

class Reader : public TraceReader {
 public:
  using TraceReader::TraceReader;

  void read(InputFile& file) override {
    LineReader lines(file);
    for_each_line(lines, [&](std::string_view line) {
      line_ = lines.number();
      std::string text(line);
      const std::size_t arrow = text.find("->");
      const bool is_flow = arrow < text.find('#');
      if (is_flow) text.replace(arrow, 2, " ");
      const Words words = words_of(text);
      if (is_flow) {
        read_flow(words);
      } else if (!words.empty()) {
        is_word(words[0], "trigger") ? read_trigger(words) : read_heading(words);
      }
    });
    const auto flows = static_cast<std::int64_t>(workload_.messages.size());
    if (declared_flows_ != flows) {
      throw InputError(fmt::format(
          "{}: declares {} and has {}; correct the Connections line, or copy the file again",
          file.path(), counted(declared_flows_, "connection"), flows));
    }
    for (const auto& [id, trigger] : triggers_) connect(file.path(), id, trigger);
    time_starts(file.path());
    reading_.workload = std::move(workload_);
    reading_.has_times = false;
  }

 private:
  static std::string_view word_at(const Words& words, std::size_t at) {
    return at < words.size() ? words[at] : "";
  }

  void read_heading(const Words& words) {
    const std::string key = lower_case(words[0]);
    if (key == "nodes" && workload_.programs.empty()) {
      workload_.programs.resize(whole_number("Nodes", word_at(words, 1), 1, kMaxRanks));
    } else if (key == "connections") {
      declared_flows_ = whole_number("Connections", word_at(words, 1), 0, kMaxId);
    } else if (key == "failure") {
      throw InputError(
          "a failure names a link of htsim's own topology, which is not ours; remove the line, and "
          "take the link out of the fabric's configuration");
    } else if (key != "triggers" && key != "failures") {
      throw InputError(fmt::format(
          "{} is out of place; write Nodes N once, Connections N, flows like 0->1 start 0 size "
          "1000, and triggers",
          cited(words[0])));
    }
  }

  NamedTrigger& trigger_named(std::string_view id) {
    return triggers_[whole_number("a trigger's id", id, 1, kMaxId)];
  }

  void read_flow(const Words& words) {
    if (workload_.programs.empty()) throw InputError("a flow comes before Nodes N; put that first");
    const auto node = [&](std::size_t at) {
      const auto last = static_cast<std::int64_t>(workload_.programs.size()) - 1;
      return static_cast<int>(whole_number("a node", word_at(words, at), 0, last));
    };
    Flow flow{node(0), node(1)};
    static const std::vector<std::string> kKeys{
        "id", "size", "start", "trigger", "prio", "send_done_trigger", "recv_done_trigger", "msg"};
    boost::container::flat_map<std::string_view, std::string_view> values;
    values.reserve(kKeys.size());
    for (std::size_t at = 2; at < words.size();) {
      const std::string& key = kKeys[choose("keyword", words[at++], kKeys)];
      // uet-htsim marks a message of a reused connection, with a number or without.
      const bool has_value = key != "msg" || is_digits(word_at(words, at));
      if (!values.emplace(key, has_value ? word_at(words, at++) : "").second)
        throw InputError(fmt::format("{} stands twice; keep one", cited(key)));
    }
    is_uet_ = is_uet_ || values.count("msg") > 0;
    if (values.count("start") == values.count("trigger"))
      throw InputError("the flow needs either a start or a trigger; give exactly one");
    // To htsim a flow without a size never ends.
    flow.bytes = whole_number("the size", values["size"], 1, kMaxCallBytes);
    if (values.count("start") > 0) flow.start = read_start(values["start"]);
    if (values.count("prio") > 0) assumptions_.note("a flow's priority is ignored");

    const FlowEnds ends = add_flow(flow, workload_);
    if (flow.start > 0) starts_.back().gap = {ends.send.rank, ends.send.operation - 1};
    if (values.count("trigger") > 0) {
      NamedTrigger& trigger = trigger_named(values["trigger"]);
      trigger.targets.push_back(ends.send);
      trigger.used_on = line_;
    }
    if (values.count("send_done_trigger") > 0)
      trigger_named(values["send_done_trigger"]).sources.push_back(ends.send);
    if (values.count("recv_done_trigger") > 0)
      trigger_named(values["recv_done_trigger"]).sources.push_back(ends.receive);
  }

  /// Returns a stand-in, since the unit may depend on the lines that follow.
  Time read_start(std::string_view word) {
    const Time picoseconds = time_in_units("the start", word, 1);
    if (picoseconds == 0 && time_in_units("the start", word, kSecond) == 0) return 0;
    starts_.push_back({std::string(word), line_, {}});
    latest_start_ = std::max(latest_start_, picoseconds);
    return 1;
  }

  /// htsim's drivers differ: some read picoseconds, and others microseconds. Nobody spreads flows
  /// over less than a nanosecond, or simulates packets for more than a second.
  Time unit_of_starts(const std::string& path) {
    if (options_.time_unit) return *options_.time_unit;
    const auto count = static_cast<std::int64_t>(starts_.size());
    if (is_uet_ || latest_start_ < kNanosecond) {
      assumptions_.note(
          "a start is in microseconds, as uet-htsim reads it, unless --time-unit is given", count);
      return kMicrosecond;
    }
    if (latest_start_ >= kMicrosecond) {
      assumptions_.note("a start is in picoseconds, as htsim reads it, unless --time-unit is given",
                        count);
      return 1;
    }
    const std::string doubt = fmt::format(
        "{}: the last flow starts at {}, which is {} to htsim but {} to uet-htsim and the Swift "
        "driver; give --time-unit 1ps or --time-unit 1us",
        path, latest_start_, readable_time(latest_start_),
        readable_time(latest_start_ * kMicrosecond));
    reading_.make_workload = [doubt](AssumptionLog&) -> Workload { throw InputError(doubt); };
    assumptions_.note("a start has no clear unit, so a replay needs --time-unit", count);
    return 1;
  }

  void time_starts(const std::string& path) {
    const Time unit = unit_of_starts(path);
    for (const Start& start : starts_) {
      workload_.programs[start.gap.rank][start.gap.operation].duration =
          time_in_units(fmt::format("{}: line {}: the start", path, start.line), start.word, unit);
    }
  }

  void read_trigger(const Words& words) {
    std::string_view id;
    std::string_view count;
    std::string kind;
    for (std::size_t at = 1; at < words.size(); ++at) {
      if (is_word(words[at], "id")) {
        id = word_at(words, ++at);
      } else if (is_word(words[at], "count")) {
        count = word_at(words, ++at);
      } else {
        static const std::vector<std::string> kKinds{"oneshot", "multishot", "barrier"};
        kind = kKinds[choose("kind of trigger", words[at], kKinds)];
      }
    }
    if (kind.empty() || (kind != "barrier" && !count.empty()))
      throw InputError("write trigger id N, then oneshot, multishot or barrier count N");
    NamedTrigger& trigger = trigger_named(id);
    if (trigger.defined_on != 0) {
      throw InputError(
          fmt::format("trigger {} is also defined on line {}; keep one", id, trigger.defined_on));
    }
    trigger.defined_on = line_;
    trigger.is_multishot = kind == "multishot";
    if (kind == "barrier")
      trigger.needed = static_cast<int>(whole_number("the count", count, 1, kMaxTextOperations));
  }

  void connect(const std::string& path, std::int64_t id, const NamedTrigger& trigger) {
    if (trigger.targets.empty()) return;
    if (trigger.defined_on == 0) {
      throw InputError(
          fmt::format("{}: line {}: trigger {} is not defined; add trigger id {} oneshot", path,
                      trigger.used_on, id, id));
    }
    const std::size_t most = trigger.is_multishot ? trigger.targets.size() : trigger.needed;
    if (trigger.sources.size() < most) {
      throw StallError(fmt::format(
          "{}: line {}: the flow never starts: trigger {} must be activated {} and is {}; add a "
          "send_done_trigger or recv_done_trigger",
          path, trigger.used_on, id, counted(static_cast<std::int64_t>(most), "time"),
          counted(static_cast<std::int64_t>(trigger.sources.size()), "time")));
    }
    links_ += static_cast<std::int64_t>(trigger.sources.size() * trigger.targets.size());
    if (links_ > kMaxTextOperations) {
      throw InputError(
          fmt::format("{}: line {}: the triggers join over {} pairs of flows; split them", path,
                      trigger.defined_on, kMaxTextOperations));
    }
    int shot = 0;
    for (const OperationId& target : trigger.targets) {
      workload_.triggers.push_back(
          {trigger.sources, trigger.is_multishot ? ++shot : trigger.needed, target});
    }
  }

  Workload workload_;
  std::map<std::int64_t, NamedTrigger> triggers_;
  std::int64_t declared_flows_ = 0;
  std::int64_t line_ = 0;
  std::int64_t links_ = 0;
  std::vector<Start> starts_;  ///< Those above zero.
  Time latest_start_ = 0;      ///< If they are picoseconds.
  bool is_uet_ = false;
};

}  // namespace

TraceFormat htsim_format() {
  return {"htsim", recognizes, new_reader<Reader>, TraceFormat::kTimeUnit, true};
}

}  // namespace inflight::flows
