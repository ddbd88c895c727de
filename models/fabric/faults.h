#pragma once

#include <string>
#include <vector>

#include "models/topology/topology.h"

namespace inflight {

/// Finds "leaf0.port5", or an HCA by its name alone. Throws InputError with the nearest match.
CableEnd find_cable(const Topology& topology, const std::string& name);

/// Something that happens to both directions of a cable.
struct Fault {
  enum class Kind { Down, Up, Rate, BitErrors };

  std::string text;  ///< As it was written.
  std::string where;
  Kind kind = Kind::Down;
  Time at = 0;
  BitRate rate = 0;
  double bit_error_rate = 0;
  CableEnd cable;  ///< Once the fabric is planned.
};

/// Reads fabric.faults, and sorts them by time. Throws InputError.
std::vector<Fault> parse_faults(const std::string& text);

}  // namespace inflight
