#include "testbenches/cosim/contracts/shape.h"

#include <fmt/core.h>

#include <charconv>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {

Parameters parse_parameters(std::string_view text) {
  Parameters parameters;
  for (const std::string& entry : split(std::string(text), " ;,")) {
    const std::size_t equals = entry.find('=');
    const char* const end = entry.data() + entry.size();
    const char* const digits = equals == std::string::npos ? end : entry.data() + equals + 1;
    int value = -1;
    if (std::from_chars(digits, end, value).ptr != end || value < 0) {
      throw InputError(fmt::format("'{}' is not NAME=NUMBER; write it like Ports=8", entry));
    }
    parameters[entry.substr(0, equals)] = value;
  }
  return parameters;
}

std::string text_of(const Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

Shape shape_of(const Parameters& parameters) {
  const auto value = [&](const char* name) {
    const auto found = parameters.find(name);
    return found == parameters.end() ? 0 : static_cast<int>(found->second);
  };
  return {value("Entries"),  value("Ports"), value("Iterations"), value("Queues"),
          value("Cells"),    value("Bytes"), value("Fp64"),       value("Stages"),
          value("Children"), value("Slots"), value("QueuePairs")};
}

}  // namespace inflight
