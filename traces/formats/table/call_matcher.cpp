#include "traces/formats/table/call_matcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/errors.h"
#include "traces/io/words.h"

namespace inflight::table {
namespace {

/// The first column in which two ranks' rows differ, or nothing.
std::string_view difference(const Collective& known, const Collective& other, bool has_parts) {
  if (known.kind != other.kind) return "operation";
  if (known.parts.empty() == has_parts) return "parts";
  if (!has_parts && known.bytes != other.bytes) return "size";
  if (known.type != other.type) return "type";
  if (known.root != other.root) return "root";
  if (known.op != other.op) return "reduction";
  return "";
}

template <class Value>
void agree(std::optional<Value>& known, const std::optional<Value>& other, std::string_view what,
           std::int64_t line) {
  if (known && other && known != other) {
    throw InputError(fmt::format(
        "the {} differs from that of the message's other end, on line {}; make them equal, or "
        "pair the ends with an order column",
        what, line));
  }
  if (other) known = other;
}

}  // namespace

void CallMatcher::define_group(const std::string& key, const std::optional<std::string>& name,
                               const std::vector<int>& ranks) {
  Family& family = families_[key];
  const int group = static_cast<int>(workload_.groups.size());
  int member = 0;
  for (const int rank : ranks) {
    if (!family.by_rank.try_emplace(rank, CommunicatorRank{group, member++}).second) {
      throw InputError(fmt::format("rank {} is already in a group {}; name this one otherwise",
                                   rank, cited(key)));
    }
    family.ranks.push_back(rank);
  }
  if (!name) family.unnamed.emplace_back(group, family.groups);
  ++family.groups;
  workload_.groups.push_back({name.value_or(key), ranks});
  collectives_of_.emplace_back();
}

const std::vector<int>* CallMatcher::ranks_of(const std::string& key) const {
  const auto family = families_.find(key);
  return family == families_.end() ? nullptr : &family->second.ranks;
}

int CallMatcher::group_with(const std::string& key, int rank, int peer) const {
  const auto& by_rank = families_.at(key).by_rank;
  const auto own = by_rank.find(rank);
  const auto other = by_rank.find(peer);
  if (own == by_rank.end() || other == by_rank.end() || own->second.group != other->second.group) {
    throw InputError(
        fmt::format("no group {} has both rank {} and its peer {}; name one that does, or none",
                    cited(key), rank, peer));
  }
  return own->second.group;
}

int CallMatcher::call(const std::string& key, int rank, const Collective& collective,
                      const std::vector<Bytes>& parts, std::int64_t line) {
  auto& by_rank = families_.at(key).by_rank;
  const auto found = by_rank.find(rank);
  if (found == by_rank.end()) {
    throw InputError(
        fmt::format("rank {} is not in the group {}; correct the row's ranks", rank, cited(key)));
  }
  CommunicatorRank& caller = found->second;
  const std::size_t members = workload_.groups[caller.group].ranks.size();
  if (static_cast<std::size_t>(collective.root) >= members) {
    throw InputError(
        fmt::format("the root is a position in the group; write one from 0 to {}", members - 1));
  }
  if (!parts.empty() && parts.size() != members) {
    throw InputError(fmt::format("there are {} parts; write one for each of the group's {} ranks",
                                 parts.size(), members));
  }
  std::vector<int>& sequence = collectives_of_[caller.group];
  if (caller.calls == sequence.size()) {
    sequence.push_back(static_cast<int>(workload_.collectives.size()));
    lines_.push_back(line);
    Collective& added = workload_.collectives.emplace_back(collective);
    added.group = caller.group;
    added.parts.resize(parts.size());
  }
  const int index = sequence[caller.calls++];
  Collective& known = workload_.collectives[index];
  if (const std::string_view column = difference(known, collective, !parts.empty());
      !column.empty()) {
    throw InputError(fmt::format(
        "this is rank {}'s collective #{} in the group {}, and differs in its {} from that of "
        "other members on line {}; make them agree",
        rank, caller.calls, cited(key), column, lines_[index]));
  }
  if (collective.captured)
    known.captured = std::min(known.captured.value_or(kNever), *collective.captured);
  if (!parts.empty()) {
    known.parts[caller.member] = parts;
    known.bytes = std::max(known.bytes, collective.bytes);
  }
  return index;
}

void CallMatcher::add_end(OperationId operation, const End& end, std::int64_t line) {
  if (end.peer == operation.rank)
    throw InputError(fmt::format("rank {} is its own peer; give another rank", end.peer));
  Channel& channel = end.sends ? channels_[{operation.rank, end.peer, end.order}]
                               : channels_[{end.peer, operation.rank, end.order}];
  const std::size_t position = end.sends ? channel.sends++ : channel.receives++;
  if (position == channel.transfers.size()) channel.transfers.push_back({end, line});
  Transfer& transfer = channel.transfers[position];
  agree(transfer.said.bytes, end.bytes, "size", transfer.line);
  agree(transfer.said.mode, end.mode, "mode", transfer.line);
  agree(transfer.said.group, end.group, "group", transfer.line);
  (end.sends ? transfer.send : transfer.receive) = operation.operation;
}

void CallMatcher::finish_groups(const std::string& path) {
  for (const auto& [key, family] : families_) {
    for (const auto& [group, number] : family.unnamed) {
      if (family.groups > 1) workload_.groups[group].name = fmt::format("{}/{}", key, number);
    }
    for (const int rank : family.ranks) {
      const CommunicatorRank& caller = family.by_rank.at(rank);
      if (caller.calls == collectives_of_[caller.group].size()) continue;
      const int index = collectives_of_[caller.group][caller.calls];
      throw StallError(fmt::format(
          "{}: line {}: {} #{} of the group {} waits for rank {}, which never calls it; give that "
          "rank a row",
          path, lines_[index], name_of(workload_.collectives[index].kind), caller.calls + 1,
          cited(workload_.groups[caller.group].name), rank));
    }
  }
}

void CallMatcher::finish(const std::string& path) {
  finish_groups(path);
  for (const auto& [key, channel] : channels_) {
    const auto [from, to, order] = key;
    if (channel.sends != channel.receives) {
      const bool lacks_receive = channel.sends > channel.receives;
      throw StallError(fmt::format(
          "{}: line {}: the message from rank {} to rank {} is never {}; give rank {} a {} row",
          path, channel.transfers[std::min(channel.sends, channel.receives)].line, from, to,
          lacks_receive ? "received" : "sent", lacks_receive ? to : from,
          lacks_receive ? "receive" : "send"));
    }
    for (const Transfer& transfer : channel.transfers) {
      const int index = static_cast<int>(workload_.messages.size());
      workload_.programs[from][transfer.send].index = index;
      workload_.programs[to][transfer.receive].index = index;
      workload_.messages.push_back({from, to, transfer.said.bytes.value_or(0),
                                    transfer.said.mode.value_or(Message::Mode::Library),
                                    transfer.said.group});
    }
  }
}

}  // namespace inflight::table
