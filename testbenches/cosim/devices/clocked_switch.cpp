#include "testbenches/cosim/devices/clocked_switch.h"

#include "models/link/ethernet.h"
#include "testbenches/cosim/rtl_block.h"

namespace inflight {

ClockedSwitch::ClockedSwitch(ClockedPins& pins, Bytes width, const Config& config)
    : pins_(pins),
      rx_(pins, "rx", true, width),
      tx_(pins, "tx", false, width),
      tx_ready_(pins["tx_tready_i"]),
      refresh_(pins["refresh_i"]),
      table_write_(pins["table_write_i"]),
      table_lid_(pins["table_lid_i"]),
      table_port_(pins["table_port_i"]),
      local_(pins, static_cast<int>(config.rates.size()), width) {
  pins.clear_inputs();
  pins["lanes_i"].set_field(0, 4, config.lanes);
  pins["lane_blocks_i"].set_field(0, 12, config.lane_blocks);
  pins["output_blocks_i"].set_field(0, 16, config.output_blocks);
  pins["lid_i"].set_field(0, 16, config.lid);
  // What a port without a cable sends is lost.
  for (int port = 0; port < pins.bits_of("tx_tready_i"); ++port) tx_ready_.set_bit(port, true);
  pins.reset();
  for (int port = 0; port < static_cast<int>(config.rates.size()); ++port)
    is_sending_in_reset_ = is_sending_in_reset_ || tx_.is_valid(port);
  const Bytes overhead = config.is_ethernet ? kFcsBytes + kGapBytes : kVcrcBytes;
  for (const BitRate rate : config.rates)
    macs_.emplace_back(static_cast<int>(macs_.size()), rate, overhead, pins_.period());
}

std::vector<ClockedSwitch::Output> ClockedSwitch::start_up() {
  if (is_sending_in_reset_) throw RtlFault("tx_tvalid_o is high during its reset");
  std::vector<Output> sent;
  std::vector<Frame> frames(macs_.size());
  bool is_ready = false;
  for (int waited = 0; !is_ready || !routes_.empty() || !pins_.is_idle();
       waited += is_ready ? 0 : 1) {
    if (waited == kMaxStartCycles) throw RtlFault("it does not become idle after a reset");
    // It may be clearing its table, so routes wait until it is idle.
    table_write_.set_bit(0, false);
    if (is_ready) show_route();
    pins_.settle(0);
    for (int port = 0; port < static_cast<int>(frames.size()); ++port) {
      if (tx_.is_valid(port) && tx_.take(port, frames[port]))
        sent.push_back({port, false, std::exchange(frames[port], {})});
    }
    pins_.rise(0);
    is_ready = pins_.is_idle();
  }
  return sent;
}

void ClockedSwitch::receive(int port, Frame frame) {
  const auto bytes = static_cast<Bytes>(frame.bytes.size());
  one_beat_frames_ += bytes <= rx_.width() ? 1 : 0;
  full_last_beats_ += bytes % rx_.width() == 0 ? 1 : 0;
  damaged_frames_ += frame.is_bad ? 1 : 0;
  macs_[port].receive(std::move(frame));
}

void ClockedSwitch::show_route() {
  table_write_.set_bit(0, !routes_.empty());
  if (routes_.empty()) return;
  table_lid_.set_field(0, 16, routes_.front().first);
  table_port_.set_field(0, 16, routes_.front().second);
  routes_.pop_front();
}

std::int64_t ClockedSwitch::next_cycle() const {
  if (!routes_.empty() || !refreshes_.empty() || !(pins_.is_idle() || is_dormant()))
    return unclocked_;
  Time next = is_dormant() ? kNever : local_.next_work();
  for (const Mac& mac : macs_) next = std::min(next, mac.next_beat());
  return next == kNever ? kNever : std::max(unclocked_, divide_up(next, pins_.period()));
}

std::vector<ClockedSwitch::Output>& ClockedSwitch::clock(std::int64_t cycle) {
  const Time now = cycle * pins_.period();
  const Time edge = now + pins_.period();
  const auto ports = static_cast<int>(macs_.size());
  unclocked_ = cycle + 1;
  ++quiet_cycles_;
  outputs_.clear();
  show_route();
  for (const int port : refreshes_) refresh_.set_bit(port, true);
  int receiving = 0;
  for (int port = 0; port < ports; ++port) {
    receiving += macs_[port].show(rx_, now) ? 1 : 0;
    tx_ready_.set_bit(port, macs_[port].is_ready(edge));
    if (local_.exist()) local_.show(port, now);
  }
  if (receiving > 0 || !refreshes_.empty()) quiet_cycles_ = 0;
  all_receive_ += receiving == ports ? 1 : 0;
  late_routes_ += receiving > 0 && table_write_.bit() ? 1 : 0;
  pins_.settle(cycle);
  for (int port = 0; port < ports; ++port) {
    held_beats_ += tx_.is_valid(port) && !tx_ready_.bit(port) ? 1 : 0;
    if (tx_.is_valid(port) && tx_ready_.bit(port)) {
      quiet_cycles_ = 0;
      if (auto frame = macs_[port].take(tx_, edge))
        outputs_.push_back({port, false, std::move(*frame)});
    }
    if (!local_.exist()) continue;
    if (auto frame = local_.sample(port)) outputs_.push_back({port, true, std::move(*frame)});
  }
  pins_.rise(cycle);
  for (const int port : std::exchange(refreshes_, {})) refresh_.set_bit(port, false);
  return outputs_;
}

}  // namespace inflight
