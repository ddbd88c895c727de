#include "models/fabric/faults.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

constexpr BitRate kSlowestRate = 1'000'000'000;
constexpr double kWorstErrorRate = 1e-3;
constexpr Time kLatestFault = 100'000 * kSecond;

Fault parse_fault(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::size_t at = text.rfind('@');
  if (colon == std::string::npos || at == std::string::npos || at < colon) {
    throw InputError("write PORT:WHAT@TIME, as in leaf0.port5:down@50us");
  }
  Fault fault;
  fault.text = text;
  fault.where = trim(text.substr(0, colon));
  fault.at = parse_quantity(text.substr(at + 1), Unit::Duration);
  if (fault.at > kLatestFault)
    throw InputError("the latest time is " + readable_time(kLatestFault));

  const std::string what = text.substr(colon + 1, at - colon - 1);
  const std::size_t equals = what.find('=');
  fault.kind = static_cast<Fault::Kind>(
      choose("fault", what.substr(0, equals), {"down", "up", "rate", "ber"}));
  if ((equals != std::string::npos) != (fault.kind >= Fault::Kind::Rate)) {
    throw InputError("write down, up, rate=100Gb/s or ber=1e-7");
  }
  if (fault.kind == Fault::Kind::Rate) {
    fault.rate = parse_quantity(what.substr(equals + 1), Unit::Rate);
    if (fault.rate < kSlowestRate) throw InputError("the slowest rate is 1Gb/s; use down");
  } else if (fault.kind == Fault::Kind::BitErrors) {
    fault.bit_error_rate = parse_ratio(what.substr(equals + 1));
    if (fault.bit_error_rate < 0 || fault.bit_error_rate > kWorstErrorRate) {
      throw InputError("an error rate is from 0 to 1e-3");
    }
  }
  return fault;
}

}  // namespace

CableEnd find_cable(const Topology& topology, const std::string& name) {
  std::vector<std::string> names;
  for (const CableEnd& end : topology.all_ports()) {
    if (!topology.is_switch(end.device) && topology.devices[end.device].name == name) return end;
    if (names.emplace_back(topology.port_path(end)) == name) return end;
  }
  throw InputError(fmt::format("no cable ends at '{}'; name an HCA, or a port such as {}", name,
                               nearest_match(name, names)));
}

std::vector<Fault> parse_faults(const std::string& text) {
  std::vector<Fault> faults;
  if (lower_case(text) == "none") return faults;
  for (const std::string& each : split(text, ",;")) {
    try {
      faults.push_back(parse_fault(each));
    } catch (const InputError& error) {
      throw InputError(fmt::format("'{}': {}", each, error.what()));
    }
  }
  std::stable_sort(faults.begin(), faults.end(),
                   [](const Fault& a, const Fault& b) { return a.at < b.at; });
  return faults;
}

}  // namespace inflight
