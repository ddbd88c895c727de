#include "models/hca/hca_core.h"

#include <fmt/core.h>

#include "models/base/errors.h"

namespace inflight {
namespace {

constexpr Bytes kCqeBytes = 64;
/// Kalia et al. put a connection's state at about 375 bytes.
constexpr Bytes kContextBytes = 384;
constexpr Bytes kControlBytes = 4 * kKiB;

Completion completion_of(const QueuePair& queue_pair, const WorkRequest& request, Status status) {
  return {false, status, request.verb, queue_pair.number(), request.id, request.bytes};
}

}  // namespace

HcaCore::HcaCore(std::string its_name, const HcaConfig& its_config, Bytes its_mtu,
                 LinkPort& its_port, tlm::tlm_initiator_socket<>& socket, Runtime& its_runtime,
                 std::function<void()> on_unblocked)
    : calendar(its_runtime.calendar),
      runtime(its_runtime),
      port(its_port),
      mtu(its_mtu),
      dma(socket, its_config.pcie, calendar, runtime.payload, std::move(on_unblocked)),
      name(std::move(its_name)),
      config(its_config),
      random(runtime.seed, name, Chance::None) {}

std::uint32_t HcaCore::add_region(const RegionRequest& request) {
  const std::uint32_t key = request.key ? *request.key : next_key_++;
  std::string_view fault;
  if (request.bytes < 0) {
    fault = "the length is negative";
  } else if (request.key && key >= kFirstGivenKey) {
    fault = "a chosen key must be under 2^31";
  } else if ((request.access & (kRemoteWrite | kRemoteAtomic)) != 0 &&
             (request.access & kLocalWrite) == 0) {
    fault = "remote writes and atomics need kLocalWrite too";
  } else if (!regions_.emplace(key, Region{request, {}}).second) {
    fault = "it is taken";
  }
  if (fault.empty()) return key;
  throw InputError(fmt::format("{}: cannot register {} bytes under key {}: {}", name, request.bytes,
                               key, fault));
}

std::optional<HcaCore::Place> HcaCore::locate(MemoryAddress address, Bytes bytes, unsigned access) {
  if (bytes == 0) return Place{control(), false};
  const auto found = regions_.find(address.key);
  if (found == regions_.end()) return {};
  auto& [request, target] = found->second;
  if (address.offset < 0 || address.offset > request.bytes - bytes ||
      (request.access & access) != access) {
    return {};
  }
  if (!target) target = dma.target(request.address, request.bytes);
  return Place{*target + address.offset, request.on_gpu};
}

const DmaTarget& HcaCore::control() {
  if (!control_) control_ = dma.target(config.control_address, kControlBytes);
  return *control_;
}

void HcaCore::cache(QueuePair& queue_pair) {
  queue_pair.cached = true;
  if (static_cast<std::int64_t>(cached_.size()) < config.cached_contexts) {
    cached_.push_back(&queue_pair);
    return;
  }
  if (cached_.size() > 1) note_draw(Chance::ContextCache);
  QueuePair*& victim = cached_[random.below(static_cast<std::uint32_t>(cached_.size()))];
  std::exchange(victim, &queue_pair)->cached = false;
}

void HcaCore::fetch_context(QueuePair& queue_pair, Time now, DmaEngine::Done done) {
  ++counters.context_misses;
  cache(queue_pair);
  dma.write(now, control(), kContextBytes, nullptr);  // Writes back the evicted context.
  dma.read(now, control(), kContextBytes, nullptr, std::move(done));
}

void HcaCore::complete(CompletionHandler& handler, const Completion& completion, Time now) {
  const auto arrive = [this, &handler, completion](Time in_memory) {
    const Time seen = in_memory + config.poll_time;
    completions_.push({seen, &handler, completion});
    calendar.schedule(completion_, seen);
  };
  if (dma.is_direct(control())) {
    arrive(dma.bus().write(now, kCqeBytes) + dma.bus().latency());
  } else {
    dma.write(now, control(), kCqeBytes, nullptr, arrive);
  }
}

void HcaCore::deliver_completion() {
  const PendingCompletion pending = completions_.pop();
  if (!completions_.empty()) {
    calendar.schedule(completion_, std::max(completions_.front().at, calendar.now()));
  }
  pending.handler->on_completion(pending.completion);
}

void HcaCore::retire(QueuePair& queue_pair, Time now) {
  while (const std::optional<WorkRequest> request = queue_pair.requester.retire()) {
    if (request->signalled) {
      complete(*queue_pair.send_handler, completion_of(queue_pair, *request, Status::Success), now);
    }
  }
  if (const Status fault = queue_pair.requester.fault(); fault != Status::Success) {
    fail(queue_pair, fault, now);
  }
}

void HcaCore::fail(QueuePair& queue_pair, Status status, Time now) {
  queue_pair.failure = status;
  queue_pair.timer.stop();
  if (queue_pair.early) {
    for (const auto& [sequence, packet] : *queue_pair.early) runtime.packets.give_back(*packet);
    queue_pair.early.reset();
  }
  flush(queue_pair, queue_pair.failed_as_responder ? Status::Flushed : status, now);
}

void HcaCore::flush(QueuePair& queue_pair, Status first, Time now) {
  while (queue_pair.requester.outstanding() > 0) {
    const WorkRequest request = queue_pair.requester.flush();
    complete(*queue_pair.send_handler,
             completion_of(queue_pair, request, std::exchange(first, Status::Flushed)), now);
  }
  while (!queue_pair.receives.empty()) {
    ReceiveRequest& receive = queue_pair.receives.front();
    complete(*queue_pair.receive_handler,
             {true, Status::Flushed, Verb::Send, queue_pair.number(), receive.id}, now);
    if (receive.count == ReceiveRequest::kEndless || --receive.count == 0)
      queue_pair.receives.pop();
  }
}

}  // namespace inflight
