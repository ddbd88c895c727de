#pragma once

#include <vector>

#include "traces/formats/chakra/nodes.h"
#include "traces/workload/assumption_log.h"

namespace inflight::chakra {

/// A file's dependencies, by position in NodeFile::nodes.
struct Graph {
  std::vector<std::vector<int>> parents;
  /// The file's order, except that a node follows its parents. Our own files keep theirs.
  std::vector<int> order;
  bool is_capture = false;  ///< Converted from a profile, rather than generated.
};

/// Throws InputError for a cycle or an id that is used twice.
Graph build_graph(const NodeFile& file, AssumptionLog& assumptions);

}  // namespace inflight::chakra
