#include "traces/formats/pytorch/call_maker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/errors.h"

namespace inflight::pytorch {

RecordedGroup CallMaker::group_of(const CallRecord& record) const {
  RecordedGroup group = record.group;
  for (const ConfiguredGroup& known : configured_) {
    const bool same = group.name.empty() ? record.group_id && record.group_id == known.id
                                         : group.name == known.name;
    if (!same) continue;
    group.name = known.name;
    if (group.ranks.empty()) group.ranks = known.ranks;
    if (group.size == 0) group.size = known.size;
    break;
  }
  if (const auto found = given_.find(group.name); found != given_.end()) {
    group.ranks = found->second;
  }
  return group;
}

bool CallMaker::has_one_rank(const CallRecord& record) const {
  const RecordedGroup group = group_of(record);
  return group.size == 1 || group.ranks.size() == 1 || rank_.world_size == 1;
}

std::optional<Call> CallMaker::count(const CallRecord& record) {
  Call call;
  if (!classify(record.name, call)) {
    if (!has_one_rank(record)) {
      rank_.refuse_replay(fmt::format(
          "it calls '{:.40}', which is not modelled; capture a part of the job without it",
          record.name));
    }
    assumptions_.note(fmt::format("a call of '{:.40}' is not modelled or counted", record.name));
    return std::nullopt;
  }
  if (call.kind != CollectiveKind::Barrier) read_size(record, call);
  rank_.summary.count(summary_name(call), call.bytes);
  return call;
}

void CallMaker::add(const CallRecord& record, Call call, std::int64_t communicator) {
  call.group = find_group(record, communicator);
  call.sequence = record.sequence;
  if (call.kind == CollectiveKind::AllToAll && call.fan == Call::Fan::None)
    read_parts(record, call);
  read_peer(record, call);
  if (record.op) {
    if (reduces(call.kind)) call.op = *record.op;
  } else if (reduces(call.kind)) {
    assumptions_.note("a reduction whose operator is not recorded is a sum");
  }
  rank_.calls.push_back(std::move(call));
}

void CallMaker::note_unnamed_groups(std::string_view communicator) {
  if (unnamed_.size() < 2 || !given_.empty()) return;
  assumptions_.note(fmt::format("one of several {}s is a group of all ranks, but may be a subgroup",
                                communicator),
                    static_cast<std::int64_t>(unnamed_.size()));
}

void CallMaker::fail(const std::string& cause) const {
  throw InputError(fmt::format("{}: {}", rank_.summary.file, cause));
}

int CallMaker::find_group(const CallRecord& record, std::int64_t communicator) {
  RecordedGroup group = group_of(record);
  if (group.name.empty() && group.ranks.empty()) {
    // Communicators run side by side, so each is a group of its own.
    const std::size_t ordinal = unnamed_.try_emplace(communicator, unnamed_.size()).first->second;
    group.name = kUnnamedGroup;
    if (ordinal > 0) group.name += fmt::format(", stream {}", ordinal + 1);
  }
  const auto [entry, added] = group_numbers_.try_emplace({group.name, group.ranks, group.size},
                                                         static_cast<int>(rank_.groups.size()));
  if (added) rank_.groups.push_back(std::move(group));
  return entry->second;
}

void CallMaker::read_size(const CallRecord& record, Call& call) const {
  if (!record.elements || record.type.empty()) {
    fail(fmt::format("the size or data type of its {} calls was not recorded; {}",
                     summary_name(call), recapture_));
  }
  if (!set_size(record.type, *record.elements, call)) {
    fail(fmt::format("a call of {} has the data type '{:.40}', whose size is not known",
                     summary_name(call), record.type));
  }
  if (call.bytes > kMaxCallBytes) {
    fail(fmt::format("{} is more than a GPU holds; export the trace again", describe(call)));
  }
}

void CallMaker::read_parts(const CallRecord& record, Call& call) {
  if (Call output; !record.splits && record.out_elements &&
                   set_size(record.type, *record.out_elements, output) &&
                   output.bytes <= kMaxCallBytes) {
    assumptions_.note(
        "an all-to-all whose splits are not recorded sends parts in proportion to what each rank "
        "receives");
    call.received = output.bytes;
    return;
  }
  if (!record.splits) {
    assumptions_.note("an all-to-all whose splits are not recorded sends equal parts");
    return;
  }
  if (record.splits->empty() || call.bytes == 0) return;
  // Splits count rows of the tensor, not elements.
  std::int64_t rows = 0;
  for (const std::int64_t split : *record.splits) {
    rows = split < 0 || split > call.bytes || rows < 0 || rows > call.bytes ? -1 : rows + split;
  }
  if (rows <= 0 || call.bytes % (rows * size_of(call.type)) != 0) {
    fail(fmt::format("the splits of an {} do not add up to it; export the trace again",
                     describe(call)));
  }
  for (const std::int64_t split : *record.splits) call.parts.push_back(call.bytes / rows * split);
}

void CallMaker::read_peer(const CallRecord& record, Call& call) {
  const bool rooted = call.kind == CollectiveKind::Broadcast ||
                      call.kind == CollectiveKind::Reduce || call.fan != Call::Fan::None;
  if (!rooted && call.kind != CollectiveKind::SendRecv) return;
  std::int64_t peer = record.local_peer.value_or(kNone);
  if (peer < 0 && record.listed_peer) {
    // This is a global rank. One that cannot be the peer's is taken as group-local.
    peer = std::clamp<std::int64_t>(*record.listed_peer, kNone, kMaxRanks);
    const int position = member_index(rank_.groups[call.group].ranks, static_cast<int>(peer));
    if (position != kNone && (rooted || peer != rank_.summary.rank)) peer = position;
  }
  if (peer >= 0 && peer < kMaxRanks) {
    call.peer = static_cast<int>(peer);
  } else if (record.is_root) {
    call.peer = *record.is_root ? kOwnMember : kNone;
  } else if (call.fan != Call::Fan::None) {
    assumptions_.note("a gather or scatter whose root is not recorded has the first member");
  } else if (rooted) {
    assumptions_.note("a broadcast or reduce whose root is not recorded has the first member");
  } else {
    rank_.refuse_replay(fmt::format(
        "its sends and receives do not record their peers; {}",
        record.name == "recvanysource" ? "name the source of each receive" : recapture_));
  }
}

}  // namespace inflight::pytorch
