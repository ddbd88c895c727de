#pragma once

#include <filesystem>
#include <fstream>

#include "models/base/file_drafts.h"
#include "models/base/units.h"
#include "models/link/octets.h"

namespace inflight {

/// A pcap file of ERF records, as ibdump writes them, or of Ethernet frames. It takes the place of
/// an earlier file only in finish(). A pipe or a device is written directly.
class PcapFile {
 public:
  struct Record {
    Time at = 0;
    int interface = 0;  ///< 0 to 3.
    bool is_flow_control = false;
    bool is_damaged = false;
    Octets octets;
  };

  /// Throws InputError if it cannot be written.
  explicit PcapFile(const std::filesystem::path& path, bool is_ethernet = false);

  /// A failure waits for finish(), so that a full disk does not cost the run.
  void write(const Record& record);
  /// A forked copy of the process may write next, since the two share their place in the file.
  void flush();
  /// Packs or unpacks what such a copy must hand back.
  template <class Archive>
  void carry(Archive& archive) {
    archive(failure_);
  }
  /// `suffix` is added to its name. Throws InputError if anything could not be written.
  void finish(std::string_view suffix = "");

 private:
  void put(const Octets& octets);
  void note_failure();

  std::filesystem::path path_;
  FileDrafts draft_{"file"};
  bool is_ethernet_;
  std::ofstream file_;
  int failure_ = 0;  ///< The first errno.
};

}  // namespace inflight
