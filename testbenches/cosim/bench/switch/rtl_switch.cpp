#include "testbenches/cosim/bench/switch/rtl_switch.h"

#include <fmt/core.h>

#include "models/link/lane_tables.h"

namespace inflight::switch_bench {
namespace {

/// A part of a flit, as in ifl_switch_pkg.
struct Field {
  int shift;
  int bits;

  std::uint64_t mask() const { return (std::uint64_t{1} << bits) - 1; }
  std::uint64_t put(std::uint64_t flit, std::uint64_t value) const {
    return (flit & ~(mask() << shift)) | value << shift;
  }
  std::uint32_t get(std::uint64_t flit) const {
    return static_cast<std::uint32_t>(flit >> shift & mask());
  }
};

constexpr Field kLane{60, 4};
constexpr Field kDestination{32, 16};
constexpr Field kWords{16, 11};
constexpr Field kFctbs{48, 12};
constexpr Field kUpdateLane{44, 4};
constexpr Field kFccl{32, 12};
/// The bench's own, in a packet's second flit.
constexpr Field kPacketNumber{0, 20};

/// An array of `count` values of `bits` each, padded with zeros.
PinValue packed(int count, int bits, std::vector<int> values) {
  PinValue pin{Words(divide_up(count * bits, 32))};
  Wires wires(Wires::Direction::Pack, pin.words.data());
  values.resize(count);
  for (int index = 0; index < count; ++index) wires.field(index * bits, bits, values[index]);
  return pin;
}

PinValue packed_table(int entries, const std::string& text) {
  std::vector<int> values;
  for (const ArbitrationEntry& entry : parse_arbitration_table(text)) {
    values.push_back(entry.lane << 8 | entry.weight);
  }
  return packed(entries, 12, values);
}

}  // namespace

RtlSwitch::RtlSwitch(RtlInstance& instance, const Build& build, const Traffic& traffic,
                     std::uint64_t seed)
    : build_(build), traffic_(traffic), seed_(seed), noise_(seed, "noise"), pins_(instance) {}

void RtlSwitch::reset() {
  pins_.signal("routes_i")
      .write(packed(kDestinations, 2, {traffic_.routes.begin(), traffic_.routes.end()}));
  pins_.signal("high_table_i").write(packed_table(build_.entries, traffic_.high_table));
  pins_.signal("low_table_i").write(packed_table(build_.entries, traffic_.low_table));
  pins_.write("high_limit_i", traffic_.high_limit);
  pins_.write("carry_i", traffic_.carry ? 1 : 0);
  pins_.reset();
  now_ = 0;
  incoming_ = {};
  outgoing_ = {};
}

std::array<std::optional<Frame>, kPorts> RtlSwitch::run_cycle() {
  drive();
  pins_.settle();
  const std::uint32_t valid = pins_.read("tx_valid_o");
  const std::uint32_t control = pins_.read("tx_control_o");
  const Words& words = pins_.signal("tx_flit_o").read().words;
  std::array<std::optional<Frame>, kPorts> ended;
  for (int port = 0; port < kPorts; ++port) {
    ended[port] = watch(port, (valid >> port & 1) != 0, (control >> port & 1) != 0,
                        std::uint64_t{words.at(2 * port + 1)} << 32 | words.at(2 * port));
  }
  pins_.rise();
  ++now_;
  return ended;
}

/// Every bit that the switch need not read is random.
std::uint64_t RtlSwitch::flit_of(const Frame& frame, Cycle index) const {
  const std::uint64_t place = static_cast<std::uint64_t>(frame.packet) << 16 | index;
  const std::uint64_t flit = RandomStream(seed_ + place, "").next();
  if (frame.packet == Frame::kUpdate) {
    return kFccl.put(kUpdateLane.put(kFctbs.put(flit, frame.fctbs), frame.lane), frame.fccl);
  }
  if (index > 1) return flit;
  if (index == 1) return kPacketNumber.put(flit, frame.packet);
  const TestPacket& packet = traffic_.packets[frame.packet];
  // The VCRC takes part of one more word, so two lengths come to each number of flits.
  const std::uint64_t words = 2 * (packet.flits - 1) + frame.packet % 2;
  return kWords.put(kDestination.put(kLane.put(flit, packet.lane), packet.destination), words);
}

void RtlSwitch::drive() {
  std::uint32_t valid = 0;
  std::uint32_t control = 0;
  PinValue flits;
  for (int port = 0; port < kPorts; ++port) {
    const std::optional<Frame>& frame = incoming_[port];
    const bool is_valid = frame && now_ < frame->tail;
    const std::uint64_t flit = is_valid ? flit_of(*frame, now_ - frame->head) : noise_.next();
    const bool is_control = is_valid ? frame->packet == Frame::kUpdate : noise_.below(2) == 0;
    valid |= unsigned{is_valid} << port;
    control |= unsigned{is_control} << port;
    flits.words.push_back(static_cast<std::uint32_t>(flit));
    flits.words.push_back(static_cast<std::uint32_t>(flit >> 32));
  }
  pins_.write("rx_valid_i", valid);
  pins_.write("rx_control_i", control);
  pins_.signal("rx_flit_i").write(flits);
}

std::optional<Frame> RtlSwitch::watch(int port, bool is_valid, bool is_control,
                                      std::uint64_t flit) {
  const auto refuse = [port](const std::string& fault) {
    throw Violation(fmt::format("port {} of the RTL {}", port, fault));
  };
  std::vector<std::uint64_t>& flits = outgoing_[port];
  if (!is_valid || is_control) {
    if (!flits.empty()) refuse(fmt::format("broke off a packet after {} flits", flits.size()));
    if (!is_valid) return std::nullopt;
    return Frame{now_,
                 now_ + 1,
                 Frame::kUpdate,
                 static_cast<VirtualLane>(kUpdateLane.get(flit)),
                 kFctbs.get(flit),
                 kFccl.get(flit)};
  }
  flits.push_back(flit);
  if (flits.size() < 2) return std::nullopt;
  const std::uint32_t number = kPacketNumber.get(flits[1]);
  if (number >= traffic_.packets.size()) refuse("sent a packet that it was never given");
  const TestPacket& packet = traffic_.packets[number];
  if (static_cast<int>(flits.size()) < packet.flits) return std::nullopt;
  const Frame frame{now_ + 1 - packet.flits, now_ + 1, static_cast<int>(number), packet.lane};
  for (int index = 0; index < packet.flits; ++index) {
    if (flits[index] == flit_of(frame, index)) continue;
    refuse(fmt::format("sent flit {} of packet {} as {:016x}, not {:016x}", index, number,
                       flits[index], flit_of(frame, index)));
  }
  flits.clear();
  return frame;
}

}  // namespace inflight::switch_bench
