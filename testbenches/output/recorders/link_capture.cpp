#include "testbenches/output/recorders/link_capture.h"

#include <fmt/core.h>

#include "models/kernel/calendar.h"
#include "models/link/runtime.h"
#include "models/link/wire_codec.h"

namespace inflight {

std::vector<std::string> LinkCapture::attach(Fabric& fabric, const CableEnd& port) {
  runtime_ = &fabric.runtime();
  const LinkConfig link =
      fabric.config().link_at(fabric.topology().devices.at(port.device).ports.at(port.port));
  leaving_.before_far_end = link.latency();
  fabric.observe(port, leaving_);
  fabric.observe(fabric.far_end(port), arriving_);
  if (link.is_ethernet() || link.credit_bits <= kInfinibandCreditBits) return {};
  return {fmt::format(
      "the capture shows only the low {} bits of the {}-bit credit counters, since a flow-control "
      "packet has no room for more",
      kInfinibandCreditBits, link.credit_bits)};
}

Time LinkCapture::flush() {
  write_until(kNever);
  file_.flush();
  return last_stamp_;
}

void LinkCapture::finish(std::string_view suffix) {
  write_until(kNever);
  file_.finish(suffix);
}

void LinkCapture::Direction::on_wire(const Packet& packet, LinkPhase phase) {
  if (capture.is_stopped_) return;
  const Runtime& runtime = *capture.runtime_;
  const WireCodec codec({capture.framing_, runtime.payload, true});
  announced.push_back({packet.head - before_far_end, interface,
                       phase == LinkPhase::FlowControl || phase == LinkPhase::Pause,
                       packet.damage != Damage::None, codec.encode(packet, phase, interface)});
  capture.write_until(runtime.calendar.now());
}

void LinkCapture::write_until(Time end) {
  const auto next_of = [](const Direction& direction) {
    return direction.announced.empty() ? kNever : direction.announced.front().at;
  };
  for (;;) {
    Direction& first = next_of(leaving_) <= next_of(arriving_) ? leaving_ : arriving_;
    if (next_of(first) >= end) return;
    PcapFile::Record& record = first.announced.front();
    last_stamp_ = record.at;
    record.at += origin_;
    file_.write(record);
    first.announced.pop_front();
  }
}

}  // namespace inflight
