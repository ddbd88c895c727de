#include "models/hca/hca_config.h"

#include "models/base/settings.h"

namespace inflight {
namespace {

bool is_rate_given(const Settings& settings) { return settings.entry("pcie.rate").given != "auto"; }

}  // namespace

BitRate PcieConfig::coded_rate() const {
  if (rate != kAuto) return rate;
  const BitRate raw = lanes * (BitRate{8'000'000'000} << (generation - 3));
  const BitRate coded = generation < 6 ? raw * 128 / 130 : raw * 242 / 256;
  return coded / 1'000'000 * 1'000'000;
}

double PcieConfig::tlp_rate() const {
  // Of a Gen6 flit's 242 bytes, 236 are for TLPs.
  return static_cast<double>(coded_rate()) * (generation < 6 ? 1 - link_overhead : 236.0 / 242);
}

Bytes HcaConfig::tx_buffer_at(BitRate rate) const {
  return tx_buffer != kAuto ? tx_buffer : 64 * kKiB * divide_up(rate, 400'000'000'000);
}

HcaConfig::HcaConfig() { apply_defaults(*this); }

void HcaConfig::declare(Settings& settings) {
  settings.add_idle_rules("hca", needs(Feature::Hardware) | needs(Feature::Timing));
  settings.add_idle_rules("pcie", needs(Feature::Hardware) | needs(Feature::Timing));
  settings.add_idle_rules("host", needs(Feature::Hardware));
  settings.add(tx_latency, Unit::Duration,
               {"hca.tx_latency", "150ns", "0ns", "1ms", Origin::Assumed,
                "From having a packet's payload to offering the packet to the link."});
  settings.add(rx_latency, Unit::Duration,
               {"hca.rx_latency", "150ns", "0ns", "1ms", Origin::Assumed,
                "From a packet's tail arriving to acting on it."});
  settings.add(tx_buffer, Unit::Size,
               {"hca.tx_buffer", "auto", "64B", "1GiB", Origin::Assumed,
                "Room for one lane's packets, from the request for their payload until they go. "
                "auto: 64KiB for each 400Gb/s, which covers the host's round trip."});
  settings.add(rx_buffer, Unit::Size,
               {"hca.rx_buffer", "auto", "64B", "1GiB", Origin::Assumed,
                "Input buffer of one virtual lane. auto: 128KiB, or switch.vl_buffer if larger, "
                "so that sizing the switch's buffer measures the switch."});
  settings.add(message_rate, Unit::Pace,
               {"hca.message_rate", "330M/s", "1k/s", "100G/s", Origin::Published,
                "Most messages that it starts each second."});
  settings.add(
      cached_contexts, Unit::Count,
      {"hca.cached_contexts", "4096", "1", "16777216", Origin::Assumed,
       "Queue pairs whose state is on the chip. For any other, an engine waits for a PCIe read."});
  settings.add(
      inline_limit, Unit::Size,
      {"hca.inline_limit", "auto", "0B", "1KiB", Origin::Published,
       "Largest message from host memory that travels in its WQE and needs no read of its own. "
       "auto: what fits 256 B with the WQE's headers, as in perftest: 236 B for a send, 220 for a "
       "write and 188 for a datagram."});
  settings.add(blueflame,
               {"hca.blueflame", "true", "", "", Origin::Published,
                "Whether a lone, small WQE goes with its doorbell, which saves fetching it."});
  transport.declare(settings);
  settings.add(pcie.generation, Unit::Count,
               {"pcie.generation", "5", "3", "6", Origin::Published, "Of the HCA's slot.",
                idle_if([this](auto& all) { return is_rate_given(all) && pcie.generation < 6; },
                        "pcie.rate is set", Feature::PcieGeneration)});
  settings.allow_words({"pcie", "gen"});
  settings.add_power_of_two(pcie.lanes, Unit::Count,
                            {"pcie.lanes", "16", "1", "64", Origin::Published, "Width of the slot.",
                             idle_if(is_rate_given, "pcie.rate is set", Feature::PcieLanes)});
  settings.allow_words({"x"});
  settings.add(pcie.rate, Unit::Rate,
               {"pcie.rate", "auto", "1Gb/s", "12800Gb/s", Origin::Published,
                "Rate of each direction after line coding. auto: by generation and lanes, 504Gb/s "
                "for Gen5 x16."});
  settings.mark_quoted_in_bytes();
  settings.add(pcie.link_overhead,
               {"pcie.link_overhead", "0.097", "0", "0.5", Origin::Published,
                "Share of that rate taken by PCIe's own acknowledgements and "
                "flow control. Gen6 carries those in its flits.",
                idle_if([this](auto&) { return pcie.generation >= 6; },
                        "Gen6 carries that in its flits", Feature::PcieGeneration)});
  settings.add(pcie.outstanding_reads, Unit::Count,
               {"pcie.outstanding_reads", "256", "1", "65536", Origin::Assumed,
                "DMA reads in flight. Each is for one packet, or up to 4 KiB of WQEs."});
  settings.add_power_of_two(
      pcie.max_payload, Unit::Size,
      {"pcie.max_payload", "256B", "128B", "4KiB", Origin::Assumed, "Largest payload of one TLP."});
  settings.add(pcie.latency, Unit::Duration,
               {"pcie.latency", "240ns", "0ns", "1ms", Origin::Assumed,
                "One way between the HCA and the host."});
  settings.add(memory_latency, Unit::Duration,
               {"host.memory_latency", "70ns", "0ns", "1ms", Origin::Assumed,
                "From a DMA read reaching the host to its data leaving."});
  settings.add(gpu_memory_latency, Unit::Duration,
               {"host.gpu_memory_latency", "300ns", "0ns", "1ms", Origin::Assumed,
                "The same for GPU memory, which collectives use.", needs(Feature::GpuMemory)});
  settings.add(post_time, Unit::Duration,
               {"host.post_time", "200ns", "0ns", "1ms", Origin::Assumed,
                "CPU time of one call that posts work requests. An HCA has one CPU.",
                needs(Feature::HostCpu)});
  settings.add(
      wqe_time, Unit::Duration,
      {"host.wqe_time", "10ns", "0ns", "1ms", Origin::Assumed,
       "CPU time for each further work request in the same call.", needs(Feature::HostCpu)});
  settings.add(poll_time, Unit::Duration,
               {"host.poll_time", "70ns", "0ns", "1ms", Origin::Assumed,
                "From a completion reaching memory to software seeing it."});
}

}  // namespace inflight
