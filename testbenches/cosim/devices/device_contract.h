#pragma once

#include "testbenches/cosim/rtl_catalogue.h"

// The ports of a whole switch and of a reducer. docs/rtl-switch.md says what they mean.

namespace inflight {

struct DevicePort {
  std::string name;
  std::int64_t bits;
  bool is_input;
  /// A module has all ports of such a group, or none. Empty for those that it must have.
  std::string group = {};
};

/// Whether it is "switch" or "reducer", which have streams in place of requests and results.
bool is_device(const std::string& module);

/// Throws InputError if the build has no such parameter in that range.
int parameter_of(const CatalogueEntry& entry, const std::string& name, int min, int max);
/// For one that a module need not have.
std::optional<std::int64_t> optional_parameter(const CatalogueEntry& entry,
                                               const std::string& name);

/// These throw InputError.
std::vector<DevicePort> device_ports(const CatalogueEntry& entry);
/// As SystemVerilog declares them.
std::string device_ports_text(const CatalogueEntry& entry);
void require_device_ports(const CatalogueEntry& entry, const std::vector<RtlPin>& pins);

}  // namespace inflight
