#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "models/base/containers.h"
#include "traces/formats/nccl/job.h"

namespace inflight::nccl {
namespace {

/// One member's calls on a communicator.
struct Part {
  int member = 0;
  std::vector<LoggedCall*> calls;
};

std::vector<std::vector<Part>> parts_by_communicator(Job& job) {
  std::vector<std::map<int, Part>> found(job.communicators.size());
  for (Gpu& gpu : job.gpus) {
    for (LoggedCall& call : gpu.calls) {
      if (call.member != kNone) found[call.communicator][call.member].calls.push_back(&call);
    }
  }
  std::vector<std::vector<Part>> parts(found.size());
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (!job.communicators[index].obstacle.empty()) continue;
    for (auto& [member, part] : found[index])
      parts[index].push_back({member, std::move(part.calls)});
  }
  return parts;
}

bool continues_coalesced(const LoggedCall& before, const LoggedCall& call, int members) {
  return &before + 1 == &call && call.op_count != kNone && before.op_count == call.op_count &&
         before.function == call.function && !call.function->has_peer() &&
         call.function->kind != CollectiveKind::AllToAll && before.type == call.type &&
         before.op == call.op && before.stream == call.stream &&
         fits(*call.function, before.bytes + call.bytes, members);
}

/// If a communicator's collectives count at all, each counts on some member. So two were one launch
/// if they share an opCount on every member.
void fold_coalesced(const std::vector<Part>& parts) {
  std::vector<std::vector<LoggedCall*>> lists;
  bool counts = false;
  std::size_t shared = parts.front().calls.size();
  for (const Part& part : parts) {
    std::vector<LoggedCall*>& list = lists.emplace_back();
    const LoggedCall* counted = nullptr;
    for (LoggedCall* call : part.calls) {
      if (!call->is_message()) list.push_back(call);
      if (call->op_count == kNone) continue;
      counts |= counted != nullptr && !counted->is_message() && counted->op_count != call->op_count;
      counted = call;
    }
    shared = std::min(shared, list.size());
  }
  for (std::size_t index = 1; counts && index < shared; ++index) {
    const auto continues = [&](const std::vector<LoggedCall*>& list) {
      return continues_coalesced(*list[index - 1], *list[index], static_cast<int>(parts.size()));
    };
    if (!all_of(lists, continues)) continue;
    for (const std::vector<LoggedCall*>& list : lists) {
      list[index]->bytes += list[index - 1]->bytes;
      list[index - 1]->is_folded = true;
    }
  }
}

/// One member's launch of sends and receives.
struct Batch {
  int member = 0;
  std::size_t collectives_before = 0;  ///< On its communicator.
  std::vector<LoggedCall*> calls;
  std::vector<int> partners;  ///< For each call, the batch with its other end, or kNone.
};

/// By member, and then in order.
std::vector<Batch> pair_batches(const std::vector<Part>& parts) {
  std::vector<Batch> batches;
  // By sender, receiver and which of them logged it: each message's batch.
  std::map<std::tuple<int, int, bool>, std::vector<int>> ends;
  const auto key = [](const LoggedCall& call, bool sends) {
    return call.sends() ? std::tuple(call.member, call.peer, sends)
                        : std::tuple(call.peer, call.member, sends);
  };
  for (const Part& part : parts) {
    std::size_t collectives = 0;
    for (LoggedCall* call : part.calls) {
      if (!call->is_message()) {
        ++collectives;
        continue;
      }
      if (!call->joins_previous || batches.empty() || batches.back().member != part.member)
        batches.push_back({part.member, collectives, {}, {}});
      std::vector<int>& own = ends[key(*call, call->sends())];
      batches.back().calls.push_back(call);
      batches.back().partners.push_back(static_cast<int>(own.size()));
      own.push_back(static_cast<int>(batches.size()) - 1);
    }
  }
  for (Batch& batch : batches) {
    for (std::size_t index = 0; index < batch.calls.size(); ++index) {
      const std::vector<int>& others = ends[key(*batch.calls[index], !batch.calls[index]->sends())];
      int& partner = batch.partners[index];
      partner = partner < static_cast<int>(others.size()) ? others[partner] : kNone;
    }
  }
  return batches;
}

/// Whether no two of its messages have the same direction and peer, and all have one type.
bool is_regular(const Batch& batch) {
  std::set<std::pair<bool, int>> seen;
  return all_of(batch.calls, [&](const LoggedCall* call) {
    return seen.emplace(call->sends(), call->peer).second && call->type == batch.calls[0]->type;
  });
}

/// Only an all-to-all has a rank send to itself as well as to all others.
bool is_all_to_all(const Batch& batch, int members) {
  Bytes bytes = 0;
  for (const LoggedCall* call : batch.calls) bytes += call->sends() ? call->bytes : 0;
  return static_cast<int>(batch.calls.size()) == 2 * members && bytes <= kMaxCallBytes &&
         is_regular(batch);
}

/// The root's side of a gather or scatter is equal messages with all others, in one direction.
/// Returns one of them, or null.
const LoggedCall* share_at_root(const Batch& batch, int members) {
  const LoggedCall* share = nullptr;
  int others = 0;
  for (const LoggedCall* call : batch.calls) {
    if (call->peer == batch.member) continue;
    if (others++ == 0) share = call;
    if (call->function != share->function || call->bytes != share->bytes) return nullptr;
  }
  // Between two ranks it is just a message.
  return others == members - 1 && others > 1 && is_regular(batch) ? share : nullptr;
}

class ExchangeFolder {
 public:
  ExchangeFolder(const std::vector<Part>& parts, int members)
      : batches_(pair_batches(parts)), members_(members) {}

  /// With some members' logs only, the others cannot be asked.
  void fold_alone() {
    for (const Batch& batch : batches_) {
      if (is_all_to_all(batch, members_)) fold_all_to_all(batch);
    }
  }

  /// Every exchange has member 0 in it, whose batches come first.
  void fold_together() {
    std::vector<int> latest(members_, kNone);
    for (int first = 0; first < static_cast<int>(batches_.size()); ++first) {
      if (batches_[first].member != 0) return;
      const bool is_full = is_all_to_all(batches_[first], members_);
      const bool has_one_rank = batches_[first].calls.size() == 1;
      const int root = has_one_rank ? batches_[first].partners.front() : first;
      if (root == kNone) continue;
      const LoggedCall* share = share_at_root(batches_[root], members_);
      if (!is_full && share == nullptr) continue;
      const std::vector<int> circle = circle_of(root);
      const auto belongs = [&](int index) {
        // As a collective it must have one place in all members' orders.
        if (index == kNone || index <= latest[batches_[index].member]) return false;
        const Batch& batch = batches_[index];
        if (batch.collectives_before != batches_[root].collectives_before ||
            batch.calls[0]->type != batches_[root].calls[0]->type)
          return false;
        if (is_full) return is_all_to_all(batch, members_) && circle_of(index) == circle;
        return index == root || (batch.calls.size() == 1 && batch.calls[0]->bytes == share->bytes);
      };
      if (circle.empty() || !all_of(circle, belongs)) continue;
      latest = circle;
      if (is_full) {
        for (const int index : circle) fold_all_to_all(batches_[index]);
        continue;
      }
      const Function* function = find_function(share->sends() ? "scatter" : "gather");
      const Bytes bytes = share->bytes;
      for (const int index : circle) {
        LoggedCall& call = fold(batches_[index], function);
        call.bytes = bytes;
        call.peer = batches_[root].member;
      }
    }
  }

 private:
  /// For each member, its batch with which that one exchanges messages. Empty if there are several.
  std::vector<int> circle_of(int index) const {
    const Batch& batch = batches_[index];
    std::vector<int> circle(members_, kNone);
    circle[batch.member] = index;
    for (std::size_t call = 0; call < batch.calls.size(); ++call) {
      int& partner = circle[batch.calls[call]->peer];
      if (batch.partners[call] == kNone || (partner != kNone && partner != batch.partners[call]))
        return {};
      partner = batch.partners[call];
    }
    return circle;
  }

  /// Returns the call that stands for the batch.
  static LoggedCall& fold(const Batch& batch, const Function* function) {
    for (LoggedCall* call : batch.calls) call->is_folded = call != batch.calls.front();
    batch.calls.front()->function = function;
    batch.calls.front()->duration.reset();
    return *batch.calls.front();
  }

  void fold_all_to_all(const Batch& batch) const {
    std::vector<Bytes> parts(members_);
    for (const LoggedCall* call : batch.calls) {
      if (call->sends()) parts[call->peer] = call->bytes;
    }
    fold(batch, find_function("alltoall")).parts = std::move(parts);
  }

  std::vector<Batch> batches_;
  int members_;
};

}  // namespace

void fold_launches(Job& job) {
  const std::vector<std::vector<Part>> parts = parts_by_communicator(job);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const Communicator& communicator = job.communicators[index];
    if (communicator.size == 1) continue;
    if (static_cast<int>(parts[index].size()) == communicator.size) fold_coalesced(parts[index]);
    ExchangeFolder folder(parts[index], communicator.size);
    if (static_cast<int>(communicator.members.size()) == communicator.size) {
      folder.fold_together();
    } else {
      folder.fold_alone();
    }
  }
  for (Gpu& gpu : job.gpus) {
    erase_if(gpu.calls, [](const LoggedCall& call) { return call.is_folded; });
  }
}

}  // namespace inflight::nccl
