#include "models/hca/hca.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/hca/receive_buffer.h"

namespace inflight {
namespace {

std::string_view cause_of_failure(const QueuePair& queue_pair) {
  const Status status = queue_pair.failure;
  if (!queue_pair.failed_as_responder && status != Status::Success) return describe(status);
  if (status == Status::RemoteAccessError) {
    return "it refused the key, bounds or access rights of its peer's request";
  }
  return status == Status::RemoteInvalidRequest
             ? "its peer sent a misaligned atomic, or more than a receive request holds"
             : "a receive request is too short, or has a wrong key, bounds or access rights";
}

Bytes rx_buffer_of(const HcaConfig& config) {
  return config.rx_buffer == kAuto ? kDefaultRxBuffer : config.rx_buffer;
}

HcaConfig on_link(HcaConfig config, const LinkConfig& link, const LinkPort& port) {
  config.transport.line_rate = link.rate;
  config.transport.mtu = link.mtu;
  // An HCA's port has no transmit stage of its own, so its arbiter's cycles are part of tx_latency.
  config.tx_latency = std::max<Time>(config.tx_latency - port.egress().arbiter_lag(), 0);
  return config;
}

QueuePair& require(const HcaCore& core, std::uint32_t number) {
  QueuePair* const found = core.find(number);
  if (found == nullptr) throw InputError(fmt::format("{} has no queue pair {}", core.name, number));
  return *found;
}

[[noreturn]] void refuse(const HcaCore& core, const QueuePair& queue_pair,
                         const std::string& fault) {
  throw InputError(fmt::format("{} queue pair {}: {}", core.name, queue_pair.number(), fault));
}

void check(const HcaCore& core, const QueuePair& queue_pair, const WorkRequest& request) {
  const bool datagrams = queue_pair.requester.config().datagrams;
  const Bytes largest = datagrams ? core.mtu : kMaxMessage;
  std::string fault;
  if (request.bytes < 0 || request.bytes > largest) {
    fault = fmt::format("a message of {} bytes is outside 0 to {}", request.bytes, largest);
  } else if (datagrams && request.verb != Verb::Send) {
    fault = "a datagram can only be a send";
  } else if (request.verb > Verb::Read && request.bytes != 8) {
    fault = "an atomic has 8 bytes";
  } else if (fetches(request.verb) && request.immediate) {
    fault = "only a send or a write has an immediate";
  } else if (!datagrams && queue_pair.connection.remote().lid == 0) {
    fault = "it is not connected";
  } else if (datagrams && request.destination.lid == 0) {
    fault = "a datagram needs a destination";
  } else if ((datagrams ? request.destination : queue_pair.connection.remote()).lid ==
             queue_pair.connection.local().lid) {
    fault = "loopback is not modelled";
  }
  if (!fault.empty()) refuse(core, queue_pair, fault);
}

std::string name_of(const HcaCore& core, const QueuePair& queue_pair) {
  const Endpoint& remote = queue_pair.connection.remote();
  const std::string own = fmt::format("{} queue pair {}", core.name, queue_pair.number());
  return remote.lid == 0
             ? own
             : fmt::format("{}, to queue pair {} of LID {},", own, remote.queue_pair, remote.lid);
}

}  // namespace

/// The port and the engines behind it. It passes the port's events to the engine that they concern.
struct Hca::Pipeline final : LinkPort::Receiver, EgressScheduler::Client {
  Pipeline(Hca& hca, const HcaConfig& config, const LinkConfig& link, Runtime& runtime)
      : lanes(std::make_shared<LaneTables>(link)),
        port(hca.basename(), 0, {link, lanes, 1, rx_buffer_of(config)}, runtime),
        core(hca.basename(), on_link(config, link, port), link.mtu, port, hca.dma, runtime,
             [this] { receiver.plan(core.calendar.now()); }),
        sender(core, static_cast<int>(link.lanes)),
        receiver(core, sender, hca.lid_, link, *lanes) {
    port.attach(*this, *this);
    if (link.is_ethernet())
      receiver.release_to(buffer.emplace(core, link, rx_buffer_of(config), receiver));
  }

  [[gnu::flatten]] void on_packet(int, Packet& packet) override {
    if (receiver.has_buffer()) return buffer->on_packet(packet);
    receiver.on_packet(packet);
  }
  void on_room(int, VirtualLane lane, Bytes wire_bytes) override {
    sender.on_room(lane, wire_bytes);
  }
  void on_leave(Packet& packet) override { sender.on_leave(packet); }

  std::shared_ptr<const LaneTables> lanes;
  LinkPort port;
  HcaCore core;
  SendEngine sender;
  ReceiveEngine receiver;
  alignas(64) std::optional<ReceiveBuffer> buffer;  ///< Only on Ethernet.
};

Hca::Hca(const sc_core::sc_module_name& name, const HcaConfig& config, const LinkConfig& link,
         Lid lid, Runtime& runtime, CongestionControlMaker make_congestion_control)
    : sc_module(name),
      lid_(lid),
      framing_(link.framing().extra_bytes()),
      make_congestion_control_(std::move(make_congestion_control)),
      pipeline_(std::make_unique<Pipeline>(*this, config, link, runtime)),
      core_(pipeline_->core) {
  doorbell.bind(static_cast<tlm::tlm_fw_transport_if<>&>(*this));
  if (!make_congestion_control_) {
    make_congestion_control_ =
        standard_congestion_controls().find(config.transport.congestion_control);
  }
}

Hca::~Hca() = default;

LinkEnd& Hca::port(int) { return pipeline_->port; }
void Hca::start_of_simulation() { pipeline_->port.start(); }
void Hca::sample(Statistics& node, Sample part) { pipeline_->port.sample(node, part); }

std::uint32_t Hca::register_memory(const RegionRequest& region) { return core_.add_region(region); }
void Hca::deregister_memory(std::uint32_t key) { core_.remove_region(key); }

Endpoint Hca::create_queue_pair(CompletionHandler& handler, const QueuePairOptions& options) {
  if (options.service_level >= kServiceLevels) {
    throw InputError(fmt::format("service level {} is outside 0 to 15", options.service_level));
  }
  const VirtualLane lane = pipeline_->lanes->lane_of[options.service_level];
  if (!pipeline_->lanes->serves(lane)) {
    throw InputError(fmt::format(
        "service level {} uses lane {}, which has no weight; add it to link.arbitration.low",
        options.service_level, lane));
  }
  const TransportConfig& transport = core_.config.transport;
  const Endpoint local{lid_, kFirstQueuePair + static_cast<std::uint32_t>(core_.queue_pairs.size()),
                       options.first_psn.value_or(core_.random.below(kPsnRange)) % kPsnRange};
  const bool adaptive = !options.reduction_lane && transport.reorder_window > 0;
  const Requester::Config config{core_.mtu,
                                 transport.ack_interval,
                                 transport.outstanding_reads,
                                 options.extension_bytes + framing_,
                                 adaptive,
                                 options.datagrams};
  QueuePair& added = *core_.queue_pairs.emplace_back(
      std::make_unique<QueuePair>(Connection(local, options.service_level, lane, framing_), config,
                                  pipeline_->sender, core_.calendar));
  added.send_lane = options.reduction_lane.value_or(lane);
  added.send_handler = &handler;
  added.receive_handler = options.receive_handler != nullptr ? options.receive_handler : &handler;
  added.congestion = make_congestion_control_(transport);
  added.is_paced = added.congestion || pipeline_->sender.pacer().limits(options.service_level);
  added.is_measured = options.is_measured;
  core_.cache(added);
  return local;
}

void Hca::connect(std::uint32_t queue_pair, const Endpoint& remote) {
  QueuePair& found = require(core_, queue_pair);
  if (found.requester.config().datagrams)
    refuse(core_, found, "each datagram names its own destination");
  if (found.connection.remote().lid != 0) refuse(core_, found, "it is connected already");
  if (remote.lid == 0 || remote.lid >= kFirstMulticastLid) {
    refuse(core_, found, fmt::format("{} is not the LID of a port", remote.lid));
  }
  found.connection.connect(remote);
}

void Hca::join_multicast(std::uint32_t queue_pair, Lid group) {
  QueuePair& found = require(core_, queue_pair);
  if (!found.requester.config().datagrams) refuse(core_, found, "only datagrams can be multicast");
  if (group < kFirstMulticastLid)
    refuse(core_, found, fmt::format("{} is not a multicast LID", group));
  std::vector<QueuePair*>& members = core_.multicast[group];
  if (!is_among(&found, members)) members.push_back(&found);
}

void Hca::post_list(std::uint32_t queue_pair, const WorkRequest* requests, std::size_t count,
                    Poster poster) {
  QueuePair& found = require(core_, queue_pair);
  for (std::size_t index = 0; index < count; ++index) check(core_, found, requests[index]);
  if (count > 0) pipeline_->sender.post(found, requests, count, poster);
}

void Hca::post_receive(std::uint32_t queue_pair, const ReceiveRequest& request) {
  QueuePair& found = require(core_, queue_pair);
  if (request.bytes < 0 || request.count < 0)
    refuse(core_, found, "a receive's length or count is negative");
  if (request.count > 0) found.receives.push(request);
  if (found.failure != Status::Success) core_.flush(found, Status::Flushed, core_.calendar.now());
}

tlm::tlm_sync_enum Hca::nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase&,
                                        sc_core::sc_time& delay) {
  b_transport(transaction, delay);
  return tlm::TLM_COMPLETED;
}

void Hca::b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
  std::uint32_t number = 0;
  if (transaction.is_write() && transaction.get_data_length() == sizeof number) {
    std::memcpy(&number, transaction.get_data_ptr(), sizeof number);
  }
  QueuePair* const queue_pair = core_.find(number);
  transaction.set_response_status(queue_pair != nullptr ? tlm::TLM_OK_RESPONSE
                                                        : tlm::TLM_GENERIC_ERROR_RESPONSE);
  if (queue_pair != nullptr) {
    pipeline_->sender.ring(*queue_pair,
                           std::max(core_.calendar.time_after(delay), core_.calendar.now()));
  }
}

void Hca::throw_failure(std::uint32_t queue_pair) const {
  const QueuePair& failed = require(core_, queue_pair);
  const TransportConfig& transport = core_.config.transport;
  std::string cause(cause_of_failure(failed));
  if (failed.failure == Status::RetriesExceeded) {
    cause += fmt::format(" (hca.retries is {}, and hca.timeout {})", transport.retries,
                         readable_time(transport.timeout));
  }
  throw StallError(fmt::format("{} failed at {}: {}", name_of(core_, failed),
                               readable_time(core_.calendar.job_time()), cause));
}

std::int64_t Hca::acknowledged_packets(bool only_measured) const {
  std::int64_t packets = 0;
  for (const auto& queue_pair : core_.queue_pairs) {
    if (queue_pair->is_measured || !only_measured) packets += queue_pair->connection.acknowledged();
  }
  return packets;
}

void Hca::report(Statistics& node) const {
  pipeline_->port.report(node);
  node.add(metric::kPcieToHost, core_.dma.bus().upstream_busy());
  node.add(metric::kPcieFromHost, core_.dma.bus().downstream_busy());
  node.add(metric::kPcieReads, core_.dma.bus().reads());
  node.add(metric::kAwaitingTag, core_.dma.bus().awaiting_tag());
  const HcaUse& use = core_.use;
  const Time now = core_.calendar.now();
  node.add(metric::kPosting, use.posting);
  node.add(metric::kStartingMessages, use.starting_messages);
  node.add(metric::kInAtomics, use.in_atomics.total(now));
  node.add(metric::kBytesFetched, use.bytes_fetched);
  node.add(metric::kAwaitingCpu, use.awaiting_cpu.total(now));
  node.add(metric::kReadWindowFull, use.read_window_full.total(now));
  node.add(metric::kCongestionWindowFull, use.congestion_window_full.total(now));
  node.add(metric::kPaced, use.paced.total(now));
  node.add(metric::kTenantLimited, use.tenant_limited.total(now));
  node.add(metric::kAwaitingTimeout, use.awaiting_timeout.total(now));
  node.add(metric::kAwaitingHoles, use.awaiting_holes.total(now));
  node.add(metric::kSendAwaitingContext, use.send_awaiting_context.total(now));
  node.add(metric::kReceiveAwaitingContext, use.receive_awaiting_context.total(now));
  node.add(metric::kSendBufferFull, use.send_buffer_full.total(now));
  if (core_.packet_latency.count() > 0) core_.packet_latency.report(node.child(kPacketLatencyNode));

  const HcaCounters& count = core_.counters;
  Statistics& counters = node.child(kCountersNode);
  counters.set({"rx_write_requests"}, count.rx_write_requests);
  counters.set({"rx_read_requests"}, count.rx_read_requests);
  counters.set({"rx_atomic_requests"}, count.rx_atomic_requests);
  counters.set({"out_of_buffer"}, count.out_of_buffer);
  counters.set({"out_of_sequence"}, count.out_of_sequence);
  counters.set({"duplicate_request"}, count.duplicate_request);
  counters.set({"packet_seq_err"}, count.packet_seq_err);
  counters.set({"implied_nak_seq_err"}, count.implied_nak_seq_err);
  counters.set(metric::kTimeouts, count.local_ack_timeout_err);
  counters.set({"rnr_nak_retry_err"}, count.rnr_nak_retry_err);
  counters.set({"np_ecn_marked_roce_packets"}, count.np_ecn_marked_roce_packets);
  counters.set({"np_cnp_sent"}, count.np_cnp_sent);
  counters.set({"rp_cnp_handled"}, count.rp_cnp_handled);
  counters.set({"placed_out_of_order"}, count.placed_out_of_order);
  counters.set(metric::kContextMisses, count.context_misses);
  counters.set(metric::kRetransmitted, 0);
  for (const auto& queue_pair : core_.queue_pairs)
    counters.add(metric::kRetransmitted, queue_pair->connection.retransmitted());
}

void Hca::describe_unfinished(std::vector<std::string>& lines) const {
  if (pipeline_->buffer) pipeline_->buffer->describe_unfinished(lines);
  for (const auto& queue_pair : core_.queue_pairs) {
    if (queue_pair->requester.outstanding() == 0) continue;
    lines.push_back(fmt::format("{} has {} work requests outstanding", name_of(core_, *queue_pair),
                                queue_pair->requester.outstanding()));
  }
}

}  // namespace inflight
