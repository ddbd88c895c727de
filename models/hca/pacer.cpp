#include "models/hca/pacer.h"

namespace inflight {
namespace {

bool is_window_full(const QueuePair& queue_pair) {
  return !queue_pair.requester.has_repeats() &&
         queue_pair.connection.next() - queue_pair.connection.acknowledged() >=
             queue_pair.congestion->window();
}

}  // namespace

Pacer::Pacer(HcaCore& core) : core_(core) {
  for (const BitRate rate : parse_tenant_rates(core.config.transport.tenant_rates))
    tenants_.push_back({rate});
}

void Pacer::pace(QueuePair& queue_pair, Packet& packet, Time now) {
  Time wait = 0;
  if (CongestionControl* const control = queue_pair.congestion.get()) {
    wait = control->spacing(now, core_.port.wire().serialization(packet.wire_bytes));
    if (!is_reply(packet.opcode) && !is_datagram(packet.opcode) && is_window_full(queue_pair)) {
      queue_pair.holds |= QueuePair::kWindowFull;
      packet.ack_request = true;
    }
  }
  core_.use.paced.add(now, now + wait);
  if (Tenant& tenant = tenants_[packet.service_level]; tenant.rate > 0) {
    // A turn is booked after each packet, so a tenant's queue pairs share its rate in rotation.
    tenant.free = std::max(tenant.free, now) +
                  Serializer(static_cast<double>(tenant.rate)).time_for(packet.wire_bytes);
    core_.use.tenant_limited.add(now, tenant.free);
    wait = std::max(wait, tenant.free - now);
  }
  if (wait <= 0) return;
  queue_pair.holds |= QueuePair::kRateControl;
  core_.calendar.schedule(queue_pair.paced, now + wait);
}

bool Pacer::extend_wait(QueuePair& queue_pair) {
  const Time now = core_.calendar.now();
  const Time wait = queue_pair.congestion ? queue_pair.congestion->further_wait(now) : 0;
  if (wait <= 0) return false;
  core_.use.paced.add(now, now + wait);
  core_.calendar.schedule(queue_pair.paced, now + wait);
  return true;
}

void Pacer::on_progress(QueuePair& queue_pair, Time now) {
  const std::int64_t acknowledged = queue_pair.connection.acknowledged();
  Time sent = kNever;
  while (!queue_pair.timed.empty() && queue_pair.timed.front().sequence < acknowledged)
    sent = queue_pair.timed.pop().sent;
  if (sent != kNever) {
    queue_pair.congestion->on_round_trip(
        now, now - sent, acknowledged - std::exchange(queue_pair.last_timed, acknowledged));
  }
  if (!is_window_full(queue_pair))
    queue_pair.holds &= static_cast<std::uint8_t>(~QueuePair::kWindowFull);
}

void Pacer::on_retransmission(QueuePair& queue_pair) {
  queue_pair.timed = {};
  queue_pair.holds &= static_cast<std::uint8_t>(~QueuePair::kWindowFull);
}

}  // namespace inflight
