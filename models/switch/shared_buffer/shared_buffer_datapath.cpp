#include "models/switch/shared_buffer/shared_buffer_datapath.h"

#include <fmt/core.h>

#include <cmath>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

std::int64_t cells_set_aside(const SwitchParts& parts) {
  const SwitchConfig::Buffer& buffer = parts.config.buffer;
  const LinkConfig& first = parts.plan.ports.front().link;
  const int lossless = __builtin_popcount(parse_lane_set(first.pfc.priorities));
  std::int64_t cells = 0;
  for (const SwitchPortPlan& port : parts.plan.ports) {
    cells += first.lanes * divide_up(buffer.reserve, buffer.cell) +
             lossless * std::int64_t{headroom_of(parts.config, port.link)};
  }
  return cells;
}

CellBuffer::Config buffer_config(const SwitchParts& parts, BufferPolicy* policy) {
  const SwitchConfig& config = parts.config;
  const std::vector<SwitchPortPlan>& ports = parts.plan.ports;
  const SwitchConfig::Buffer& buffer = config.buffer;
  const auto cells = [&](Bytes bytes) {
    return static_cast<std::uint32_t>(divide_up(bytes, buffer.cell));
  };
  const LinkConfig& first = ports.front().link;
  const unsigned lossless = parse_lane_set(first.pfc.priorities);
  const std::int64_t set_aside = cells_set_aside(parts);
  const std::int64_t pools = buffer.size / buffer.cell - set_aside;
  if (pools <= 0) {
    throw InputError(fmt::format(
        "switch.buffer.size is {}, but the headroom and reserves of {}'s {} ports take {}; raise "
        "it, or lower switch.buffer.reserve or switch.buffer.headroom",
        readable_bytes(buffer.size), parts.name, ports.size(),
        readable_bytes(set_aside * buffer.cell)));
  }
  const bool has_lossy = __builtin_popcount(lossless) < first.lanes;
  const double lossy_share = lossless == 0 ? 1 : (has_lossy ? buffer.lossy_share : 0);
  const auto lossy = static_cast<std::uint32_t>(lossy_share * static_cast<double>(pools));
  constexpr std::uint32_t kNoMarks = (1 << 24) - 1;
  const SwitchConfig::Ecn& ecn = config.ecn;
  return {parts.name,
          {buffer.clock == kAuto ? 2 * config.packet_rate : buffer.clock,
           static_cast<int>(ports.size()) * kPriorities,
           {static_cast<std::uint32_t>(pools) - lossy, parse_alpha(buffer.alpha)},
           {lossy, parse_alpha(buffer.lossy_alpha)},
           cells(buffer.reserve),
           cells(buffer.xon_offset),
           ecn.marks ? cells(ecn.kmin) : kNoMarks,
           ecn.marks ? cells(ecn.kmax) : kNoMarks,
           static_cast<std::uint32_t>(std::lround(ecn.pmax * AdmissionBlock::kCertain))},
          buffer.cell,
          lossless,
          policy,
          buffer.clock == kAuto ? config.clock : buffer.clock};
}

std::vector<CellBuffer::Port> buffer_ports(const SwitchParts& parts) {
  std::vector<CellBuffer::Port> ports;
  ports.reserve(parts.ports.size());
  for (const SwitchPortPlan& port : parts.plan.ports)
    ports.push_back({parts.ports[ports.size()], headroom_of(parts.config, port.link)});
  return ports;
}

}  // namespace

std::uint32_t headroom_of(const SwitchConfig& config, const LinkConfig& link) {
  if (config.buffer.headroom != kAuto)
    return static_cast<std::uint32_t>(divide_up(config.buffer.headroom, config.buffer.cell));
  const Clock clock(config.clock);
  // A packet may be admitted only when it is whole: toward a faster port, or when stored.
  const Time whole =
      Serializer(static_cast<double>(link.rate)).time_for(largest_wire_size(link.mtu));
  return headroom_cells(link, config.buffer.cell,
                        whole + clock.cycles(config.stages.to_admission() + 1),
                        clock.cycles(config.stages.transmit));
}

SharedBufferDatapath::SharedBufferDatapath(const SwitchParts& parts, BufferPolicy* policy)
    : ports_(parts.ports),
      scheduler_(parts.runtime.calendar),
      waited_(ports_.size() * ports_.size()),
      buffer_(buffer_config(parts, policy), buffer_ports(parts), parts.runtime, *this) {
  set_aside_ = cells_set_aside(parts) * parts.config.buffer.cell;
  const Clock clock(parts.config.clock);
  to_admission_ = clock.cycles(parts.config.stages.to_admission());
  after_admission_ =
      std::max<Time>(clock.cycles(parts.config.stages.after_admission()) - buffer_.lag(), 0);
}

[[gnu::flatten]] void SharedBufferDatapath::enqueue(Packet& packet, int input, Time now) {
  if (buffer_.admit(packet, input, now)) to_output(packet, input, now);
}

void SharedBufferDatapath::to_output(Packet& packet, int input, Time now) const {
  EgressScheduler& egress = ports_[packet.output_port]->egress();
  const VirtualLane input_lane = std::exchange(packet.lane, packet.output_lane);
  packet.input_lane = input_lane;
  packet.input_port = static_cast<std::uint8_t>(input);
  packet.ready = now + after_admission_;
  egress.enqueue(packet, Source::Transit);
}

[[gnu::flatten]] void SharedBufferDatapath::on_depart(int output, const Packet& packet, Time end) {
  if (const Time wait = scheduler_.now() - packet.ready; wait > 0)
    waited_[packet.input_port * ports_.size() + output] += static_cast<double>(wait);
  buffer_.release(packet, output, end);
}

std::vector<int> SharedBufferDatapath::outputs_holding(int input, VirtualLane lane) const {
  std::vector<int> outputs;
  std::uint32_t found = 0;
  for (std::size_t output = 0; output < ports_.size(); ++output) {
    const std::uint32_t before = found;
    const PacketQueue& queue = ports_[output]->egress().queues(lane).queue(Source::Transit);
    for (const Packet* packet = queue.first(); packet != nullptr; packet = packet->next) {
      if (packet->input_port == input && packet->input_lane == lane)
        found += buffer_.cells_of(*packet);
    }
    if (found > before) outputs.push_back(static_cast<int>(output));
  }
  return found == buffer_.held_for(input, lane) ? outputs : std::vector<int>();
}

void SharedBufferDatapath::report(Statistics& node) const {
  buffer_.report(node);
  node.add(metric::kSetAside, set_aside_);
  for (std::size_t input = 0; input < ports_.size(); ++input) {
    const double* const row = &waited_[input * ports_.size()];
    ports_[input]->node_in(node).add_array(metric::kWaitBehindOutput,
                                           Statistics::Array(row, row + ports_.size()));
  }
}

void SharedBufferDatapath::sample(Statistics& node, Sample part) {
  if (part == Sample::Peaks) return node.set(metric::kRecentPeakBytes, buffer_.take_peak());
  for (int output = 0; output < static_cast<int>(ports_.size()); ++output)
    ports_[output]->node_in(node).set(metric::kBuffered, backlog(output));
}

}  // namespace inflight
