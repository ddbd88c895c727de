#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/run/run.h"

namespace inflight {

/// What a run that was stopped adds to the name of its packet capture.
constexpr const char* kPartialSuffix = ".partial";

struct RecorderOptions {
  bool history = false;                   ///< Loads and occupancies over time, for the HTML report.
  std::optional<std::string> capture;     ///< A pcap file.
  std::optional<std::string> capture_at;  ///< An HCA or a port. By default the first HCA.
  std::optional<std::string> timeline;    ///< A JSON file, for Perfetto.
  std::optional<std::string> waves;       ///< A VCD file of the `watched` counters.
  std::vector<std::string> watched;       ///< Globs, as "leaf0.port*.load".
  Time sample_interval = kMicrosecond;
  std::optional<std::string> follow;  ///< "HCA" or "HCA:N", for that HCA's Nth data packet.
};

/// The observer that fills Result::recordings, and captures packets. Several sizes are recorded one
/// after the other. No file takes its place until it is saved, and both ways throw InputError.
class Recorders : public Observer {
 public:
  /// The timeline and the waves, of a run that finished.
  virtual void save_recordings(const Result& result) const = 0;
  /// The capture, however the run ended, unless that was for bad input.
  virtual void save_capture(const Ending& ending) = 0;
};

/// It serves one run. Throws InputError.
std::unique_ptr<Recorders> make_recorders(RecorderOptions options);

}  // namespace inflight
