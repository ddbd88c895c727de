#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/base/input_file.h"
#include "traces/formats/chakra/schema.h"
#include "traces/formats/group_file.h"
#include "traces/trace.h"

namespace inflight::chakra {

/// The attributes of a send, a receive or a collective.
struct Communication {
  std::optional<std::int64_t> comm_type;
  std::optional<Bytes> size;
  std::string group;
  std::string dimensions;  ///< involved_dim as "101", if it leaves any out.
  std::optional<int> source;
  std::optional<int> destination;
  std::int64_t tag = 0;
  std::optional<DataType> type;

  // Only in files that we wrote.
  std::optional<CollectiveKind> kind;
  std::optional<ReduceOp> op;
  std::optional<int> root;
  std::optional<Message::Mode> mode;
  std::vector<Bytes> parts;
  std::string group_title;
};

struct Node {
  std::uint64_t id = 0;
  std::string name;  ///< Only the start of a long name.
  NodeType type = NodeType::Invalid;
  std::vector<std::uint64_t> control_parents;
  std::vector<std::uint64_t> data_parents;
  std::uint64_t duration = 0;  ///< In microseconds, by the schema.
  std::optional<Time> exact_duration;
  int unit = 0;
  std::int64_t stream = 0;
  bool on_host = false;
  bool has_roofline = false;  ///< Whether it gives operations or bytes to compute a time from.
  /// Of PyTorch's record of a call or, if `waits`, of a wait for one.
  std::optional<std::int64_t> sequence;
  bool waits = false;
  /// Its name as communication that records no size. Empty for any other work.
  std::string unsimulated;
  std::unique_ptr<Communication> communication;  ///< Also null for a host record without a size.
};

/// One rank's file.
struct NodeFile {
  std::string path;
  std::vector<Node> nodes;
  GroupTable groups;   ///< From a metadata node. Empty ranks mean all.
  int world_size = 0;  ///< Zero if it does not say.
  int device = -1;     ///< Of the calls' tensors, if it says.

  bool is_ours = false;  ///< Whether write() made it. The rest is known only then.
  bool has_times = true;
  std::string gpu;
  std::string host;
  int ranks_per_host = 0;
  std::vector<Assumption> assumptions;
};

/// "node 7 'name'", for messages.
std::string describe(const Node& node);

bool starts_like_chakra(std::string_view head);

/// Throws InputError, also for a schema from before October 2023.
NodeFile read_nodes(InputFile& input);

}  // namespace inflight::chakra
