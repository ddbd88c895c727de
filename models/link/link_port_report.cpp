// What a LinkPort tells of itself.

#include <fmt/core.h>

#include "models/link/link_port.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

/// The unit of PortXmitData and PortRcvData is four bytes, and VCRCs are not counted.
std::int64_t words(Bytes bytes, std::int64_t packets) { return (bytes - packets * kVcrcBytes) / 4; }

}  // namespace

void LinkPort::meter_occupancy(VirtualLane lane, Time at, std::int64_t blocks_added) {
  (*meters_)[lane].occupancy.change(calendar_.now(), at, blocks_added * (1 << block_bits_));
}

PortUse LinkPort::use() const {
  const auto lane = static_cast<VirtualLane>(
      std::max_element(waited_by_lane_.begin(), waited_by_lane_.end()) - waited_by_lane_.begin());
  return {busy_time(), waited_ + std::max<Time>(calendar_.now() - stalled_since_, 0), lane,
          Bytes{peer_window_[lane]} << block_bits_, packets_sent_};
}

Bytes LinkPort::buffered() {
  Bytes bytes = 0;
  for (VirtualLane lane = 0; meters_ && lane < lane_count_; ++lane)
    bytes += (*meters_)[lane].occupancy.level(calendar_.now());
  return bytes;
}

Bytes LinkPort::take_peak() {
  Bytes peak = 0;
  for (VirtualLane lane = 0; meters_ && lane < lane_count_; ++lane)
    peak = std::max(peak, (*meters_)[lane].occupancy.take_peak(calendar_.now()));
  return peak;
}

void LinkPort::report(Counters& counters) const {
  if (pausing_) return report_ethernet(counters);
  counters.push_back({path_,
                      {{"PortXmitData", words(bytes_sent_, packets_sent_)},
                       {"PortXmitPkts", packets_sent_},
                       {"PortRcvData", words(bytes_received_, packets_received_)},
                       {"PortRcvPkts", packets_received_},
                       {"PortXmitWait", waited_ / tick_},
                       {"PortXmitDiscards", discards_},
                       {"PortRcvErrors", receive_errors_},
                       {"PortRcvRemotePhysicalErrors", remote_errors_},
                       {"PortRcvSwitchRelayErrors", relay_errors_},
                       {"LinkDownedCounter", times_down_},
                       {"flow_control_packets", flow_control_sent_}}});
  for (VirtualLane lane = 0; runtime_.statistics && lane < lane_count_; ++lane) {
    const PortMeters::LaneMeters& meters = (*meters_)[lane];
    const LevelMeter::Summary occupancy = meters.occupancy.summary();
    if (occupancy.peak == 0 && meters.bytes_sent == 0) continue;
    std::vector<std::int64_t> bins;
    bins.reserve(occupancy.bins.size());
    for (const Time time : occupancy.bins) bins.push_back(time / kNanosecond);
    counters.push_back({fmt::format("{}.vl{}", path_, lane),
                        {{"bytes_sent", meters.bytes_sent},
                         {"peak_bytes", occupancy.peak},
                         {"no_credit_ns", meters.no_credit / kNanosecond},
                         {"lost_arbitration_ns", meters.outvoted / kNanosecond},
                         {"crossbar_wait_ns", meters.unmatched / kNanosecond},
                         {"output_full_ns", meters.output_full / kNanosecond},
                         {"reduction_wait_ns", meters.reduction.summary().raised / kNanosecond}},
                        {{"occupancy_ns", std::move(bins)}}});
  }
}

void LinkPort::describe_unfinished(const LinkPort& peer, std::vector<std::string>& lines) const {
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    const std::uint32_t balance = ledger_.balance(lane);
    if (!lanes_[lane].empty() && !arbiter_.tables().serves(lane)) {
      lines.push_back(fmt::format(
          "{} lane {} has packets, but no arbitration table gives it weight", path_, lane));
    } else if (pausing_) {
      if (!lanes_[lane].empty()) {
        lines.push_back(
            pausing_->heard.is_paused(calendar_.now(), lane)
                ? fmt::format("{} priority {} is paused by {}", path_, lane, peer.path())
                : fmt::format("{} priority {} has packets to send", path_, lane));
      }
    } else if (!lanes_[lane].empty()) {
      const Packet& packet = lanes_[lane].front(lanes_[lane].next(kNever));
      lines.push_back(fmt::format("{} lane {} needs {} credits for a packet to LID {}, and has {}",
                                  path_, lane, blocks(packet), packet.destination, balance));
    } else if (up_ && balance != peer.return_.window(lane)) {
      lines.push_back(fmt::format("{} lane {} has {} of its {} credits", path_, lane, balance,
                                  peer.return_.window(lane)));
    }
    if (return_.held(lane) != 0) {
      lines.push_back(fmt::format("{} lane {} holds {} blocks in its input buffer", path_, lane,
                                  return_.held(lane)));
    }
  }
}

}  // namespace inflight
