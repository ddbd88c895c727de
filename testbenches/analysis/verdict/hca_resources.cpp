// What a message needs of an HCA and its host, from the CPU that posts it to PCIe at the far end.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

using namespace metric;
using Kind = Resource::Kind;

Advice faster_pcie(const Evidence& evidence) {
  const Adviser& adviser = evidence.adviser;
  if (adviser.is_users("pcie.rate")) return adviser.raise("pcie.rate");
  constexpr std::int64_t kNewest = 6;
  const std::int64_t next = std::min(evidence.config().hca.pcie.generation + 1, kNewest);
  return first_of({adviser.choose("raise pcie.generation", "pcie.generation", std::to_string(next)),
                   adviser.raise("pcie.lanes")});
}

Advice faster_posting(const Evidence& evidence) {
  return because(
      "post fewer and larger messages, or use a faster CPU",
      together(evidence.adviser.lower("host.post_time"), evidence.adviser.lower("host.wqe_time")));
}

Advice larger_cache(const Evidence& evidence) {
  // Doubling one that holds a small part of the queue pairs would hardly spare a miss.
  return evidence.adviser.raise("hca.cached_contexts",
                                static_cast<double>(HcaConfig().cached_contexts));
}

class Host {
 public:
  Host(const Evidence& evidence, Resources& resources, int hca)
      : evidence_(evidence), resources_(resources), hca_(hca), use_(evidence.device(hca)) {}

  /// `doing` completes "node3 spent 40% of the time".
  int add(std::string_view part, Kind kind, const Metric& time, const char* doing,
          Advice (*advise)(const Evidence&), std::vector<int> next = {},
          std::optional<double> need = {}) {
    const double counted = evidence_.of_a_rank(use_[time]);
    const double taken = std::max(counted, need.value_or(0));
    const auto describe = [&evidence = evidence_, hca = hca_, taken, doing, advise] {
      const std::string& name = evidence.name(hca);
      return Finding{"hca", name, 0,
                     fmt::format("{} spent {} of the time {}", name, percent(taken), doing),
                     advise(evidence)};
    };
    Resource resource{part, kind, taken, describe, std::move(next), need};
    resource.was_waited_for = counted > 0;
    return resources_.add(std::move(resource));
  }

  int add_pcie(const Metric& time, const char* doing) {
    const double taken = evidence_.of_a_rank(use_[time]);
    return resources_.add(
        {"pcie", Kind::Server, taken, [&evidence = evidence_, hca = hca_, taken, doing] {
           const std::string& name = evidence.name(hca);
           return Finding{"pcie", name, 0,
                          fmt::format("{}'s PCIe link was busy {} of the time {} memory", name,
                                      percent(taken), doing),
                          faster_pcie(evidence)};
         }});
  }

  /// By Little's law: how long a window is full if each of `count` things holds one of its `places`
  /// while memory answers, and for `beyond`.
  double need_of(double count, std::int64_t places, Time beyond) const {
    const HcaConfig& config = evidence_.config().hca;
    const Time memory = evidence_.activity.gpus.children().empty() ? config.memory_latency
                                                                   : config.gpu_memory_latency;
    const auto each = static_cast<double>(2 * config.pcie.latency + memory + beyond);
    return evidence_.of_a_rank(static_cast<Time>(count * each / static_cast<double>(places)));
  }

 private:
  const Evidence& evidence_;
  Resources& resources_;
  int hca_;
  const Statistics& use_;
};

}  // namespace

void add_hcas(const Evidence& evidence, Resources& resources, Waypoints& waypoints) {
  const HcaConfig& config = evidence.config().hca;
  for (int hca = 0; hca < evidence.topology().hcas; ++hca) {
    const Statistics& use = evidence.device(hca);
    if (use.values().empty()) continue;
    Host host(evidence, resources, hca);
    const int to_host = host.add_pcie(kPcieToHost, "writing to");
    const int from_host = host.add_pcie(kPcieFromHost, "reading from");
    const int posting =
        host.add("posting", Kind::Server, kPosting, "posting work from its CPU", faster_posting);
    // Half of what NCCL posts is sent ahead of the data, and costs nothing while none waits.
    resources[posting].taken = evidence.of_a_rank((use[kAwaitingCpu] + use[kPosting]) / 2);

    std::vector<int>& inside = waypoints.inside[hca];
    std::vector<int> sending = inside;
    append(sending, std::vector{to_host, from_host});
    for (const auto& [port, first] : waypoints.outputs[hca]) sending.push_back(first);
    sending.push_back(host.add(
        "message rate", Kind::Server, kStartingMessages, "starting messages, at its message rate",
        [](const Evidence& all) { return all.adviser.raise("hca.message_rate"); }));
    sending.push_back(host.add(
        "tags", Kind::Holder, kAwaitingTag, "waiting for memory, with every PCIe tag in use",
        [](const Evidence& all) { return all.adviser.raise("pcie.outstanding_reads"); }, sending,
        host.need_of(use.real(kPcieReads), config.pcie.outstanding_reads, 0)));
    const char* const fetching = "fetching contexts that its cache had lost";
    sending.push_back(
        host.add("contexts", Kind::Holder, kSendAwaitingContext, fetching, larger_cache, sending));
    const Bytes packet = evidence.config().largest_packet();
    const int buffer = host.add(
        "send buffer", Kind::Holder, kSendBufferFull,
        "waiting for memory, with its send buffer spoken for",
        [](const Evidence& all) {
          return all.adviser.raise("hca.tx_buffer",
                                   4 * static_cast<double>(all.config().largest_packet()));
        },
        sending,
        host.need_of(use.real(kBytesFetched),
                     config.tx_buffer / packet * evidence.config().link.mtu, config.tx_latency));
    // Only PCIe's own queue adds to that round trip.
    resources[buffer].burstiness = 1.25;

    inside.push_back(to_host);
    inside.push_back(host.add("contexts", Kind::Holder, kReceiveAwaitingContext, fetching,
                              larger_cache, {to_host, from_host}));
    // The receive engine waits for a context and for PCIe in turn.
    resources[inside.back()].taken =
        evidence.of_a_rank(use[kReceiveAwaitingContext] + use[kPcieToHost]);
    inside.push_back(host.add("atomics", Kind::Server, kInAtomics,
                              "reading the operands of atomics, one at a time",
                              [](const Evidence& all) {
                                return together(all.adviser.lower("pcie.latency"),
                                                all.adviser.lower("host.memory_latency"));
                              }));
  }
}

}  // namespace inflight
