#include "models/hca/hca.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "models/base/errors.h"
#include "models/base/settings.h"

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

HcaConfig on_link(HcaConfig config, const LinkConfig& link, const LinkPort& port) {
  config.transport.line_rate = link.rate;
  config.transport.mtu = link.mtu;
  // An HCA's port has no transmit stage of its own, so its arbiter's cycles are part of tx_latency.
  config.tx_latency = std::max<Time>(config.tx_latency - port.egress().arbiter_lag(), 0);
  return config;
}

}  // namespace

Hca::Hca(const sc_core::sc_module_name& name, const HcaConfig& config, const LinkConfig& link,
         Lid lid, Runtime& runtime, CongestionControlMaker make_congestion_control)
    : sc_module(name),
      lid_(lid),
      framing_(link.framing().extra_bytes()),
      lanes_(std::make_shared<LaneTables>(link)),
      make_congestion_control_(std::move(make_congestion_control)),
      port_(basename(), 0,
            {link, lanes_, 1, config.rx_buffer == kAuto ? kDefaultRxBuffer : config.rx_buffer},
            runtime),
      core_(basename(), on_link(config, link, port_), link.mtu, port_, dma, runtime,
            [this] { receiver_.plan(core_.calendar.now()); }),
      sender_(core_, static_cast<int>(link.lanes)),
      receiver_(core_, sender_, lid, link, *lanes_) {
  port_.attach(*this, *this);
  doorbell.bind(static_cast<tlm::tlm_fw_transport_if<>&>(*this));
  if (link.is_ethernet()) {
    receiver_.release_to(buffer_.emplace(
        core_, link, config.rx_buffer == kAuto ? kDefaultRxBuffer : config.rx_buffer, receiver_));
  }
  if (!make_congestion_control_) {
    make_congestion_control_ =
        standard_congestion_controls().find(config.transport.congestion_control);
  }
}

[[gnu::flatten]] void Hca::on_packet(int, Packet& packet) {
  if (receiver_.has_buffer()) return buffer_->on_packet(packet);
  receiver_.on_packet(packet);
}

void Hca::prefetch_departure(int, VirtualLane lane, int depth) const {
  if (depth == 3) return sender_.prefetch_message(lane);
  if (depth == 2) return sender_.prefetch_room(lane);
  prefetch_lines(&core_, HcaCore::kHotBytes);
  sender_.prefetch_use(lane);
}

Endpoint Hca::create_queue_pair(CompletionHandler& handler, const QueuePairOptions& options) {
  if (options.service_level >= kServiceLevels) {
    throw InputError(fmt::format("service level {} is outside 0 to 15", options.service_level));
  }
  const VirtualLane lane = lanes_->lane_of[options.service_level];
  if (!lanes_->serves(lane)) {
    throw InputError(fmt::format(
        "service level {} uses lane {}, which has no weight; add it to link.arbitration.low",
        options.service_level, lane));
  }
  const TransportConfig& transport = core_.config.transport;
  const Endpoint local{
      lid_, HcaCore::kFirstQueuePair + static_cast<std::uint32_t>(core_.queue_pairs.size()),
      options.first_psn.value_or(core_.random.below(kPsnRange)) % kPsnRange};
  const bool adaptive = !options.reduction_lane && transport.reorder_window > 0;
  const Requester::Config config{core_.mtu,
                                 transport.ack_interval,
                                 transport.outstanding_reads,
                                 options.extension_bytes + framing_,
                                 adaptive,
                                 options.datagrams};
  QueuePair& added = *core_.queue_pairs.emplace_back(std::make_unique<QueuePair>(
      Connection(local, options.service_level, lane, framing_), config, sender_, core_.calendar));
  added.send_lane = options.reduction_lane.value_or(lane);
  added.send_handler = &handler;
  added.receive_handler = options.receive_handler != nullptr ? options.receive_handler : &handler;
  added.congestion = make_congestion_control_(transport);
  added.is_paced = added.congestion || sender_.limits(options.service_level);
  added.is_measured = options.is_measured;
  core_.cache(added);
  return local;
}

QueuePair& Hca::require(std::uint32_t number) const {
  QueuePair* const found = core_.find(number);
  if (found == nullptr)
    throw InputError(fmt::format("{} has no queue pair {}", basename(), number));
  return *found;
}

void Hca::connect(std::uint32_t queue_pair, const Endpoint& remote) {
  QueuePair& found = require(queue_pair);
  if (found.requester.config().datagrams) refuse(found, "each datagram names its own destination");
  if (found.connection.remote().lid != 0) refuse(found, "it is connected already");
  if (remote.lid == 0 || remote.lid >= kFirstMulticastLid) {
    refuse(found, fmt::format("{} is not the LID of a port", remote.lid));
  }
  found.connection.connect(remote);
}

void Hca::join_multicast(std::uint32_t queue_pair, Lid group) {
  QueuePair& found = require(queue_pair);
  if (!found.requester.config().datagrams) refuse(found, "only datagrams can be multicast");
  if (group < kFirstMulticastLid) refuse(found, fmt::format("{} is not a multicast LID", group));
  std::vector<QueuePair*>& members = core_.multicast[group];
  if (std::find(members.begin(), members.end(), &found) == members.end()) members.push_back(&found);
}

void Hca::refuse(const QueuePair& queue_pair, const std::string& fault) const {
  throw InputError(fmt::format("{} queue pair {}: {}", basename(), queue_pair.number(), fault));
}

void Hca::check(const QueuePair& queue_pair, const WorkRequest& request) const {
  const bool datagrams = queue_pair.requester.config().datagrams;
  const Bytes largest = datagrams ? core_.mtu : kMaxMessage;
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
  } else if ((datagrams ? request.destination : queue_pair.connection.remote()).lid == lid_) {
    fault = "loopback is not modelled";
  }
  if (!fault.empty()) refuse(queue_pair, fault);
}

void Hca::post_list(std::uint32_t queue_pair, const WorkRequest* requests, std::size_t count,
                    Poster poster) {
  QueuePair& found = require(queue_pair);
  for (std::size_t index = 0; index < count; ++index) check(found, requests[index]);
  if (count > 0) sender_.post(found, requests, count, poster);
}

void Hca::post_receive(std::uint32_t queue_pair, const ReceiveRequest& request) {
  QueuePair& found = require(queue_pair);
  if (request.bytes < 0 || request.count < 0)
    refuse(found, "a receive's length or count is negative");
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
    sender_.ring(*queue_pair, std::max(core_.calendar.time_after(delay), core_.calendar.now()));
  }
}

std::string Hca::describe(const QueuePair& queue_pair) const {
  const Endpoint& remote = queue_pair.connection.remote();
  const std::string own = fmt::format("{} queue pair {}", basename(), queue_pair.number());
  return remote.lid == 0
             ? own
             : fmt::format("{}, to queue pair {} of LID {},", own, remote.queue_pair, remote.lid);
}

void Hca::throw_failure(std::uint32_t queue_pair) const {
  const QueuePair& failed = require(queue_pair);
  const TransportConfig& transport = core_.config.transport;
  std::string cause(cause_of_failure(failed));
  if (failed.failure == Status::RetriesExceeded) {
    cause += fmt::format(" (hca.retries is {}, and hca.timeout {})", transport.retries,
                         readable_time(transport.timeout));
  }
  throw StallError(fmt::format("{} failed at {}: {}", describe(failed),
                               readable_time(core_.calendar.now()), cause));
}

std::int64_t Hca::acknowledged_packets(bool only_measured) const {
  std::int64_t packets = 0;
  for (const auto& queue_pair : core_.queue_pairs) {
    if (queue_pair->is_measured || !only_measured) packets += queue_pair->connection.acknowledged();
  }
  return packets;
}

void Hca::report(Statistics& node) const {
  port_.report(node);
  node.add(metric::kPcieToHost, core_.dma.bus().upstream_busy());
  node.add(metric::kPcieFromHost, core_.dma.bus().downstream_busy());
  node.add(metric::kPosting, core_.use.cpu);
  node.add(metric::kStartingMessages, core_.use.messages);
  node.add(metric::kPaced, core_.use.paced);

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
  if (buffer_) buffer_->describe_unfinished(lines);
  for (const auto& queue_pair : core_.queue_pairs) {
    if (queue_pair->requester.outstanding() == 0) continue;
    lines.push_back(fmt::format("{} has {} work requests outstanding", describe(*queue_pair),
                                queue_pair->requester.outstanding()));
  }
}

}  // namespace inflight
