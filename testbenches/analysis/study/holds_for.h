#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/analysis/study/study_result.h"

namespace inflight::explore {

/// The conditions under which a search found its answer. Under others, the chip may need more.
struct HoldsFor {
  /// What limited the reference's communication.
  struct Limit {
    std::string kind;
    std::string place;
    std::string text;
    std::string advice;
  };

  struct Cables {
    std::string tier;  ///< "host", "uplink" or "core".
    std::string length;
    std::optional<std::string> rate;  ///< None if a cluster file gives each cable its own.
  };

  struct Workload {
    Limit limit;
    std::string topology;
    std::int64_t nodes = 0;
    std::int64_t switches = 0;
    std::optional<std::int64_t> fabric_depth = {};  ///< Levels of switches, if it has levels.
    std::int64_t reducing_switches = 0;
    std::optional<std::int64_t> tree_depth = {};  ///< As in a run's result.
    std::vector<Cables> cables = {};
  };

  /// What a sized key must be for every port of the chip to run at line rate.
  struct Need {
    std::string key;
    Unit unit;
    std::int64_t value;
    std::optional<std::int64_t> step;  ///< The first coarse one that is enough, if any is.
    bool is_above_answer;
  };

  std::vector<Workload> workloads;
  std::vector<Need> line_rate;  ///< The most of any workload, for the keys that the runs know.
  /// The sized keys that must cover a round trip: of a reduction tree, and of one cable.
  Strings grow_with_tree;
  Strings grow_with_cables;
};

/// The search must have an answer.
HoldsFor holds_for(const PointSet& set, const SizeAnswer& answer);

}  // namespace inflight::explore
