#include "models/switch/shared_buffer/output_queues.h"

#include <fmt/core.h>

#include <cmath>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

constexpr Time kForecast = kMicrosecond;

CellBuffer::Config buffer_config(const std::string& name, const SwitchConfig& config,
                                 const std::vector<OutputQueues::Port>& ports) {
  const SwitchConfig::Buffer& buffer = config.buffer;
  const auto cells = [&](Bytes bytes) {
    return static_cast<std::uint32_t>(divide_up(bytes, buffer.cell));
  };
  const LinkConfig& first = ports.front().config;
  const unsigned lossless = parse_lane_set(first.pfc.priorities);
  std::int64_t set_aside = 0;
  for (const OutputQueues::Port& port : ports) {
    set_aside += first.lanes * cells(buffer.reserve) +
                 __builtin_popcount(lossless) * std::int64_t{headroom_of(config, port.config)};
  }
  const std::int64_t pools = buffer.size / buffer.cell - set_aside;
  if (pools <= 0) {
    throw InputError(fmt::format(
        "switch.buffer.size is {}, but the headroom and reserves of {}'s {} ports take {}; raise "
        "it, or lower switch.buffer.reserve or "
        "switch.buffer.headroom",
        readable_bytes(buffer.size), name, ports.size(), readable_bytes(set_aside * buffer.cell)));
  }
  const bool has_lossy = __builtin_popcount(lossless) < first.lanes;
  const double lossy_share = lossless == 0 ? 1 : (has_lossy ? buffer.lossy_share : 0);
  const auto lossy = static_cast<std::uint32_t>(lossy_share * static_cast<double>(pools));
  constexpr std::uint32_t kNoMarks = (1 << 24) - 1;
  const SwitchConfig::Ecn& ecn = config.ecn;
  return {name,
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
          lossless};
}

std::vector<CellBuffer::Port> buffer_ports(const SwitchConfig& config,
                                           const std::vector<OutputQueues::Port>& ports) {
  std::vector<CellBuffer::Port> result;
  result.reserve(ports.size());
  for (const OutputQueues::Port& port : ports)
    result.push_back({port.link, headroom_of(config, port.config)});
  return result;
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

OutputQueues::OutputQueues(const std::string& name, const SwitchConfig& config,
                           const std::vector<Port>& ports, Runtime& runtime)
    : after_admission_(Clock(config.clock).cycles(config.stages.allocate + config.stages.crossbar)),
      // A little less, so that a batch need not wake a port within its own tick.
      patience_(std::clamp<Time>(after_admission_ - 2 * kNanosecond, 0, kForecast / 2)),
      ports_(ports.size()),
      waited_(ports_ * ports_),
      buffer_(buffer_config(name, config, ports), buffer_ports(config, ports), runtime, *this) {
  after_admission_ = std::max<Time>(after_admission_ - buffer_.lag(), 0);
  for (const Port& port : ports) {
    links_.push_back(port.link);
    // Headroom allows for the worst frames, and for those that straddle the ends of the time.
    const std::uint64_t cells = headroom_cells(port.config, config.buffer.cell,
                                               kForecast + Clock(config.clock).period(), 0);
    most_by_one_ = std::max(most_by_one_, cells);
    most_by_all_ += cells;
  }
}

void OutputQueues::forecast(Time now) {
  next_forecast_ = allows_batches() ? now + kForecast - patience_ : kNever;
  if (allows_batches() && buffer_.is_calm(most_by_one_, most_by_all_))
    calm_until_ = now + kForecast;
}

void OutputQueues::on_admitted(Packet& packet, int input) {
  enqueue(packet, input, *links_[packet.output_port], buffer_.now());
}

void OutputQueues::report(Statistics& device) const {
  buffer_.report(device);
  for (std::size_t input = 0; input < ports_; ++input) {
    const double* const row = &waited_[input * ports_];
    links_[input]->node_in(device).add_array(metric::kWaitBehindOutput,
                                             Statistics::Array(row, row + ports_));
  }
}

std::vector<int> OutputQueues::outputs_holding(int input, VirtualLane lane) const {
  std::vector<int> outputs;
  std::uint32_t found = 0;
  for (std::size_t output = 0; output < ports_; ++output) {
    const std::uint32_t before = found;
    for (const Packet* packet = links_[output]->transit_queue(lane).first(); packet != nullptr;
         packet = packet->next) {
      if (packet->input_port == input && packet->input_lane == lane)
        found += buffer_.cells_of(*packet);
    }
    if (found > before) outputs.push_back(static_cast<int>(output));
  }
  return found == buffer_.held_for(input, lane) ? outputs : std::vector<int>();
}

}  // namespace inflight
