#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "models/base/units.h"

namespace inflight {

/// The least of the machine's memory, the process's own limits and those of its control groups.
Bytes usable_memory();

/// The least limit of the control groups that `membership` (as /proc/self/cgroup) lists and of
/// those above them, where `mount` is as /sys/fs/cgroup. Containers and Slurm set these.
std::optional<Bytes> cgroup_memory_limit(const std::filesystem::path& membership,
                                         const std::filesystem::path& mount);

/// Throws InputError, which says that `what` takes them and ends with `remedy`, unless there is
/// room for `bytes` beside what the process holds already.
void require_memory(double bytes, const std::string& what, const std::string& remedy);

/// The same, for so many outstanding work requests, and queue pairs at both ends of a connection.
void require_memory_for_requests(double requests, const std::string& remedy,
                                 double connections = 0);

/// For a run that fills the memory although its estimates fitted.
std::string out_of_memory_message();

/// Past a control group's limit or the machine's memory, the kernel ends a process without a word.
class MemoryWatch {
 public:
  /// Throws InputError shortly before that. Cheap enough to call often.
  void check();

 private:
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace inflight
