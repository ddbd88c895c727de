#include "models/hca/receive_buffer.h"

#include <fmt/core.h>

namespace inflight {

ReceiveBuffer::ReceiveBuffer(HcaCore& core, const LinkConfig& link, Bytes lane_buffer,
                             ReceiveEngine& engine)
    : scheduler_(core.calendar),
      engine_(engine),
      own_cells_(static_cast<std::uint32_t>(lane_buffer / kCell)),
      is_watched_(engine.checks_by_twin()),
      core_(core),
      lossless_(parse_lane_set(link.pfc.priorities)),
      headroom_(headroom_cells(link, kCell, kNanosecond, core.config.peer_transmit)) {}

void ReceiveBuffer::queue_release(Release next) {
  catch_up();
  releases_.push_in_time_order(next);
  if (pauses_ != 0) scheduler_.schedule(release_, releases_.front().at);
}

void ReceiveBuffer::catch_up() {
  if (last_.cells > 0) releases_.push_in_time_order(std::exchange(last_, {}));
  while (!releases_.empty() && releases_.front().at <= scheduler_.now()) {
    const Release done = releases_.pop();
    groups_[done.lane].release(done.cells);
    // All of a priority's own cells lie under its threshold.
    if (groups_[done.lane].resume_if([] { return true; })) set_paused(done.lane, false);
  }
}

void ReceiveBuffer::await_head(Packet& packet) {
  announced_.push(packet);
  scheduler_.schedule(arrival_, packet.head);
}

void ReceiveBuffer::admit_first() {
  Packet& packet = announced_.pop();
  if (!announced_.empty()) scheduler_.schedule(arrival_, announced_.front().head);
  catch_up();
  PriorityGroup& group = groups_[packet.lane];
  const bool is_lossless = (lossless_ >> packet.lane & 1) != 0;
  if (!group.is_paused && group.cells + cells_of(packet) <= own_cells_) {
    group.cells += cells_of(packet);
  } else if (!is_lossless || !take_headroom(packet)) {
    core_.port.count_no_buffer(packet.lane);
    return core_.runtime.drop(packet,
                              is_lossless ? DropReason::HeadroomFull : DropReason::OverThreshold,
                              core_.port.path());
  }
  engine_.on_packet(packet);
}

bool ReceiveBuffer::take_headroom(const Packet& packet) {
  const auto [dropped, xoff] = groups_[packet.lane].take_headroom(cells_of(packet), headroom_);
  if (xoff) set_paused(packet.lane, true);
  if (xoff && !releases_.empty()) scheduler_.schedule(release_, releases_.front().at);
  return !dropped;
}

void ReceiveBuffer::set_paused(VirtualLane lane, bool pauses) {
  pauses_ += pauses ? 1 : -1;
  core_.port.flow_control().on_threshold(lane, pauses);
}

void ReceiveBuffer::on_release_due() {
  catch_up();
  if (pauses_ != 0 && !releases_.empty()) scheduler_.schedule(release_, releases_.front().at);
}

void ReceiveBuffer::describe_unfinished(std::vector<std::string>& lines) const {
  std::int64_t cells = -std::int64_t{last_.cells};
  for (const PriorityGroup& group : groups_) cells += group.held();
  for (std::uint32_t index = 0; index < releases_.size(); ++index) cells -= releases_[index].cells;
  if (cells != 0)
    lines.push_back(fmt::format("{} holds {} cells of its buffer", core_.name, cells));
}

}  // namespace inflight
