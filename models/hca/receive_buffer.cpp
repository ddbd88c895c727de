#include "models/hca/receive_buffer.h"

#include <fmt/core.h>

#include "models/link/pfc/cell_buffer.h"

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
  if (paused_ != 0) scheduler_.schedule(release_, releases_.front().at);
}

void ReceiveBuffer::catch_up() {
  if (last_.cells > 0) releases_.push_in_time_order(std::exchange(last_, {}));
  while (!releases_.empty() && releases_.front().at <= scheduler_.now()) {
    const Release done = releases_.pop();
    if ((paused_ >> done.lane & 1) != 0) {
      release_while_paused(done);
    } else {
      accounts_[done.lane].cells -= done.cells;
    }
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
  Account& account = accounts_[packet.lane];
  const bool is_lossless = (lossless_ >> packet.lane & 1) != 0;
  if ((paused_ >> packet.lane & 1) == 0 && account.cells + cells_of(packet) <= own_cells_) {
    account.cells += cells_of(packet);
  } else if (!is_lossless || !take_headroom(packet)) {
    core_.port.count_discard(packet.lane);
    return core_.runtime.drop(packet,
                              is_lossless ? DropReason::HeadroomFull : DropReason::OverThreshold,
                              core_.port.path());
  }
  engine_.on_packet(packet);
}

bool ReceiveBuffer::take_headroom(const Packet& packet) {
  Account& account = accounts_[packet.lane];
  const bool fits = account.in_headroom + cells_of(packet) <= headroom_;
  if (fits) account.in_headroom += cells_of(packet);
  // Only a release can end a pause, so a priority that holds nothing must not begin one.
  if ((paused_ >> packet.lane & 1) == 0 && account.cells + account.in_headroom > 0) {
    paused_ |= static_cast<std::uint8_t>(1U << packet.lane);
    core_.port.pause_peer(packet.lane, true);
    if (!releases_.empty()) scheduler_.schedule(release_, releases_.front().at);
  }
  return fits;
}

void ReceiveBuffer::release_while_paused(const Release& done) {
  Account& account = accounts_[done.lane];
  const std::uint32_t from_headroom = std::min(done.cells, account.in_headroom);
  account.in_headroom -= from_headroom;
  account.cells -= done.cells - from_headroom;
  if (account.in_headroom > 0) return;
  paused_ &= static_cast<std::uint8_t>(~(1U << done.lane));
  core_.port.pause_peer(done.lane, false);
}

void ReceiveBuffer::on_release_due() {
  catch_up();
  if (paused_ != 0 && !releases_.empty()) scheduler_.schedule(release_, releases_.front().at);
}

void ReceiveBuffer::describe_unfinished(std::vector<std::string>& lines) const {
  std::int64_t cells = -std::int64_t{last_.cells};
  for (const Account& account : accounts_) cells += account.cells + account.in_headroom;
  for (std::uint32_t index = 0; index < releases_.size(); ++index) cells -= releases_[index].cells;
  if (cells != 0)
    lines.push_back(fmt::format("{} holds {} cells of its buffer", core_.name, cells));
}

}  // namespace inflight
