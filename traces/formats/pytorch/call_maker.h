#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "traces/formats/group_file.h"
#include "traces/formats/pytorch/call_record.h"
#include "traces/workload/assumption_log.h"

namespace inflight::pytorch {

/// How the name of a group starts if its file gives it none.
constexpr std::string_view kUnnamedGroup = "world";
/// The Call::peer of a call whose root is the caller, until the ranks are numbered.
constexpr int kOwnMember = -2;

/// Turns one rank's records into its calls, groups and totals. Its functions throw InputError.
class CallMaker {
 public:
  /// `configured` are the groups that the file lists, and `given` the user's, which win over those.
  /// `recapture` says how to get sizes.
  CallMaker(RankTrace& rank, const std::vector<ConfiguredGroup>& configured,
            const GroupTable& given, std::string_view recapture, AssumptionLog& assumptions)
      : rank_(rank),
        configured_(configured),
        given_(given),
        recapture_(recapture),
        assumptions_(assumptions) {}

  /// The record's group, with what the lists of groups add to it.
  RecordedGroup group_of(const CallRecord& record) const;
  /// Whether the record's group has one rank.
  bool has_one_rank(const CallRecord& record) const;

  /// Adds the call to the rank's totals. None for an operation that is not modelled.
  std::optional<Call> count(const CallRecord& record);
  /// Adds a counted call to those that are replayed. Calls that record no group are in the same
  /// one if they have the same `communicator`.
  void add(const CallRecord& record, Call call, std::int64_t communicator);
  /// Call it after the last call. `communicator` is the format's term for what identifies a group.
  void note_unnamed_groups(std::string_view communicator);

  [[noreturn]] void fail(const std::string& cause) const;

 private:
  int find_group(const CallRecord& record, std::int64_t communicator);
  void read_size(const CallRecord& record, Call& call) const;
  void read_parts(const CallRecord& record, Call& call);
  void read_peer(const CallRecord& record, Call& call);

  RankTrace& rank_;
  const std::vector<ConfiguredGroup>& configured_;
  const GroupTable& given_;
  std::string_view recapture_;
  AssumptionLog& assumptions_;
  std::map<std::int64_t, std::size_t> unnamed_;
  std::map<std::tuple<std::string, std::vector<int>, int>, int> group_numbers_;
};

}  // namespace inflight::pytorch
