#include "testbenches/cosim/devices/device_contract.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/cosim/rtl_block.h"

namespace inflight {
namespace {

constexpr int kMostPorts = 256;
constexpr int kMostBytes = 2048;

std::vector<DevicePort> switch_ports(std::int64_t ports, std::int64_t bytes, bool is_ethernet) {
  std::vector<DevicePort> all{
      {"table_write_i", 1, true}, {"table_lid_i", 16, true}, {"table_port_i", 16, true}};
  const auto add_stream = [&](const std::string& name, bool is_input, const std::string& group) {
    for (const auto& [signal, bits] : {std::pair("_tvalid", ports),
                                       {"_tdata", ports * 8 * bytes},
                                       {"_tkeep", ports * bytes},
                                       {"_tlast", ports}}) {
      all.push_back({name + signal + (is_input ? "_i" : "_o"), bits, is_input, group});
    }
  };
  add_stream("rx", true, "");
  all.push_back({"rx_tuser_i", ports, true});
  add_stream("tx", false, "");
  all.insert(all.end(), {{"tx_tuser_o", ports, false}, {"tx_tready_i", ports, true}});
  if (is_ethernet) return all;

  const std::string sharp = "SHARP";
  all.insert(all.end(), {{"lanes_i", 4, true, "link.lanes"},
                         {"lane_blocks_i", 12, true, "switch.vl_buffer"},
                         {"output_blocks_i", 16, true, "switch.output_buffer"},
                         {"refresh_i", ports, true, "bit errors"},
                         {"lid_i", 16, true, sharp}});
  add_stream("up", false, sharp);
  all.insert(all.end(), {{"up_tuser_o", ports, false, sharp},
                         {"release_lane_i", ports * 4, true, sharp},
                         {"release_blocks_i", ports * 7, true, sharp}});
  add_stream("down", true, sharp);
  all.insert(all.end(),
             {{"down_tready_o", ports, false, sharp}, {"down_room_o", ports * 16, false, sharp}});
  return all;
}

std::vector<DevicePort> reducer_ports(std::int64_t ports, std::int64_t bytes, std::int64_t alus) {
  return {{"alus_i", 16, true},
          {"flush_subnormals_i", 1, true},
          {"saturate_fp8_i", 1, true},
          {"in_tvalid_i", ports, true},
          {"in_tready_o", ports, false},
          {"in_tdata_i", ports * 8 * bytes, true},
          {"in_tlast_i", ports, true},
          {"in_tdest_i", ports * 32, true},
          {"in_tuser_i", ports * 16, true},
          {"in_members_i", ports * ports, true},
          {"out_tvalid_o", alus, false},
          {"out_tdata_o", alus * 8 * bytes, false},
          {"out_tlast_o", alus, false},
          {"out_tid_o", alus * 32, false}};
}

}  // namespace

bool is_device(const std::string& module) { return module == "switch" || module == "reducer"; }

std::optional<std::int64_t> optional_parameter(const CatalogueEntry& entry,
                                               const std::string& name) {
  const auto found = entry.parameters.find(name);
  return found == entry.parameters.end() ? std::nullopt : std::optional(found->second);
}

int parameter_of(const CatalogueEntry& entry, const std::string& name, int min, int max) {
  const std::int64_t value = optional_parameter(entry, name).value_or(-1);
  if (value >= min && value <= max) return static_cast<int>(value);
  throw InputError(fmt::format(
      "{}: {} needs a parameter {} of {} to {}; give it among the parameters of inflight_rtl()",
      entry.describe(), entry.build->module, name, min, max));
}

std::vector<DevicePort> device_ports(const CatalogueEntry& entry) {
  const int ports = parameter_of(entry, "Ports", 2, kMostPorts);
  const int bytes = parameter_of(entry, "Bytes", 8, kMostBytes);
  if ((bytes & (bytes - 1)) != 0)
    throw InputError(entry.describe() + ": Bytes must be a power of two; build it again with one");
  std::vector<DevicePort> all{{"clk_i", 1, true}, {"rst_ni", 1, true}, {"idle_o", 1, false}};
  append(all, entry.build->module == "switch"
                  ? switch_ports(ports, bytes, optional_parameter(entry, "Ethernet") == 1)
                  : reducer_ports(ports, bytes, parameter_of(entry, "Alus", 1, kMostPorts)));
  return all;
}

std::string device_ports_text(const CatalogueEntry& entry) {
  const auto declare = [](const DevicePort& port) {
    return fmt::format("{} logic {}{}{}", port.is_input ? "input " : "output",
                       port.bits == 1 ? "" : fmt::format("[{}:0] ", port.bits - 1), port.name,
                       port.group.empty() ? "" : " /* only for " + port.group + " */");
  };
  return fmt::format("// {} {}\n  {}\n", entry.build->module, text_of(entry.parameters),
                     join(transformed(device_ports(entry), declare), ",\n  "));
}

void require_device_ports(const CatalogueEntry& entry, const std::vector<RtlPin>& pins) {
  const std::vector<DevicePort> ports = device_ports(entry);
  const auto has_group = [&](const std::string& group) {
    return group.empty() || any_of(ports, [&](const DevicePort& port) {
             return port.group == group &&
                    any_of(pins, [&](const RtlPin& pin) { return pin.name == port.name; });
           });
  };
  std::vector<std::string> needed;
  for (const DevicePort& port : ports) {
    if (has_group(port.group))
      needed.push_back(declaration_of(port.is_input, static_cast<int>(port.bits), port.name));
  }
  require_declarations(std::move(needed), pins, entry.describe(), entry.build->module);
}

}  // namespace inflight
