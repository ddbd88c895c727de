#pragma once

#include "models/fabric/fabric_plan.h"
#include "testbenches/cosim/devices/clocked_switch.h"

// Whether a build of a switch can stand at a place in a fabric, and how it is set up there.

namespace inflight {

/// The parameters that fall short, with values that would do. Throws InputError where none would.
Parameters switch_shortfall(const CatalogueEntry& entry, const DeviceSite& site);

ClockedSwitch::Config switch_config_at(const DeviceSite& site);

/// How far the RTL must run ahead of the calendar. A frame is passed on when its last byte has left
/// the pins, and that must be before its first reaches the peer. The RTL can run ahead by a cable's
/// delay, since all that will come in until then has been announced. Throws InputError.
Time switch_lead(const DeviceSite& site);

/// What to say where even that is not enough.
std::string cable_too_short(const DeviceSite& site, int port);

}  // namespace inflight
