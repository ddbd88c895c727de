#pragma once

#include <algorithm>

#include "models/base/hints.h"
#include "models/base/ring_queue.h"
#include "models/hca/hca_config.h"
#include "models/stats/busy_time.h"

namespace inflight {

/// The two directions of an HCA's PCIe link. A transfer is cut into TLPs, waits for those before
/// it, and then takes the link's latency. Calls must come in time order. No SystemC.
class PcieBus {
 public:
  // Framing, sequence number, a header with a 64-bit address, and LCRC.
  static constexpr Bytes kRequestOverhead = 24;
  static constexpr Bytes kCompletionOverhead = 20;

  explicit PcieBus(const PcieConfig& config)
      : serializer_(config.tlp_rate()),
        request_time_(serializer_.time_for(kRequestOverhead)),
        latency_(config.latency),
        payload_bits_(__builtin_ctzll(config.max_payload)),
        free_tags_(static_cast<std::uint32_t>(config.outstanding_reads)) {}

  Time latency() const { return latency_; }
  /// When the HCA's last write or request will have left it.
  Time upstream_free() const { return upstream_free_; }

  Time upstream_busy() const { return upstream_busy_; }
  Time downstream_busy() const { return downstream_busy_; }
  std::int64_t reads() const { return reads_; }
  Time awaiting_tag() const { return awaiting_tag_.total(0); }

  /// The time that a write of `bytes` takes on the link.
  Time write_time(Bytes bytes) const { return time_for(bytes, kRequestOverhead); }

  /// The HCA writes to memory. Returns when the last byte has left the HCA.
  Time write(Time now, Bytes bytes) {
    return book(upstream_free_, upstream_busy_, now, write_time(bytes));
  }

  /// False while every tag is with a read whose answer is not yet known.
  bool can_ask() const { return free_tags_ > 0 || !tags_due_.empty(); }

  /// The HCA asks to read memory, once it has a tag. Returns when the request reaches the host.
  Time ask(Time now) {
    book(upstream_free_, upstream_busy_, now, request_time_);
    ++reads_;
    if (tags_due_.empty() || (free_tags_ > 0 && tags_due_.front() > now)) {
      --free_tags_;
      return upstream_free_ + latency_;
    }
    const Time tagged = tags_due_.pop() + request_time_;
    if (rarely(tagged > upstream_free_)) awaiting_tag_.add(upstream_free_, tagged);
    return std::max(upstream_free_, tagged) + latency_;
  }

  /// The host has a read's data at `found`. Returns when the last byte has reached the HCA.
  Time answer(Time found, Bytes bytes) {
    book(downstream_free_, downstream_busy_, found, time_for(bytes, kCompletionOverhead));
    tags_due_.push(downstream_free_ + latency_);
    return downstream_free_ + latency_;
  }

  /// The CPU writes to the HCA, starting at `at`. Returns when the last byte has reached it. A
  /// posted write passes the completions of reads, and delays them.
  Time write_from_host(Time at, Bytes bytes) {
    const Time length = write_time(bytes);
    host_writes_free_ = std::max(at, host_writes_free_) + length;
    downstream_busy_ += length;
    if (downstream_free_ > at) downstream_free_ += length;
    return host_writes_free_ + latency_;
  }

 private:
  static Time book(Time& free, Time& busy, Time from, Time length) {
    busy += length;
    return free = std::max(from, free) + length;
  }

  Time time_for(Bytes bytes, Bytes overhead) const {
    const Bytes tlps = (bytes + (Bytes{1} << payload_bits_) - 1) >> payload_bits_;
    return serializer_.time_for(((bytes + 3) & ~Bytes{3}) + tlps * overhead);
  }

  Serializer serializer_;
  Time request_time_;
  Time latency_;
  Time upstream_free_ = 0;
  Time downstream_free_ = 0;
  Time upstream_busy_ = 0;
  Time downstream_busy_ = 0;
  std::int64_t reads_ = 0;
  int payload_bits_;
  std::uint32_t free_tags_;
  RingQueue<Time> tags_due_;  ///< When each answered read gives its tag back.
  Time host_writes_free_ = 0;
  BusyTime awaiting_tag_;
};

}  // namespace inflight
