#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/base/units.h"

namespace inflight {

/// One device as ibnetdiscover prints it.
struct NodeRecord {
  enum class Kind { Switch, Adapter, Router };

  struct Link {
    int line = 0;
    std::string peer;  ///< Its id.
    int peer_port = 0;
    std::string peer_description;  ///< From the node name map, if ibnetdiscover had one.
    BitRate rate = 0;              ///< 0 if the line gives none.
    int lid = 0;                   ///< Of an adapter's port; 0 if it has none.
    std::uint64_t guid = 0;        ///< Likewise.
  };

  Kind kind = Kind::Switch;
  int line = 0;
  std::string id;  ///< "S-0002c903008e4900".
  std::string description;
  bool is_one_port = false;  ///< In a list of ports, each port of an adapter has its own record.
  std::string adapter;       ///< The id of the first record of the same device.
  std::uint64_t guid = 0;
  int lid = 0;                ///< A switch's; 0 if it has none.
  std::map<int, Link> links;  ///< By port number.
};

/// The records of a file, by id. Every cable is listed from both ends. Throws InputError.
std::map<std::string, NodeRecord> read_node_records(const std::string& path,
                                                    std::vector<std::string>& warnings);

}  // namespace inflight
