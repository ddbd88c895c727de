#pragma once

#include <functional>

#include "models/base/settings.h"
#include "models/fabric/fabric_plan.h"
#include "models/nccl/algorithm.h"

namespace inflight {

/// What a program of your own adds to the command line.
struct Extensions {
  /// Ours are there already. Settings such as fabric.routing take the names that you add.
  FabricPolicies policies;
  /// Likewise for --algo.
  Algorithms algorithms = standard_algorithms();
  /// Binds keys of your own to variables, which must outlive the command. They get their defaults
  /// first, and then serve --set, --config, sweep and size like any other.
  std::function<void(Settings&)> declare_settings;
};

}  // namespace inflight
