#pragma once

#include <string>
#include <vector>

namespace inflight {

class Settings;
struct GpuConfig;

/// Release 0.1.0 wrote its own costs of a GPU into every file of `inflight config` and every
/// result. This converts the one whose meaning has changed, and returns warnings of it and of the
/// others. Call it before `gpu` is resolved. `settings` are bound to it.
std::vector<std::string> migrate_former_settings(const Settings& settings, GpuConfig& gpu);

}  // namespace inflight
