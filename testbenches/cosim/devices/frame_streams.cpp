#include "testbenches/cosim/devices/frame_streams.h"

#include <fmt/core.h>

namespace inflight {
namespace {

/// Beyond any packet.
constexpr std::size_t kLongestFrame = 8192;

/// Byte number `index` of the tkeep of a beat of `count` bytes.
std::uint8_t keep_byte(Bytes count, Bytes index) {
  return static_cast<std::uint8_t>((1U << std::clamp<Bytes>(count - 8 * index, 0, 8)) - 1);
}

}  // namespace

FrameStreams::FrameStreams(const ClockedPins& pins, const std::string& name, bool is_input,
                           Bytes width)
    : name_(name), width_(width) {
  const auto pin = [&](const char* signal) {
    return pins[fmt::format("{}_t{}_{}", name, signal, is_input ? 'i' : 'o')];
  };
  valid_ = pin("valid");
  data_ = pin("data");
  keep_ = pin("keep");
  last_ = pin("last");
  user_ = pin("user");
}

bool FrameStreams::show(int port, const Frame& frame, Bytes offset) const {
  const Bytes left = static_cast<Bytes>(frame.bytes.size()) - offset;
  const Bytes count = std::min(left, width_);
  std::memcpy(data_.bytes(port * width_), frame.bytes.data() + offset, count);
  std::uint8_t* const keep = keep_.bytes(port * width_ / 8);
  for (Bytes index = 0; index < width_ / 8; ++index) keep[index] = keep_byte(count, index);
  valid_.set_bit(port, true);
  last_.set_bit(port, left == count);
  user_.set_bit(port, left == count && frame.is_bad);
  return left == count;
}

bool FrameStreams::take(int port, Frame& frame) const {
  const bool is_last = last_.bit(port);
  const std::uint8_t* const keep = keep_.bytes(port * width_ / 8);
  Bytes count = is_last ? 0 : width_;
  for (Bytes index = 0; is_last && index < width_ / 8; ++index)
    count += __builtin_popcount(keep[index]);
  for (Bytes index = 0; index < width_ / 8; ++index) {
    if (keep[index] == keep_byte(count, index) && count > 0) continue;
    throw RtlFault(
        fmt::format("{}_tkeep_o[{}] has a gap, is empty, or is not full before a frame's last beat",
                    name_, port));
  }
  const std::uint8_t* const data = data_.bytes(port * width_);
  frame.bytes.insert(frame.bytes.end(), data, data + count);
  frame.is_bad = is_last && user_.bit(port);
  if (frame.bytes.size() > kLongestFrame)
    throw RtlFault(fmt::format("{}_tlast_o[{}] never ends its frame", name_, port));
  return is_last;
}

}  // namespace inflight
