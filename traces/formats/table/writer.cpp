#include "traces/formats/table/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <cctype>
#include <functional>
#include <map>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "traces/formats/table/csv.h"
#include "traces/formats/table/values.h"
#include "traces/workload/rank_trace.h"
#include "traces/workload/workload_shape.h"

namespace inflight::table {
namespace {

using Kind = Operation::Kind;
using Emit = std::function<void(const Row&)>;

std::string time_text(Time time) { return format_quantity(time, Unit::Duration); }
std::string row_name(std::size_t position) { return fmt::format("n{}", position); }

/// "tp" for "TP/3", so that groups of a kind share a key and their ranks share rows.
std::string stem_of(const std::string& name) {
  const auto end = find_if(name, [](unsigned char c) { return std::isalpha(c) == 0 && c != '_'; });
  const std::string stem = lower_case(std::string(name.begin(), end));
  const std::string word = keyword(stem);
  const bool is_taken = word == "all" || word == "allranks" || word == "true" || word == "false";
  return word.empty() || is_taken ? "g" : stem;
}

class Writer {
 public:
  explicit Writer(const Workload& workload) : workload_(workload) {
    key_groups();
    order_messages();
    require_one_order_of_collectives();
    for (const Program& program : workload.programs) {
      is_named_.resize(std::max(is_named_.size(), program.size()));
      for (std::size_t position = 0; position < program.size(); ++position) {
        const std::vector<int>& after = program[position].after;
        for (std::size_t at = follows_last(after, position) ? 1 : 0; at < after.size(); ++at)
          is_named_[after[at]] = true;
      }
    }
    for (const Trigger& trigger : workload.triggers) {
      is_named_.at(trigger.target.operation) = true;
      for (const OperationId& source : trigger.sources) is_named_.at(source.operation) = true;
    }
  }

  void for_each_row(const Emit& emit) const {
    for (std::size_t index = 0; index < workload_.groups.size(); ++index) {
      const Group& group = workload_.groups[index];
      Row row{ranks_text(group.ranks), "group"};
      row[kGroup] = keys_[index];
      row[kName] = protect_text(group.name);
      emit(row);
    }
    std::vector<int> ranks(workload_.programs.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    for (std::size_t position = 0; position < is_named_.size(); ++position) {
      const auto has_ended = [&](int rank) { return workload_.programs[rank].size() <= position; };
      erase_if(ranks, has_ended);
      emit_position(ranks, position, emit);
    }
    for (const Trigger& trigger : workload_.triggers) {
      Row row{std::to_string(trigger.target.rank), "trigger"};
      row[kName] = row_name(trigger.target.operation);
      for (const OperationId& source : trigger.sources) {
        row[kAfter] += fmt::format("{}{}@{}", row[kAfter].empty() ? "" : " ",
                                   row_name(source.operation), source.rank);
      }
      row[kNeeded] = std::to_string(trigger.needed);
      emit(row);
    }
  }

 private:
  static bool follows_last(const std::vector<int>& after, std::size_t position) {
    return !after.empty() && after.front() == static_cast<int>(position) - 1;
  }

  void key_groups() {
    std::map<std::string, std::vector<std::unordered_set<int>>> taken;
    for (const Group& group : workload_.groups) {
      const std::string stem = stem_of(group.name);
      auto& families = taken[stem];
      auto family = find_if(families, [&](const auto& ranks) {
        return none_of(group.ranks, [&](int rank) { return ranks.count(rank) > 0; });
      });
      if (family == families.end()) family = families.emplace(family);
      family->insert(group.ranks.begin(), group.ranks.end());
      const auto number = family - families.begin();
      keys_.push_back(number == 0 ? stem : fmt::format("{}_{}", stem, number + 1));
      auto& members = members_.emplace_back();
      for (const int rank : group.ranks) members.emplace(rank, members.size());
    }
  }

  /// Two ranks' messages are numbered only if the rows alone would pair or order them otherwise.
  void order_messages() {
    struct Channel {
      int last_send = -1;
      int last_receive = -1;
      bool is_shuffled = false;
      int count = 0;
    };
    std::map<std::pair<int, int>, Channel> channels;
    for (const Program& program : workload_.programs) {
      for (const Operation& operation : program) {
        if (operation.kind != Kind::Send && operation.kind != Kind::Receive) continue;
        const Message& message = workload_.messages[operation.index];
        Channel& channel = channels[{message.from, message.to}];
        int& last = operation.kind == Kind::Send ? channel.last_send : channel.last_receive;
        channel.is_shuffled |= operation.index < last;
        last = operation.index;
      }
    }
    for (const Message& message : workload_.messages) {
      Channel& channel = channels[{message.from, message.to}];
      orders_.push_back(channel.is_shuffled ? ++channel.count : 0);
    }
  }

  /// A table pairs collectives by their order, and would hide this deadlock.
  void require_one_order_of_collectives() const {
    std::vector<int> ordinals(workload_.collectives.size());
    for (const Program& program : workload_.programs) {
      std::unordered_map<int, int> calls;
      for (const Operation& operation : program) {
        if (operation.kind != Kind::Collective) continue;
        const int group = workload_.collectives[operation.index].group;
        int& ordinal = ordinals[operation.index];
        if (++calls[group] != ordinal && ordinal != 0) {
          throw StallError(fmt::format(
              "deadlock: the ranks of group '{}' call its collectives in different orders",
              workload_.groups[group].name));
        }
        ordinal = calls[group];
      }
    }
  }

  std::string ranks_text(const std::vector<int>& ranks) const {
    const bool is_all =
        ranks.size() == workload_.programs.size() && std::is_sorted(ranks.begin(), ranks.end());
    return is_all ? "all" : write_ranks(ranks);
  }

  /// Ranks that do the same at this position of their programs share a row.
  void emit_position(const std::vector<int>& ranks, std::size_t position, const Emit& emit) const {
    std::map<Row, std::vector<int>> sharers;
    std::vector<const std::pair<const Row, std::vector<int>>*> in_order;
    for (const int rank : ranks) {
      const auto [entry, added] = sharers.try_emplace(row_of(rank, position));
      entry->second.push_back(rank);
      if (added) in_order.push_back(&*entry);
    }
    for (const auto* entry : in_order) {
      Row row = entry->first;
      const std::vector<int>& own = entry->second;
      row[kRanks] = ranks_text(own);
      if (own.size() == 1 && !row[kPeer].empty()) {
        row[kPeer] = std::to_string(
            read_peer(row[kPeer], own.front(), static_cast<int>(workload_.programs.size())));
      }
      emit(row);
    }
  }

  Row row_of(int rank, std::size_t position) const {
    const Operation& operation = workload_.programs[rank][position];
    Row row;
    if (operation.kind == Kind::Collective) {
      describe(workload_.collectives[operation.index], rank, row);
    } else if (operation.communicates()) {
      const Message& message = workload_.messages[operation.index];
      const bool sends = operation.kind == Kind::Send;
      row[kOperation] = sends ? "send" : "receive";
      row[kSize] = size_text(message.bytes);
      row[kPeer] = fmt::format("rank{:+}", (sends ? message.to : message.from) - rank);
      if (message.mode != Message::Mode::Library)
        row[kMode] = kModeNames[static_cast<std::size_t>(message.mode)];
      if (message.group) row[kGroup] = keys_[*message.group];
      if (orders_[operation.index] != 0) row[kOrder] = std::to_string(orders_[operation.index]);
    } else if (operation.kind == Kind::Unsimulated) {
      row[kOperation] = "unsimulated";
      row[kTime] = time_text(operation.duration);
      row[kLabel] = protect_text(workload_.unsimulated[operation.index]);
    } else {
      row[kOperation] = operation.kind == Kind::Gap ? "gap" : "compute";
      row[kTime] = time_text(operation.duration);
    }
    if (operation.unit >= 0) row[kEngine] = std::to_string(operation.unit);
    if (is_named_[position]) row[kName] = row_name(position);

    const std::vector<int>& after = operation.after;
    const bool follows = follows_last(after, position);
    if (!follows && position > 0) row[kAfter] = after.empty() ? "nothing" : "only";
    for (std::size_t at = follows ? 1 : 0; at < after.size(); ++at)
      row[kAfter] += (row[kAfter].empty() ? "" : " ") + row_name(after[at]);
    return row;
  }

  void describe(const Collective& collective, int rank, Row& row) const {
    row[kOperation] = name_of(collective.kind);
    row[kType] = name_of(collective.type);
    row[kGroup] = keys_[collective.group];
    if (collective.root != 0) row[kRoot] = std::to_string(collective.root);
    if (collective.op != ReduceOp::Sum) row[kReduction] = name_of(collective.op);
    if (collective.captured) row[kCaptured] = time_text(*collective.captured);
    if (!collective.parts.empty()) {
      const std::vector<Bytes>& parts = collective.parts[members_[collective.group].at(rank)];
      for (const Bytes part : parts)
        row[kParts] += (row[kParts].empty() ? "" : " ") + size_text(part);
      // The largest size over the members counts, so one of them saying it is enough.
      if (rank != workload_.groups[collective.group].ranks.front() ||
          largest_input(collective) >= collective.bytes)
        return;
    }
    row[kSize] = size_text(collective.bytes);
  }

  static Bytes largest_input(const Collective& collective) {
    Bytes largest = 0;
    for (const std::vector<Bytes>& parts : collective.parts)
      largest = std::max(largest, std::accumulate(parts.begin(), parts.end(), Bytes{0}));
    return largest;
  }

  const Workload& workload_;
  std::vector<std::string> keys_;                              ///< By group.
  std::vector<std::unordered_map<int, std::size_t>> members_;  ///< By group and rank.
  std::vector<int> orders_;                                    ///< By message. Zero is none.
  std::vector<bool> is_named_;                                 ///< By position, on every rank.
};

void write_settings(const Trace& trace, std::ostream& out) {
  const TraceSummary& summary = trace.summary;
  out << fmt::format("inflight,{}\nranks,{}\n", kVersion, trace.workload.programs.size());
  if (!summary.gpu.empty()) out << "gpu," << text_cell(summary.gpu) << '\n';
  if (summary.ranks_per_host > 0) out << fmt::format("ranks_per_host,{}\n", summary.ranks_per_host);
  out << (summary.has_times ? "times,yes\n" : "times,no\n");
  std::vector<Assumption> assumptions = summary.assumptions;
  std::int64_t moved = 0;
  for (int rank = 0; rank < static_cast<int>(summary.hosts.size()); ++rank)
    moved += summary.hosts[rank] != rank / std::max(summary.ranks_per_host, 1) ? 1 : 0;
  if (moved > 0)
    assumptions.push_back({"a rank leaves its captured host, since hosts fill in order", moved});
  for (const Assumption& each : assumptions)
    out << fmt::format("assumption,{},{}\n", text_cell(each.text), each.count);
}

}  // namespace

void write(const Trace& trace, std::ostream& out) {
  check_workload_shape(trace.workload);
  const Writer writer(trace.workload);
  std::bitset<kColumns> is_used;
  is_used.set(kRanks).set(kOperation);
  writer.for_each_row([&](const Row& row) {
    for (std::size_t column = 0; column < kColumns; ++column) {
      if (!row[column].empty()) is_used.set(column);
    }
  });
  const auto write_row = [&](const auto& row) {
    std::string line = csv_cell(row[kRanks]);
    for (std::size_t column = kOperation; column < kColumns; ++column) {
      if (is_used[column]) line += ',' + csv_cell(row[column]);
    }
    out << line << '\n';
  };
  write_settings(trace, out);
  out << '\n';
  write_row(kColumnNames);
  writer.for_each_row(write_row);
}

}  // namespace inflight::table
