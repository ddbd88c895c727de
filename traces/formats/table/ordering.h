#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "traces/formats/table/values.h"
#include "traces/workload/workload.h"

namespace inflight::table {

/// What separates the names in the column after.
constexpr std::string_view kBetweenNames = " \t\n,;";

/// Turns the columns stream, name and after into dependencies. Throws InputError without a place,
/// except from finish().
class Ordering {
 public:
  explicit Ordering(Workload& workload) : workload_(workload), latest_(workload.programs.size()) {}

  /// Links the operation that each of `ranks` has just been given.
  void link(const Row& row, const std::vector<int>& ranks, std::int64_t line);
  void add_triggers(const Row& row, const std::vector<int>& ranks);
  void finish(const std::string& path);

 private:
  /// A name in `after` that no earlier row has defined.
  struct ForwardReference {
    OperationId waiter;
    std::size_t slot = 0;  ///< In Operation::after.
    std::int64_t line = 0;
  };

  /// Rows and streams share one set of names.
  int number_of(std::string_view name);
  int latest(int rank, int name) const;
  OperationId find(int rank, std::string_view name);
  static std::int64_t key(int rank, int name) { return std::int64_t{name} << 32 | rank; }

  Workload& workload_;
  std::unordered_map<std::string, int> numbers_;
  std::vector<std::string> names_;
  std::unordered_map<int, bool> is_stream_;
  std::vector<std::unordered_map<int, int>> latest_;  ///< By rank and name.
  std::unordered_multimap<std::int64_t, ForwardReference> forward_references_;
};

}  // namespace inflight::table
