#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/formats/nccl/log_line.h"
#include "traces/formats/nccl/membership.h"

namespace inflight::nccl {

/// Finds which process wrote each line of a debug log. A line names a host and a pid, but
/// containers can share both, and their devices and addresses too. Then the file and the init lines
/// tell them apart. Messages must have a host.
class ProcessTable {
 public:
  /// Adds a GPU to `job` for each process on each device.
  explicit ProcessTable(Job& job) : job_(job) {}

  void begin_file(const std::string& path);

  /// For a line that is neither an init line nor a call.
  void read_other(const LogMessage& message);
  /// Enters an init line's membership, and sets its GPU and position. `device` is the bus id.
  void initialize(const LogMessage& message, std::int64_t device, Membership own);
  void destroy(const LogMessage& message);
  /// The membership that the address means in the message's process, or kNone.
  int find(const LogMessage& message, std::string_view address);
  /// The membership that a call is made on. Makes one if there was no init line.
  int use(const LogMessage& message, int size);

  const Membership& membership(int index) const { return memberships_[index]; }

  /// Marks the GPUs that were cut off, and those whose lines could not be told apart.
  std::vector<Membership> finish();

 private:
  /// What the processes with one host name and pid have logged.
  struct Origin {
    std::string host;
    /// The memberships that an address means, until they are destroyed. The latest is last.
    std::map<std::string, std::vector<int>, std::less<>> handles;
    /// By address and rank, for init lines to come.
    std::map<std::pair<std::string, int>, NodePosition> positions;

    int file = kNone;  ///< The file that the members below refer to.
    int starts = 0;    ///< How many processes have loaded NCCL.
    std::vector<int> gpus;
  };

  /// What is known of a membership only while reading.
  struct Handle {
    int file = 0;
    std::optional<std::int64_t> cuda_device;
    std::string label;
    bool is_live = true;
    bool is_used = false;
    int hidden_by = kNone;  ///< Another process's membership, whose lines look the same.
  };

  /// What is known of a GPU only while reading.
  struct User {
    int file = 0;
    std::string label;
    std::map<std::string, int> members;  ///< Its rank, by commId.
    int size = 0;                        ///< Of its largest communicator.
    int rank = kNone;                    ///< Its rank in that communicator.
    /// Whether it made calls before another process with its host name and pid began.
    bool ran_earlier = false;
    bool is_guessed = false;      ///< Whether an init line could have been another process's.
    bool is_interleaved = false;  ///< Whether it logged after such a process had begun to log.
  };

  template <class Test>
  Origin* best_origin(const LogMessage& message, Test test);
  Origin* owner_of(const LogMessage& message, std::string_view address);
  Origin& origin_of(const LogMessage& message);
  int add_gpu(Origin& origin, std::int64_t place);
  int choose_gpu(Origin& origin, std::string_view label, std::int64_t device,
                 const Membership& own);
  int enter(Origin& origin, const LogMessage& message, Membership own);

  Job& job_;
  std::string path_;
  int file_ = kNone;
  std::map<std::int64_t, std::map<std::string, Origin, std::less<>>>
      origins_;  ///< By pid and host.
  std::vector<Membership> memberships_;
  std::vector<Handle> handles_;  ///< By membership.
  std::vector<User> users_;      ///< By GPU.
};

}  // namespace inflight::nccl
