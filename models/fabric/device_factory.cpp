#include "models/fabric/device_factory.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

bool matches(const DeviceFactory::Entry& entry, const Topology& topology, int device) {
  return topology.is_switch(device) == static_cast<bool>(entry.make_switch) &&
         fnmatch(entry.glob.c_str(), topology.devices[device].name.c_str(), 0) == 0;
}

}  // namespace

const DeviceFactory::Entry* DeviceFactory::find(const Topology& topology, int device) const {
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (matches(*entry, topology, device)) return &*entry;
  }
  return nullptr;
}

void DeviceFactory::check(const Topology& topology) const {
  for (const Entry& entry : entries_) {
    int device = 0;
    while (device < topology.size() && !matches(entry, topology, device)) ++device;
    if (device < topology.size()) continue;
    const int first = entry.make_switch ? topology.hcas : 0;
    throw InputError(fmt::format(
        "the {} '{}' is to be replaced, but the fabric has none of that name{}; choose another "
        "fabric.topology or fabric.nodes",
        entry.make_switch ? "switch" : "HCA", entry.glob,
        first < topology.size() ? " (its first is " + topology.devices[first].name + ")" : ""));
  }
}

std::string DeviceFactory::describe() const {
  std::vector<std::string> globs;
  globs.reserve(entries_.size());
  for (const Entry& entry : entries_)
    globs.push_back(entry.glob != "*"   ? entry.glob
                    : entry.make_switch ? "every switch"
                                        : "every HCA");
  return join(globs, " and ") + " replaced";
}

}  // namespace inflight
