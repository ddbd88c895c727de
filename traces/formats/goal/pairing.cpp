#include <fmt/core.h>

#include <list>
#include <map>
#include <unordered_set>

#include "models/base/errors.h"
#include "traces/formats/goal/block.h"

namespace inflight::goal {
namespace {

/// The default of LogGOPSim's S. It sends this many bytes or fewer at once.
constexpr Bytes kMaxEager = 65535;
/// A few seconds of looking for sends that wildcards fit.
constexpr std::int64_t kMaxWildcardTries = 500'000'000;

/// Whether a short search finds that `later` starts after `earlier`.
bool surely_follows(const Program& program, const End& later, const End& earlier) {
  constexpr std::size_t kMaxVisited = 256;
  std::unordered_set<int> seen;
  for (std::vector<int> open{later.operation}; !open.empty() && seen.size() < kMaxVisited;) {
    const int node = open.back();
    open.pop_back();
    for (const int other : program[node].after) {
      if (other == earlier.start) return true;
      if (other > earlier.start && seen.insert(other).second) open.push_back(other);
    }
  }
  return false;
}

/// The sends from one rank to another with one tag.
struct Channel {
  int source = 0;
  std::int64_t tag = 0;
  std::vector<const End*> sends;
  std::size_t taken = 0;
  std::size_t spare = 0;  ///< Those that no receive without a wildcard needs.
  const End* last_receive = nullptr;
};

using Inbox = std::map<std::pair<int, std::int64_t>, Channel>;

std::string any_or(std::int64_t value, std::string_view noun) {
  return value == kAny ? fmt::format("any {}", noun) : fmt::format("{} {}", noun, value);
}

class Pairer {
 public:
  Pairer(const std::string& path, std::vector<Schedule> ranks, AssumptionLog& assumptions)
      : path_(path), ranks_(std::move(ranks)), assumptions_(assumptions) {}

  Workload run() {
    const int world_size = static_cast<int>(ranks_.size());
    std::vector<Inbox> inboxes(world_size);
    for (int rank = 0; rank < world_size; ++rank) {
      for (const End& send : ranks_[rank].sends) {
        Channel& channel = inboxes[send.peer][{rank, send.tag}];
        channel.source = rank;
        channel.tag = send.tag;
        channel.sends.push_back(&send);
        ++channel.spare;
      }
    }
    for (int rank = 0; rank < world_size; ++rank) pair_inbox(rank, inboxes[rank]);
    for (Schedule& rank : ranks_) workload_.programs.push_back(std::move(rank.program));
    return std::move(workload_);
  }

 private:
  static bool is_wild(const End& receive) { return receive.peer == kAny || receive.tag == kAny; }

  [[noreturn]] void fail_on(int rank, const End& receive) const {
    throw StallError(fmt::format(
        "{}: line {}: no send is left for rank {}'s receive from {} with {}; add one, or {}", path_,
        receive.line, rank, any_or(receive.peer, "rank"), any_or(receive.tag, "tag"),
        is_wild(receive) ? "replace the wildcards before it" : "correct the source or tag"));
  }

  void pair_inbox(int rank, Inbox& inbox) {
    const std::vector<End>& receives = ranks_[rank].receives;
    for (const End& receive : receives) {
      if (is_wild(receive)) continue;
      Channel& channel = inbox[{receive.peer, receive.tag}];
      if (channel.spare == 0) fail_on(rank, receive);
      --channel.spare;
    }
    std::list<Channel*> spares;
    for (auto& [key, channel] : inbox) {
      if (channel.spare > 0) spares.push_back(&channel);
    }
    for (const End& receive : receives) {
      pair(rank, receive,
           is_wild(receive) ? choose(rank, receive, spares) : inbox[{receive.peer, receive.tag}]);
    }
    if (spares.empty()) return;
    const Channel& left = *spares.front();
    throw StallError(fmt::format(
        "{}: line {}: rank {}'s send to rank {} with tag {} is never received; add a recv, or "
        "correct the peer or tag",
        path_, left.sends[left.taken]->line, left.source, rank, left.tag));
  }

  /// Of the lowest rank that fits, the channel with the earliest send.
  Channel& choose(int rank, const End& receive, std::list<Channel*>& spares) {
    const auto next_send = [](const Channel* of) { return of->sends[of->taken]->operation; };
    auto chosen = spares.end();
    bool is_guess = false;
    for (auto each = spares.begin(); each != spares.end(); ++each) {
      if (++tries_ > kMaxWildcardTries) {
        throw InputError(fmt::format("{}: line {}: too many wildcards; give sources and tags",
                                     path_, receive.line));
      }
      const Channel& channel = **each;
      if ((receive.peer != kAny && receive.peer != channel.source) ||
          (receive.tag != kAny && receive.tag != channel.tag))
        continue;
      is_guess = chosen != spares.end();
      if (is_guess && channel.source != (*chosen)->source) break;
      if (!is_guess || next_send(*each) < next_send(*chosen)) chosen = each;
    }
    if (chosen == spares.end()) fail_on(rank, receive);
    if (is_guess) {
      assumptions_.note(
          "a wildcard receive that several sends fit takes the lowest rank's first, not the first "
          "to arrive");
    }
    Channel& channel = **chosen;
    if (--channel.spare == 0) spares.erase(chosen);
    return channel;
  }

  void pair(int rank, const End& receive, Channel& channel) {
    const End& send = *channel.sends[channel.taken];
    Program& sender = ranks_[channel.source].program;
    Program& receiver = ranks_[rank].program;
    if (channel.last_receive != nullptr &&
        !(surely_follows(sender, send, *channel.sends[channel.taken - 1]) &&
          surely_follows(receiver, receive, *channel.last_receive))) {
      assumptions_.note("a message that shares its tag with one beside it is paired by line order");
    }
    ++channel.taken;
    channel.last_receive = &receive;
    if (send.bytes != receive.bytes)
      assumptions_.note("a receive of another size than its send takes the send's");
    if (channel.source == rank) {
      assumptions_.note("a message from a rank to itself takes no time");
      sender[send.operation].kind = receiver[receive.operation].kind = Operation::Kind::Gap;
      receiver[receive.operation].after.push_back(send.operation);
      return;
    }
    sender[send.operation].index = receiver[receive.operation].index =
        static_cast<int>(workload_.messages.size());
    workload_.messages.push_back(
        {channel.source, rank, send.bytes,
         send.bytes <= kMaxEager ? Message::Mode::Eager : Message::Mode::Rendezvous});
  }

  const std::string& path_;
  std::vector<Schedule> ranks_;
  AssumptionLog& assumptions_;
  Workload workload_;
  std::int64_t tries_ = 0;
};

}  // namespace

Workload pair_messages(const std::string& path, std::vector<Schedule> ranks,
                       AssumptionLog& assumptions) {
  return Pairer(path, std::move(ranks), assumptions).run();
}

}  // namespace inflight::goal
