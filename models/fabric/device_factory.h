#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/sharp/reducer.h"
#include "models/topology/topology.h"

namespace inflight {

struct FabricPlan;
struct Runtime;
class HcaDevice;
class SwitchDevice;

/// The place in a fabric that a device is made for. All of it outlives the device.
struct DeviceSite {
  const FabricPlan& plan;
  int index;                       ///< In plan.topology.
  const Topology::Device& device;  ///< Its name, LID and cables.
  Runtime& runtime;
};

/// Says what is built at each instance path, such as "leaf0" or "node3_hca1". Where it names
/// nothing, the fabric has our own Switch or Hca.
class DeviceFactory {
 public:
  using SwitchMaker = std::function<std::unique_ptr<SwitchDevice>(const DeviceSite&)>;
  using HcaMaker = std::function<std::unique_ptr<HcaDevice>(const DeviceSite&)>;

  /// `glob` is a path, or a pattern such as "spine*". Where several match, the last counts.
  void use_switch(std::string glob, SwitchMaker maker) {
    entries_.push_back({std::move(glob), std::move(maker), {}});
  }
  void use_hca(std::string glob, HcaMaker maker) {
    entries_.push_back({std::move(glob), {}, std::move(maker)});
  }

  struct Entry {
    std::string glob;
    SwitchMaker make_switch;
    HcaMaker make_hca;
  };

  bool empty() const { return entries_.empty(); }
  /// Null for a device that is left to our own.
  const Entry* find(const Topology& topology, int device) const;
  /// Throws InputError for a pattern that matches no device of its kind.
  void check(const Topology& topology) const;
  /// For a heading: "leaf0 and spine* replaced".
  std::string describe() const;

  ReducerMaker make_reducer;  ///< Internal.

 private:
  std::vector<Entry> entries_;
};

}  // namespace inflight
