#pragma once

// What a routing policy, a congestion control or a crossbar allocator of your own implements, and
// FabricPolicies, which gives it a name. No SystemC.

#include "models/base/settings.h"
#include "models/fabric/fabric_plan.h"
