#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "traces/workload/workload.h"

namespace inflight::table {

/// Matches the ranks' rows of each collective or message with each other. Throws InputError without
/// a place, except from finish().
class CallMatcher {
 public:
  /// One rank's end of a message. What it leaves out, the other end may say.
  struct End {
    bool sends = false;
    int peer = 0;
    std::int64_t order = 0;
    std::optional<Bytes> bytes;
    std::optional<Message::Mode> mode;
    std::optional<int> group;
  };

  explicit CallMatcher(Workload& workload) : workload_(workload) {}

  /// Groups may share a key if they share no rank. A rank then means the one that it is in.
  void define_group(const std::string& key, const std::optional<std::string>& name,
                    const std::vector<int>& ranks);
  /// The ranks of all groups with that key, or null.
  const std::vector<int>* ranks_of(const std::string& key) const;
  /// The index of the group with that key that has both ranks.
  int group_with(const std::string& key, int rank, int peer) const;

  /// The rank's next collective in its group; returns the index. `parts` is what the rank sends.
  int call(const std::string& key, int rank, const Collective& collective,
           const std::vector<Bytes>& parts, std::int64_t line);
  /// The operation's index is set by finish().
  void add_end(OperationId operation, const End& end, std::int64_t line);

  /// Throws StallError for what a rank never joins.
  void finish(const std::string& path);

 private:
  struct CommunicatorRank {
    int group = 0;
    int member = 0;
    std::size_t calls = 0;
  };
  struct Family {
    std::vector<int> ranks;
    std::unordered_map<int, CommunicatorRank> by_rank;
    std::vector<std::pair<int, int>> unnamed;  ///< Each group's index, and its number here.
    int groups = 0;
  };
  struct Transfer {
    End said;
    std::int64_t line = 0;
    int send = 0;  ///< Index into the sender's program.
    int receive = 0;
  };
  struct Channel {
    std::vector<Transfer> transfers;
    std::size_t sends = 0;
    std::size_t receives = 0;
  };

  void finish_groups(const std::string& path);

  Workload& workload_;
  std::map<std::string, Family> families_;
  std::vector<std::vector<int>> collectives_of_;                    ///< By group.
  std::vector<std::int64_t> lines_;                                 ///< By collective.
  std::map<std::tuple<int, int, std::int64_t>, Channel> channels_;  ///< By from, to and order.
};

}  // namespace inflight::table
