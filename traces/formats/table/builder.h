#pragma once

#include "traces/formats/table/call_matcher.h"
#include "traces/formats/table/ordering.h"
#include "traces/formats/table/values.h"
#include "traces/workload/assumption_log.h"

namespace inflight::table {

/// Makes a workload of the rows below the headings.
class Builder {
 public:
  Builder(int world_size, Notation notation, const TraceOptions& options,
          AssumptionLog& assumptions);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// Throws InputError without a place.
  void add(const Row& row, std::int64_t line);
  bool has_times() const { return has_times_; }
  Workload finish(const std::string& path);

 private:
  std::vector<int> ranks_in(const std::string& cell) const;
  std::string group_of(const Row& row, const std::vector<int>& ranks);
  void append(const Row& row, const std::vector<int>& ranks, Operation operation);
  void add_group(const Row& row, const std::vector<int>& ranks);
  void add_message(const Row& row, const std::vector<int>& ranks, bool sends);
  void add_collective(const Row& row, const std::vector<int>& ranks, CollectiveKind kind);

  int world_size_;
  Notation notation_;
  const TraceOptions& options_;
  AssumptionLog& assumptions_;
  Workload workload_;
  CallMatcher matcher_{workload_};
  Ordering ordering_{workload_};
  std::int64_t line_ = 0;
  bool has_times_ = false;
};

}  // namespace inflight::table
