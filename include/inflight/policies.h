#pragma once

// What a routing policy, a congestion control, a crossbar allocator, a topology or a collective
// algorithm of your own implements, and the registries that give it a name. No SystemC.

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/fabric/fabric_plan.h"
#include "models/nccl/algorithm.h"
