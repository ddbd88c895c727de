#pragma once

#include "models/link/octets.h"
#include "testbenches/cosim/devices/clocked_pins.h"

namespace inflight {

/// The bytes of one packet on a stream.
struct Frame {
  Octets bytes;
  bool is_bad = false;  ///< Its tuser: the link's CRC was wrong.
  Time start = 0;       ///< Of its first byte on the wire.
  Time held = 0;        ///< How long its start was put off, since its later beats came slowly.
};

/// AXI4-Stream pins with one stream for each port of a switch. Only a frame's last beat is short.
class FrameStreams {
 public:
  FrameStreams(const ClockedPins& pins, const std::string& name, bool is_input, Bytes width);

  bool exist() const { return valid_.exists(); }
  Bytes width() const { return width_; }
  bool is_valid(int port) const { return valid_.bit(port); }

  /// Shows the beat that starts at `offset`. Returns whether it is the last.
  bool show(int port, const Frame& frame, Bytes offset) const;
  void show_nothing(int port) const { valid_.set_bit(port, false); }
  /// Adds the beat that shows to `frame`, and returns whether it is the last. Throws RtlFault.
  bool take(int port, Frame& frame) const;

 private:
  std::string name_;
  Bytes width_;
  Pin valid_;
  Pin data_;
  Pin keep_;
  Pin last_;
  Pin user_;
};

}  // namespace inflight
