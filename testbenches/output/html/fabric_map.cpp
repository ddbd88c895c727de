#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "models/base/containers.h"
#include "testbenches/output/html/page.h"

namespace inflight::html {
namespace {

constexpr std::size_t kMaxBoxesInARow = 32;
/// Only a cluster read from a file can be deeper; its upper levels then share a row.
constexpr std::size_t kTopRow = 5;
constexpr std::size_t kMaxPortsListed = 8;

struct Device {
  std::string name;
  std::size_t row;
  std::size_t first_peer = 0;
  std::size_t box = 0;
};

struct Port {
  std::string name;
  std::size_t from;
  std::size_t to;
  std::string tier;
  double load;
  double stall;
};

/// One measure over some ports.
struct Spread {
  void add(const Port& port, double value) {
    sum += value;
    if (worst != nullptr && value <= most) return;
    most = value;
    worst = &port;
  }
  json::object to_json(std::size_t ports) const {
    return {{"mean", sum / static_cast<double>(ports)}, {"most", most}, {"port", worst->name}};
  }

  double sum = 0;
  double most = 0;
  const Port* worst = nullptr;
};

struct PortSet {
  void add(const Port& port) {
    ++count;
    load.add(port, port.load);
    stall.add(port, port.stall);
  }
  json::object with(json::object fields) const {
    fields["ports"] = count;
    fields["load"] = load.to_json(count);
    fields["stall"] = stall.to_json(count);
    return fields;
  }

  std::size_t count = 0;
  Spread load;
  Spread stall;
};

using Box = std::vector<std::size_t>;

/// Equal ones, but for the last.
std::vector<Box> in_boxes(const std::vector<std::size_t>& members, std::size_t most_boxes) {
  const std::size_t each = (members.size() + most_boxes - 1) / most_boxes;
  std::vector<Box> boxes;
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (index % each == 0) boxes.emplace_back();
    boxes.back().push_back(members[index]);
  }
  return boxes;
}

/// HCAs stand under their switch, which in a rail fabric is not the order of their names. A box
/// never spans two boxes of switches, which must have their numbers already.
std::vector<Box> hca_boxes(const std::vector<std::size_t>& hcas,
                           const std::vector<Device>& devices) {
  std::map<std::size_t, Box> by_switch;
  for (const std::size_t hca : hcas) by_switch[devices[devices[hca].first_peer].box].push_back(hca);
  std::vector<Box> boxes;
  for (const auto& [above, members] : by_switch) {
    const std::size_t room = std::max<std::size_t>(kMaxBoxesInARow / by_switch.size(), 1);
    append(boxes, in_boxes(members, hcas.size() <= kMaxBoxesInARow ? members.size() : room));
  }
  return boxes;
}

/// Also tells each device its box.
json::array place_in_boxes(std::vector<Device>& devices) {
  std::vector<std::vector<std::size_t>> rows(kTopRow + 1);
  for (std::size_t index = 0; index < devices.size(); ++index)
    rows[devices[index].row].push_back(index);
  json::array boxes;
  for (std::size_t row = rows.size(); row-- > 0;) {
    for (const Box& box :
         row == 0 ? hca_boxes(rows[0], devices) : in_boxes(rows[row], kMaxBoxesInARow)) {
      for (const std::size_t member : box) devices[member].box = boxes.size();
      boxes.push_back({{"row", row},
                       {"devices", box.size()},
                       {"first", devices[box.front()].name},
                       {"last", devices[box.back()].name}});
    }
  }
  return boxes;
}

json::array worst_ports(std::vector<Port> ports, double Port::*measure,
                        const std::vector<Device>& devices) {
  stable_sort_by(ports, [&](const Port& port) { return -(port.*measure); });
  json::array list;
  for (const Port& port : ports) {
    if (list.size() == kMaxPortsListed || port.*measure == 0) break;
    list.push_back({{"port", port.name},
                    {"to", devices[port.to].name},
                    {"load", port.load},
                    {"stall", port.stall}});
  }
  return list;
}

}  // namespace

json::object fabric_map(const json::value& history) {
  std::vector<Device> devices;
  for (const json::value& device : history.at("devices").as_array())
    devices.push_back({text_at(device, "name"), std::min(index_at(device, "level"), kTopRow)});
  std::vector<Port> ports;
  for (const json::value& link : history.at("links").as_array()) {
    ports.push_back({text_at(link, "port"), index_at(link, "from"), index_at(link, "to"),
                     text_at(link, "tier"), number_at(link, "load"), number_at(link, "stall")});
  }
  for (auto port = ports.rbegin(); port != ports.rend(); ++port) {
    if (std::max(port->from, port->to) >= devices.size())
      throw std::out_of_range("a link ends at no device");
    devices[port->from].first_peer = port->to;
  }
  json::array boxes = place_in_boxes(devices);

  std::map<std::pair<std::size_t, std::size_t>, PortSet> by_boxes;
  std::map<std::tuple<std::size_t, std::string, std::string>, PortSet> by_tier;
  for (const Port& port : ports) {
    const Device& from = devices[port.from];
    const Device& to = devices[port.to];
    by_boxes[{from.box, to.box}].add(port);
    const char* direction = from.row < to.row ? "up" : from.row > to.row ? "down" : "across";
    by_tier[{from.row + to.row, port.tier, direction}].add(port);
  }
  json::array bundles;
  for (const auto& [ends, set] : by_boxes)
    bundles.push_back(set.with({{"from", ends.first}, {"to", ends.second}}));
  json::array tiers;
  for (const auto& [key, set] : by_tier)
    tiers.push_back(set.with({{"tier", std::get<1>(key)}, {"direction", std::get<2>(key)}}));
  return {{"boxes", std::move(boxes)},
          {"bundles", std::move(bundles)},
          {"tiers", std::move(tiers)},
          {"busiest", worst_ports(ports, &Port::load, devices)},
          {"most_stalled", worst_ports(ports, &Port::stall, devices)}};
}

}  // namespace inflight::html
