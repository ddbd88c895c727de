#pragma once

#include <functional>

#include "models/base/file_drafts.h"
#include "testbenches/cosim/scoreboard.h"
#include "testbenches/cosim/tally.h"

// Recorded stimulus and expected results of one instance. docs/own-rtl.md has the format.

namespace inflight {

struct VectorHeader {
  std::string module;
  std::string instance;
  Parameters parameters;
  RtlMode mode = RtlMode::Shadow;
  Time period = kNanosecond;
  int latency = 0;  ///< The model's.
  Words statics;
};

/// It keeps no file open, since a run may have thousands. All calls throw InputError if the file
/// cannot be written.
class VectorWriter {
 public:
  VectorWriter(std::string path, const Contract& contract, const VectorHeader& header);

  void add(const Transaction& transaction);
  /// All that was added goes to disk, where it replaces no earlier file until flush().
  void save_draft();
  void flush();

 private:
  std::string path_;
  const Contract& contract_;
  std::string text_;
  FileDrafts draft_{"folder"};
  std::filesystem::path written_to_;
};

/// Calls `start` once, and then `take` for each transaction. Throws InputError.
void read_vectors(const std::string& path, const std::function<void(const VectorHeader&)>& start,
                  const std::function<void(Transaction)>& take);

}  // namespace inflight
