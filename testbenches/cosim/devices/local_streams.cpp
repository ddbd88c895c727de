#include "testbenches/cosim/devices/local_streams.h"

namespace inflight {

LocalStreams::LocalStreams(const ClockedPins& pins, int ports, Bytes width)
    : up_(pins, "up", false, width),
      down_(pins, "down", true, width),
      ready_(pins["down_tready_o"]),
      room_(pins["down_room_o"]),
      release_lane_(pins["release_lane_i"]),
      release_blocks_(pins["release_blocks_i"]),
      ports_(ports) {}

void LocalStreams::send(int port, VirtualLane lane, Frame frame, bool is_urgent) {
  auto& waiting = ports_[port].waiting;
  waiting.resize(std::max<std::size_t>(waiting.size(), 2 * lane + 2));
  waiting[2 * lane + (is_urgent ? 0 : 1)].push_back(std::move(frame));
}

void LocalStreams::release(int port, VirtualLane lane, Bytes blocks, Time at) {
  auto& releases = ports_[port].releases;
  auto place = releases.end();
  while (place != releases.begin() && place[-1].at > at) --place;
  releases.insert(place, {at, lane, blocks});
}

bool LocalStreams::is_backed_up(int port, VirtualLane lane, Time now) const {
  const auto& waiting = ports_[port].waiting;
  const std::size_t queue = 2 * lane + 1;
  return queue < waiting.size() && !waiting[queue].empty() && waiting[queue].front().start <= now;
}

Time LocalStreams::next_work() const {
  Time next = kNever;
  for (const Port& port : ports_) {
    if (port.going) return 0;
    if (!port.releases.empty()) next = std::min(next, port.releases.front().at);
    for (const std::deque<Frame>& queue : port.waiting) {
      if (!queue.empty()) next = std::min(next, queue.front().start);
    }
  }
  return next;
}

void LocalStreams::choose(int port, Time now) {
  Port& own = ports_[port];
  const std::size_t lanes = own.waiting.size() / 2;
  for (std::size_t step = 1; step <= lanes; ++step) {
    const std::size_t lane = (own.turn + step) % lanes;
    if (!room_.bit(16 * port + static_cast<int>(lane))) continue;
    for (std::deque<Frame>* queue : {&own.waiting[2 * lane], &own.waiting[2 * lane + 1]}) {
      if (queue->empty() || queue->front().start > now) continue;
      own.going = std::move(queue->front());
      queue->pop_front();
      own.sent = 0;
      own.turn = lane;
      return;
    }
  }
}

void LocalStreams::show(int port, Time now) {
  Port& own = ports_[port];
  if (!own.going) choose(port, now);
  if (own.going) {
    own.shows_last = down_.show(port, *own.going, own.sent);
  } else {
    down_.show_nothing(port);
  }
  if (std::exchange(own.has_released, false)) release_blocks_.set_field(port, 7, 0);
  if (own.releases.empty() || own.releases.front().at > now) return;
  release_lane_.set_field(port, 4, own.releases.front().lane);
  release_blocks_.set_field(port, 7, own.releases.front().blocks);
  own.releases.pop_front();
  own.has_released = true;
}

std::optional<Frame> LocalStreams::sample(int port) {
  Port& own = ports_[port];
  if (own.going && ready_.bit(port)) {
    own.sent += down_.width();
    if (own.shows_last) own.going.reset();
  }
  if (!up_.is_valid(port) || !up_.take(port, own.coming)) return std::nullopt;
  return std::exchange(own.coming, {});
}

}  // namespace inflight
