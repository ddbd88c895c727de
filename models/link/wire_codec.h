#pragma once

#include <stdexcept>
#include <utility>

#include "models/link/ethernet.h"
#include "models/link/octets.h"
#include "models/link/packet.h"

namespace inflight {

/// Bytes that are no frame of the link. It says what is wrong with them.
struct FrameError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Turns packets into the bytes of a link, and back. An InfiniBand frame starts with its LRH, and
/// an Ethernet frame with its destination MAC. Both end with the ICRC.
class WireCodec {
 public:
  struct Options {
    Framing framing;
    bool has_data = false;  ///< If not, payloads are zeros, and are not read back.
    /// Whether InfiniBand's VCRC or LPCRC follows, as it does outside a MAC. An FCS never does.
    bool has_link_crc = false;
  };

  explicit WireCodec(const Options& options) : options_(options) {}

  /// A damaged packet keeps its fields, and its CRCs are wrong. `station` tells apart the two ends
  /// of an Ethernet link. Only the low 12 bits of a credit counter fit. `serial` is IP's
  /// identification.
  Octets encode(const Packet& packet, LinkPhase phase, int station = 0,
                std::uint16_t serial = 0) const;

  /// Sets every field that the frame has, and leaves the others. `packet` needs a body. A wrong CRC
  /// gives Damage::Body. `extension` is the bytes of an aggregation header, which are skipped.
  /// Throws FrameError.
  LinkPhase decode(const Octets& frame, Packet& packet, Bytes extension = 0) const;
  /// The same without the payload and the CRCs, which is quicker.
  LinkPhase decode_headers(const Octets& frame, Packet& packet) const;

  /// The priorities of a pause frame, with their quanta. decode() gives only the first.
  static std::vector<std::pair<VirtualLane, std::uint32_t>> pauses_in(const Octets& frame);

 private:
  Options options_;
};

}  // namespace inflight
