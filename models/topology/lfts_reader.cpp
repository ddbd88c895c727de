#include <fmt/core.h>

#include <map>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/topology/routes.h"
#include "models/topology/text_lines.h"
#include "models/topology/topology_shapes.h"

namespace inflight {
namespace {

constexpr const char* kTakeTogether =
    "save fabric.file and fabric.lfts from the same cluster at the same time";

/// OpenSM's dump, dump_fts and ibroute all write a heading with the switch's GUID, and then rows
/// that start with a LID in hexadecimal and a port in decimal.
class TableReader {
 public:
  TableReader(const std::string& path, const Topology& topology)
      : path_(path),
        topology_(topology),
        routes_(topology),
        hca_by_lid_(kLastUnicastLid + 1, -1),
        heading_lines_(topology.size(), 0) {
    for (int device = 0; device < topology.size(); ++device) {
      if (topology.is_switch(device)) {
        switch_by_guid_[topology.devices[device].guid] = device;
      } else if (topology.devices[device].lid != 0) {
        hca_by_lid_[topology.devices[device].lid] = device;
      }
    }
  }

  Routes read() {
    for_each_line(path_, "fabric.lfts", [this](std::string_view text, int number) {
      line_ = number;
      LineScanner line(text);
      if (line.take("Unicast") && line.take("lids")) {
        read_heading(line);
      } else if (line.take("Multicast")) {
        in_multicast_table_ = true;
      } else if (!in_multicast_table_ && line.take("0x")) {
        read_row(line);
      }
    });
    if (current_ < 0) {
      throw InputError(
          fmt::format("{}: has no line that starts with 'Unicast lids'; set fabric.lfts to "
                      "opensm-lfts.dump or the output of dump_fts",
                      path_));
    }
    for (int device = topology_.hcas; device < topology_.size(); ++device) {
      if (heading_lines_[device] != 0) continue;
      throw InputError(
          fmt::format("{}: has no table for {}; {}", path_, name(device), kTakeTogether));
    }
    return std::move(routes_);
  }

 private:
  const std::string& name(int device) const { return topology_.devices[device].name; }

  [[noreturn]] void fail(const std::string& cause, std::string_view remedy) const {
    throw InputError(fmt::format("{}:{}: {}; {}", path_, line_, cause, remedy));
  }

  void read_heading(LineScanner& line) {
    const auto guid = line.skip_past("guid") ? line.number(16) : std::nullopt;
    if (!guid) fail("the heading has no 'guid 0x...'", "save the tables again, unedited");
    const auto found = switch_by_guid_.find(*guid);
    if (found == switch_by_guid_.end()) {
      fail(fmt::format("fabric.file has no switch with GUID {:#018x}", *guid), kTakeTogether);
    }
    current_ = found->second;
    if (heading_lines_[current_] != 0) {
      fail(fmt::format("{} already has a table on line {}", name(current_),
                       heading_lines_[current_]),
           "keep one dump in the file");
    }
    heading_lines_[current_] = line_;
    in_multicast_table_ = false;
  }

  void read_row(LineScanner& line) {
    const auto lid = line.number(16);
    const auto number = line.number();
    if (!lid || !number || *lid > kLastUnicastLid || current_ < 0) {
      fail("this is not a unicast LID and a port, such as '0x0001 007', under a switch's heading",
           "save the tables again, unedited");
    }
    // The other rows are for switches, devices that are left out, and an HCA's further LIDs.
    const int hca = hca_by_lid_[*lid];
    constexpr unsigned kNoRoute = 255;
    if (hca < 0 || *number == kNoRoute) return;

    const std::uint64_t known = topology_.devices[hca].guid;
    const std::uint64_t guid = line.skip_past("portguid") ? line.number(16).value_or(0) : 0;
    if (guid != 0 && known != 0 && guid != known) {
      fail(fmt::format("LID {} belongs to port GUID {:#x} here, but to {} ({:#x}) in fabric.file",
                       *lid, guid, name(hca), known),
           kTakeTogether);
    }
    const std::vector<Topology::Port>& ports = topology_.devices[current_].ports;
    const auto port = find_if(ports, [&](const Topology::Port& each) {
      return static_cast<std::uint64_t>(each.number) == *number;
    });
    if (port == ports.end()) {
      fail(fmt::format("{} reaches {} by port {}, which has no cable in fabric.file",
                       name(current_), name(hca), *number),
           kTakeTogether);
    }
    const int index = static_cast<int>(port - ports.begin());
    const int earlier = routes_.port(current_, hca);
    if (earlier != Routes::kNone && earlier != index) {
      fail(fmt::format("{} has a second port for LID {}", name(current_), *lid),
           "keep one row for each LID under a heading");
    }
    routes_.set_port(current_, hca, index);
  }

  const std::string& path_;
  const Topology& topology_;
  Routes routes_;
  std::vector<int> hca_by_lid_;
  std::map<std::uint64_t, int> switch_by_guid_;
  std::vector<int> heading_lines_;  ///< By device.
  int line_ = 0;
  int current_ = -1;
  bool in_multicast_table_ = false;
};

}  // namespace

Routes read_forwarding_tables(const std::string& path, const Topology& topology) {
  return TableReader(path, topology).read();
}

}  // namespace inflight
