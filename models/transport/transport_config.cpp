#include "models/transport/transport_config.h"

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"

namespace inflight {

TransportConfig::TransportConfig() { apply_defaults(*this); }

void TransportConfig::declare(Settings& settings) {
  for (const std::string name : {"becn", "dcqcn", "swift"}) {
    settings.add_idle_rules("hca." + name,
                            needs("hca.congestion_control", {name}, Feature::CongestionControl));
  }
  settings.add(ack_interval, Unit::Count,
               {"hca.ack_interval", "32", "1", "65536", Origin::Assumed,
                "Most packets covered by one acknowledgement. A message's last always gets one.",
                needs(Feature::Acknowledgements)});
  settings.add(timeout, Unit::Duration,
               {"hca.timeout", "67108864ns", "1us", "100s", Origin::Published,
                "How long a sender waits for an acknowledgement before it goes back. Real HCAs "
                "take 4.096 us x 2^n; the default is perftest's n = 14, and NCCL uses 20.",
                needs(Feature::Acknowledgements)});
  settings.add(
      retries, Unit::Count,
      {"hca.retries", "7", "0", "7", Origin::Published,
       "Times in a row that a sender goes back without progress before its queue pair fails.",
       needs(Feature::Acknowledgements)});
  settings.add(rnr_retries, Unit::Count,
               {"hca.rnr_retries", "7", "0", "7", Origin::Published,
                "The same for a receiver that is not ready. 7 is without limit.",
                needs(Feature::ReceiverNotReady)});
  settings.add(
      rnr_timer, Unit::Duration,
      {"hca.rnr_timer", "640us", "10us", "655360us", Origin::Published,
       "How long such a receiver tells the sender to wait, rounded up to an RNR timer code.",
       needs(Feature::ReceiverNotReady)});
  settings.add(outstanding_reads, Unit::Count,
               {"hca.outstanding_reads", "16", "1", "255", Origin::Published,
                "RDMA reads and atomics that a queue pair may have in flight."});
  settings.add(reorder_window, Unit::Count,
               {"hca.reorder_window", "auto", "0", "1048576", Origin::Assumed,
                "How many packets ahead a receiver takes out of order. With 0 a gap gets a NAK. "
                "auto: 4096 with adaptive routing or selective repeat, otherwise 0."});
  settings.add(retransmission, {"go_back_n", "selective"},
               {"hca.retransmission", "go_back_n", "", "", Origin::Scenario,
                "selective: a receiver keeps what comes after a gap, and asks once for just what "
                "is missing. A timeout still goes back."});
  settings.add(reorder_timeout, Unit::Duration,
               {"hca.reorder_timeout", "auto", "0ns", "1s", Origin::Assumed,
                "How long it first waits for that to come by another path. auto: 50us with "
                "adaptive or flowlet routing, otherwise 0.",
                needs("hca.retransmission", {"selective"}, Feature::SelectiveRepeat)});
  settings.add_text(tenant_rates, "SL:RATE,... or none",
                    [](const std::string& text) { parse_tenant_rates(text); },
                    {"hca.tenant_rates", "none", "", "", Origin::Scenario,
                     "The most that each HCA sends for a tenant, which is a service level, as in "
                     "1:100Gb/s. Headers count."});
  settings.add_text(congestion_control, "a registered name", [](const std::string&) {},
                    {"hca.congestion_control", "none", "", "", Origin::Scenario,
                     "none; becn, InfiniBand's table-driven rate control; dcqcn; or swift, which "
                     "goes by delay. What Quantum and Spectrum-X run is undisclosed."});
  settings.add(cnp_service_level, Unit::Count,
               {"hca.cnp_service_level", "auto", "0", "15", Origin::Published,
                "Of congestion notifications. auto: 6 on Ethernet, and otherwise that of the "
                "marked packet."});
  settings.add(becn.increase, Unit::Count,
               {"hca.becn.increase", "1", "1", "255", Origin::Assumed,
                "What each BECN adds to a queue pair's index into the congestion control table."});
  settings.add(becn.limit, Unit::Count,
               {"hca.becn.limit", "511", "1", "65535", Origin::Assumed, "The largest index."});
  settings.add(becn.timer, Unit::Duration,
               {"hca.becn.timer", "5us", "100ns", "1s", Origin::Assumed,
                "The index falls by one this often. Flows that send less often than this cannot be "
                "slowed further."});
  settings.add(
      becn.step,
      {"hca.becn.step", "0.0005", "0.00001", "1000", Origin::Assumed,
       "The table: after a packet come this many packet times for the square of the index."});
  declare_dcqcn(settings);
  declare_swift(settings);
}

/// Under mlx5's names, with its defaults.
void TransportConfig::declare_dcqcn(Settings& settings) {
  const auto add = [&](std::int64_t& field, Unit unit, const std::string& name, const char* initial,
                       const char* lowest, const char* highest, const char* meaning) {
    settings.add(field, unit,
                 {"hca.dcqcn." + name, initial, lowest, highest, Origin::Published, meaning});
  };
  add(dcqcn.cnp_gap, Unit::Duration, "min_time_between_cnps", "4us", "0ns", "1s",
      "Least time between a receiver's CNPs for one queue pair.");
  add(dcqcn.gain, Unit::Count, "dce_tcp_g", "1019", "1", "1023",
      "The share of alpha, out of 1024, that each period keeps. A CNP adds the rest.");
  add(dcqcn.alpha_period, Unit::Duration, "dce_tcp_rtt", "1us", "100ns", "1s", "That period.");
  add(dcqcn.initial_alpha, Unit::Count, "initial_alpha_value", "1023", "1", "1023",
      "Alpha at a queue pair's first CNP.");
  add(dcqcn.first_rate, Unit::Rate, "rate_to_set_on_first_cnp", "0Mb/s", "0Mb/s", "6400Gb/s",
      "The rate that is then cut. 0 is the link's.");
  add(dcqcn.monitor_period, Unit::Duration, "rate_reduce_monitor_period", "4us", "0ns", "1s",
      "Least time between two cuts of the rate.");
  add(dcqcn.cut_shift, Unit::Count, "rpg_gd", "11", "1", "20",
      "A cut takes alpha over 2 to this power off the rate.");
  add(dcqcn.least_percent, Unit::Count, "rpg_min_dec_fac", "50", "0", "100",
      "But it leaves this many percent.");
  settings.allow_words({"%"});
  add(dcqcn.least_rate, Unit::Rate, "rpg_min_rate", "1Mb/s", "1Mb/s", "6400Gb/s", "And this rate.");
  settings.add(
      dcqcn.always_clamps,
      {"hca.dcqcn.clamp_tgt_rate", "false", "", "", Origin::Published,
       "Whether every cut first sets the target to the rate, and not only one after a rise."});
  settings.add(dcqcn.clamps_after_timer,
               {"hca.dcqcn.clamp_tgt_rate_after_time_inc", "true", "", "", Origin::Published,
                "Whether a rise by the timer counts for that, as one by the byte counter does."});
  add(dcqcn.time_reset, Unit::Duration, "rpg_time_reset", "300us", "1us", "1s",
      "After this long without a cut, the rate goes half way to its target.");
  add(dcqcn.byte_reset, Unit::Size, "rpg_byte_reset", "2097088B", "64B", "1024GiB",
      "Likewise after this much is sent. mlx5's 32767 is read as 64-byte units.");
  add(dcqcn.threshold, Unit::Count, "rpg_threshold", "1", "0", "31",
      "Rises that leave the target as it is.");
  add(dcqcn.additive, Unit::Rate, "rpg_ai_rate", "5Mb/s", "1Mb/s", "6400Gb/s",
      "What the next rise adds to the target.");
  add(dcqcn.hyper, Unit::Rate, "rpg_hai_rate", "50Mb/s", "1Mb/s", "6400Gb/s",
      "What each later one adds.");
}

void TransportConfig::declare_swift(Settings& settings) {
  settings.add(swift.target, Unit::Duration,
               {"hca.swift.target", "4us", "0ns", "1s", Origin::Assumed,
                "The queueing delay to aim for, above the shortest round trip seen."});
  settings.add(swift.scaling_range, Unit::Duration,
               {"hca.swift.scaling_range", "20us", "0ns", "1s", Origin::Assumed,
                "What is added to that as the window falls from 100 packets to a tenth of one."});
  settings.add(swift.increase, {"hca.swift.increase", "1", "0.001", "1000", Origin::Assumed,
                                "Packets that the window gains in a round trip under the target."});
  settings.add(swift.beta,
               {"hca.swift.beta", "0.8", "0.001", "1", Origin::Assumed,
                "Once in a round trip over the target, it loses this much of the excess's share."});
  settings.add(swift.most_decrease,
               {"hca.swift.most_decrease", "0.5", "0.001", "0.999", Origin::Assumed,
                "But at most this share, which is also what a loss costs."});
  settings.add(swift.initial_window, Unit::Size,
               {"hca.swift.initial_window", "512KiB", "256B", "1GiB", Origin::Assumed,
                "The first window. The default covers a two-level fabric at 400Gb/s."});
}

TenantRates parse_tenant_rates(const std::string& text) {
  constexpr BitRate kMinRate = 1'000'000;
  TenantRates rates{};
  if (lower_case(text) == "none") return rates;
  for (const std::string& entry : split(text, ",;")) {
    const std::vector<std::string> parts = split(entry, ":");
    const std::size_t level =
        parts.size() == 2 ? parse_quantity(parts[0], Unit::Count) : rates.size();
    if (level >= rates.size() || rates[level] != 0 ||
        (rates[level] = parse_quantity(parts[1], Unit::Rate)) < kMinRate) {
      throw InputError("'" + entry +
                       "' is not SL:RATE, for a new service level of 0 to 15 and at least 1Mb/s; "
                       "write it like 1:100Gb/s");
    }
  }
  return rates;
}

std::uint8_t TransportConfig::rnr_code() const {
  for (std::uint8_t code = 1; code < 32; ++code) {
    if (rnr_time(code) >= rnr_timer) return code;
  }
  return 0;
}

Time rnr_time(std::uint8_t code) {
  // 10, 20, 30, 40, 60, 80, 120 us and so on. Code 0 is the longest, where 32 would stand.
  const int place = code == 0 ? 32 : code;
  if (place == 1) return 10 * kMicrosecond;
  return (place % 2 == 0 ? 20 : 30) * kMicrosecond << (place / 2 - 1);
}

}  // namespace inflight
