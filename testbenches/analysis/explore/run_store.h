#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "models/base/errors.h"
#include "testbenches/analysis/explore/json_reading.h"
#include "testbenches/system/process.h"

namespace inflight::explore {

constexpr const char* kTimedOut = "it was stopped at --timeout; raise that";

/// How one run of a simulating command ended.
struct RunRecord {
  ExitCode exit_code = ExitCode::Done;
  std::string error;  ///< Empty if the exit code is 0.
  json::object result = {};
  double seconds = 0;

  static RunRecord of(const Process::Ending& ending);
  bool failed() const { return exit_code != ExitCode::Done; }
  /// Whether the model decided it, and not the machine or a file that was missing.
  bool would_recur() const {
    return !failed() || exit_code == ExitCode::Stall || exit_code == ExitCode::Mismatch;
  }
};

/// A folder with a file for each finished run, named by its key.
class RunStore {
 public:
  explicit RunStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path& folder() const { return folder_; }
  /// Nothing if its file is missing, damaged or of another version.
  std::optional<RunRecord> find(const std::string& key) const;
  /// In one step. Throws InputError.
  void save(const std::string& key, const Strings& words, const RunRecord& record) const;
  void forget(const std::string& key) const;

 private:
  std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;
};

/// Holds the folder of a RunStore, for one process at a time.
class StoreFolder {
 public:
  /// Inside `out`. With none it is in the user's cache, under a name that only the same `arguments`
  /// give again. Throws InputError.
  StoreFolder(const std::optional<std::string>& out, const Strings& arguments);
  ~StoreFolder();
  StoreFolder(const StoreFolder&) = delete;
  StoreFolder& operator=(const StoreFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// One in the cache is only there to resume from, so this removes it.
  void finish();

 private:
  bool lock();

  std::filesystem::path path_;
  bool is_temporary_;
  int lock_ = -1;
};

}  // namespace inflight::explore
