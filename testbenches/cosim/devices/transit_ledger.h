#pragma once

#include <map>
#include <tuple>

#include "models/link/runtime.h"
#include "models/link/wire_codec.h"
#include "testbenches/cosim/devices/frame_streams.h"

namespace inflight {

/// The packets that have gone into an RTL switch as bytes, and have not come out.
///
/// A frame that comes out is parsed over the packet that went in with its addresses, opcode and
/// PSN. So all that is on the wire is the RTL's, and the packet keeps only what has no published
/// place there: when it was sent, an aggregation header, and what a selective NAK asks for.
class TransitLedger {
 public:
  static constexpr int kFromAgent = -1;
  /// For a packet whose route was changing.
  static constexpr int kAnyPort = -1;

  struct Passenger {
    Packet* packet;
    int input;
    int output;  ///< Where the table sent it as it came in, or the agent does.
    /// On Ethernet, its IP identification. On InfiniBand, 1 if it had no route as it came in.
    std::uint16_t mark = 0;
  };

  TransitLedger(const Framing& framing, Runtime& runtime)
      : codec_({framing, runtime.payload}), framing_(framing), runtime_(runtime) {}

  const WireCodec& codec() const { return codec_; }
  bool empty() const { return inside_.empty(); }
  std::size_t size() const { return inside_.size(); }

  /// Keeps the packet, and returns its bytes.
  Frame enter(Passenger passenger);
  /// For a frame whose headers have been read into `seen`. A congestion notification may be the
  /// RTL's own. Throws RtlFault for any other that is unknown, and for one that it has damaged.
  Passenger leave(const Frame& frame, const Packet& seen);
  /// The route to that LID changes.
  void forget_routes(Lid destination);
  /// Gives up all that is inside.
  std::vector<Passenger> take_all();

 private:
  using Key = std::tuple<Lid, Lid, std::uint32_t, std::uint32_t, Opcode>;

  static Key key_of(const Packet& packet) {
    return {packet.source, packet.destination, packet.queue_pair, packet.psn, packet.opcode};
  }
  std::uint16_t mark_of(const Frame& frame) const;
  Bytes extension_of(const Packet& packet) const;

  WireCodec codec_;
  Framing framing_;
  Runtime& runtime_;
  std::multimap<Key, Passenger> inside_;
  std::uint16_t serial_ = 0;
};

}  // namespace inflight
