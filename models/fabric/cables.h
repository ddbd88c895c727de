#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/fabric/fabric_plan.h"
#include "models/kernel/job_clock.h"
#include "models/link/link_port.h"

namespace inflight {

class Device;
class ProtocolChecker;

/// Binds the devices' sockets to each other, and brings the planned faults onto the cables.
///
/// A cable has a ProtocolChecker in it if fabric.check_links is set, or if one of its ports is not
/// a LinkPort. The checker then also does that port's counting.
class Cables {
 public:
  /// Called as a cable goes down or comes up.
  using ChangeHandler = std::function<void(const CableEnd&, bool up)>;

  /// `devices` are in the topology's order. Throws InputError for a fault that a port cannot take.
  Cables(const FabricPlan& plan, const std::vector<Device*>& devices, Runtime& runtime,
         JobClock& clock, ChangeHandler on_change);
  ~Cables();

  /// Null for a port of a user's own making.
  LinkPort* link_port(const CableEnd& end) const { return port(end).link; }
  /// Of what leaves by `sender`.
  WireMonitor& monitor(const CableEnd& sender) const { return *port(sender).monitor; }
  BitRate rate(const CableEnd& sender) const;
  std::size_t faults_done() const { return faults_done_; }
  /// The faults that have not come yet.
  std::vector<Fault> faults_ahead() const;
  /// Adds the counts of those of the device's ports that are not LinkPorts to its `node`.
  void report_other_ports(int device, Statistics& node) const;
  void describe_unfinished(std::vector<std::string>& lines) const;

 private:
  struct Port {
    LinkPort* link = nullptr;
    WireMonitor* monitor = nullptr;
    ProtocolChecker* checker = nullptr;
    int side = 0;  ///< Of the checker.
  };

  const Port& port(const CableEnd& end) const { return ports_[end.device][end.port]; }
  void lay(const CableEnd& near, const CableEnd& far, const std::vector<Device*>& devices);
  void bring_on_fault();

  const FabricPlan& plan_;
  Calendar& calendar_;
  ChangeHandler on_change_;
  std::vector<std::vector<Port>> ports_;
  std::vector<std::unique_ptr<ProtocolChecker>> checkers_;
  std::size_t faults_done_ = 0;
  JobClock::Alarm fault_;
};

}  // namespace inflight
