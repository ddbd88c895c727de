#pragma once

#include <functional>
#include <memory>
#include <string>

#include "models/kernel/calendar.h"
#include "models/link/bit_errors.h"
#include "models/link/protocol.h"
#include "models/link/wire_monitor.h"

namespace inflight {

struct Runtime;

/// The direction of a cable that a port drives. It sends packets one behind the other, each through
/// the port's socket with the delay of its first byte.
///
/// Timed: serialization, FEC and the cable. Left out: link training.
class Wire {
 public:
  /// Hears of each packet that a bit error makes unreadable, and when that packet started.
  using LossHandler = std::function<void(const Packet&, LinkPhase, Time start)>;

  /// `latency` is from a packet's start until its first byte arrives. `path` must outlive it.
  Wire(const std::string& path, BitRate rate, Time latency, Runtime& runtime);

  /// Call it once `socket` is bound.
  void start(LinkInitiatorSocket& socket) { peer_ = socket.operator->(); }

  /// Sends `packet` now, or right behind those that are already on the wire.
  void send(Packet& packet, LinkPhase phase, Time now) {
    const Time start = std::max(now, free_);
    free_ = start + serializer_.time_for(packet.wire_bytes);
    packet.head = start + latency_;
    packet.tail = free_ + latency_;
    if (rarely(errors_ != nullptr)) add_errors(packet, phase, start);
    monitor_.note(packet, phase);
    transport(packet, phase, calendar_.delay_until(packet.head));
  }

  /// Sends an Initialise, which takes no time.
  void initialise(Packet& packet) {
    transport(packet, LinkPhase::Initialise, sc_core::SC_ZERO_TIME);
  }

  /// When the packets that have started will have left.
  Time free() const { return free_; }
  Time serialization(Bytes bytes) const { return serializer_.time_for(bytes); }

  bool is_up() const { return is_up_; }
  void set_up(bool up);
  BitRate rate() const { return rate_; }
  void set_rate(BitRate rate);
  void set_bit_error_rate(double rate);
  void on_loss(LossHandler handler) { on_loss_ = std::move(handler); }

  WireMonitor& monitor() { return monitor_; }
  const WireMonitor& monitor() const { return monitor_; }
  /// Fetches the object that the socket is bound to: see Event::prefetch.
  void prefetch_socket() const { prefetch_lines(peer_, 2 * kCacheLine); }
  /// How long it has been in use so far.
  Time busy() const { return monitor_.busy() - std::max<Time>(free_ - calendar_.now(), 0); }
  std::int64_t times_down() const { return times_down_; }

 private:
  void transport(Packet& packet, LinkPhase phase, sc_core::sc_time delay) {
    if (rarely(peer_->nb_transport_fw(packet, phase, delay) != tlm::TLM_COMPLETED)) refuse_peer();
  }
  void add_errors(Packet& packet, LinkPhase phase, Time start);
  [[noreturn]] void refuse_peer() const;

  Time free_ = 0;
  Serializer serializer_;
  Time latency_;
  Calendar& calendar_;
  tlm::tlm_fw_nonblocking_transport_if<Packet, LinkPhase>* peer_ = nullptr;  ///< The socket's.
  std::unique_ptr<BitErrors> errors_;
  bool is_up_ = true;
  WireMonitor monitor_;
  BitRate rate_;
  std::int64_t times_down_ = 0;
  LossHandler on_loss_;
  const std::string& path_;
  std::uint64_t seed_;
};

}  // namespace inflight
