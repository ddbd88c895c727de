#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "traces/workload/assumption_log.h"

namespace inflight::goal {

constexpr std::int64_t kAny = -1;

/// A send or a receive, not yet paired.
struct End {
  int operation = 0;  ///< Index into its rank's program.
  /// The operation that an irequires on it follows: a marker of its start, or else itself.
  int start = 0;
  int peer = 0;
  std::int64_t tag = 0;
  Bytes bytes = 0;
  std::int64_t line = 0;
  int nic = 0;
};

/// One rank. Its operations follow only earlier ones, and its ends stand in their order.
struct Schedule {
  Program program;
  std::vector<End> sends;
  std::vector<End> receives;
};

/// Collects the statements between a rank's braces. Throws InputError without a place.
class Block {
 public:
  /// `label` may be empty. `end` counts for a send or a receive.
  void add(std::string_view label, const Operation& operation, const End& end);
  void add_dependency(std::string_view later, std::string_view earlier, bool on_start,
                      std::int64_t line);
  Schedule finish(AssumptionLog& assumptions);

 private:
  struct Node {
    Operation operation;
    End end;
    int start = -1;  ///< The node that ends when this one starts, once something needs it.
  };
  struct Dependency {
    std::string later;
    std::string earlier;
    bool on_start = false;
    std::int64_t line = 0;
  };

  int find(const std::string& label, std::int64_t line) const;
  void link(AssumptionLog& assumptions);
  std::vector<int> sorted() const;
  [[noreturn]] void fail_on_cycle(const std::vector<int>& cycle) const;

  std::vector<Node> nodes_;
  std::unordered_map<std::string, int> labels_;
  std::vector<Dependency> dependencies_;
};

/// Gives each receive its send, by source, tag and order. Throws StallError for one that is left
/// over, and InputError where there are too many wildcards to try.
Workload pair_messages(const std::string& path, std::vector<Schedule> ranks,
                       AssumptionLog& assumptions);

}  // namespace inflight::goal
