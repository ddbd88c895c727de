#pragma once

#include <deque>
#include <string>
#include <vector>

#include "models/fabric/fabric.h"
#include "models/link/wire_observer.h"
#include "testbenches/output/recorders/pcap_file.h"

namespace inflight {

/// Captures both directions of one cable as one of its ports sees them: a packet is stamped when
/// its first byte leaves that port (interface 0) or reaches it (interface 1). It changes no time.
class LinkCapture {
 public:
  /// Throws InputError if the file cannot be written.
  explicit LinkCapture(const std::filesystem::path& path, const Framing& framing = {})
      : file_(path, framing.is_ethernet), framing_(framing) {}

  /// Call it once, before any traffic. Returns warnings.
  std::vector<std::string> attach(Fabric& fabric, const CableEnd& port);

  /// Writes all that has started so far. Returns the last packet's stamp, without the origin.
  Time flush();
  /// What is added to every stamp from now on.
  void set_origin(Time origin) { origin_ = origin; }
  /// Captures nothing more.
  void stop() { is_stopped_ = true; }
  template <class Archive>
  void carry(Archive& archive) {
    file_.carry(archive);
  }

  /// Puts the file in place, with all that has started so far, and `suffix` added to its name.
  /// Throws InputError.
  void finish(std::string_view suffix = "");

 private:
  struct Direction final : WireObserver {
    Direction(LinkCapture& its_capture, int its_interface)
        : capture(its_capture), interface(its_interface) {}

    void on_wire(const Packet& packet, LinkPhase phase) override;

    LinkCapture& capture;
    int interface;
    Time before_far_end = 0;  ///< From the stamp to the packet's head time.
    /// A port announces packets ahead of time, so they wait here for the other direction's.
    std::deque<PcapFile::Record> announced;
  };

  void write_until(Time end);

  PcapFile file_;
  Framing framing_;
  const Runtime* runtime_ = nullptr;
  Time origin_ = 0;
  Time last_stamp_ = 0;
  bool is_stopped_ = false;
  Direction leaving_{*this, 0};
  Direction arriving_{*this, 1};
};

}  // namespace inflight
