#pragma once

// The switch, the HCA and whole fabrics, for your own sc_main. docs/embedding.md lists what of
// them stays the same from release to release.

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/settings_yaml.h"
#include "models/fabric/fabric.h"
#include "models/hca/blocking_adapter.h"
#include "models/hca/hca.h"
#include "models/hca/memory_module.h"
#include "models/kernel/calendar.h"
#include "models/kernel/report.h"
#include "models/link/wire_codec.h"
#include "models/presets/presets.h"
#include "models/switch/switch.h"
