#pragma once

#include "models/transport/transport_config.h"

namespace inflight {

struct PcieConfig {
  /// `rate`, or where that is "auto", that of the generation and lanes.
  BitRate coded_rate() const;
  /// The part of that rate that carries TLPs.
  double tlp_rate() const;

  std::int64_t generation;
  std::int64_t lanes;
  BitRate rate;
  double link_overhead;
  Bytes max_payload;
  std::int64_t outstanding_reads;
  Time latency;
};

/// An HCA and the host behind it. The fields are explained in declare().
struct HcaConfig {
  HcaConfig();
  void declare(Settings& settings);

  /// `tx_buffer`, or where that is "auto", what a link of `rate` needs.
  Bytes tx_buffer_at(BitRate rate) const;

  Time tx_latency;
  Time rx_latency;
  Bytes tx_buffer;
  Bytes rx_buffer;
  std::int64_t message_rate;
  std::int64_t cached_contexts;
  Bytes inline_limit;
  bool blueflame;
  TransportConfig transport;
  PcieConfig pcie;
  Time post_time;
  Time wqe_time;
  Time poll_time;
  Time memory_latency;
  Time gpu_memory_latency;

  /// Where the DMA for WQEs, CQEs and queue-pair contexts goes, within 4 KiB. It is timed, but
  /// carries only zeros. Not a setting.
  std::uint64_t control_address = 0;
  /// How long the link's other end takes from choosing a packet to sending it, which an Ethernet
  /// HCA's headroom must allow for. Not a setting either.
  Time peer_transmit = 0;
};

/// The smallest buffer that `hca.rx_buffer: auto` gives.
constexpr Bytes kDefaultRxBuffer = 128 * kKiB;

}  // namespace inflight
