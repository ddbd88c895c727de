#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "models/link/packet.h"

namespace inflight {

class Statistics;

enum class DropReason : std::uint8_t {
  BitError,
  LinkDown,
  NoRoute,
  HeadLifetime,
  NoQueuePair,
  NoReceiveRequest,
  HeadroomFull,
  OverThreshold,
  PauseWatchdog,
  InRtl,
};
constexpr int kDropReasons = static_cast<int>(DropReason::InRtl) + 1;

std::string_view name_of(DropReason reason);
/// In a user's terms, with the remedy where there is one.
std::string_view explain(DropReason reason);

/// Every packet that the fabric has lost, counted by reason, place and flow.
class DropLog {
 public:
  struct Key {
    DropReason reason;
    std::string place;
    Lid source;
    Lid destination;
    std::uint32_t queue_pair;
    VirtualLane lane;

    bool operator<(const Key& other) const {
      return std::tie(reason, place, source, destination, queue_pair, lane) <
             std::tie(other.reason, other.place, other.source, other.destination, other.queue_pair,
                      other.lane);
    }
  };

  struct Count {
    std::int64_t packets;
    Time first;
    Time last;
  };

  DropLog() = default;
  /// From a node that report() has filled in, or the sum of several.
  explicit DropLog(const Statistics& node);
  void report(Statistics& node) const;

  void add(DropReason reason, const std::string& place, const Packet& packet, Time now) {
    Count& count = counts_
                       .try_emplace({reason, place, packet.source, packet.destination,
                                     packet.queue_pair, packet.lane},
                                    Count{0, now, now})
                       .first->second;
    ++count.packets;
    count.last = now;
  }

  std::int64_t packets() const;
  const std::map<Key, Count>& counts() const { return counts_; }

 private:
  std::map<Key, Count> counts_;
};

}  // namespace inflight
