#include "testbenches/output/json_text.h"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <utility>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight {
namespace {

std::string quoted(json::string_view text) {
  return json::serialize(json::string_view(valid_utf8(text)));
}

struct PartialArray {
  const json::value* array = nullptr;
  ItemCompleter complete;
};

// Boost's own writer neither indents nor spells 1500 other than as 1.5E3.
void write(const json::value& value, const std::string& indent, bool is_item,
           const PartialArray& partial, std::string& text) {
  if (value.is_double()) {
    text += fmt::format("{}", value.get_double());
  } else if (value.is_string()) {
    text += quoted(value.get_string());
  } else if (value.is_array() && !value.get_array().empty()) {
    const char* separator = "[\n";
    for (const json::value& item : value.get_array()) {
      text += std::exchange(separator, ",\n") + indent + "  ";
      json::value whole;
      if (&value == partial.array)
        partial.complete(&item - value.get_array().data(), (whole = item).as_object());
      write(whole.is_null() ? item : whole, indent + "  ", true, partial, text);
    }
    text += "\n" + indent + "]";
  } else if (value.is_object() && !value.get_object().empty()) {
    const json::object& object = value.get_object();
    const bool one_line =
        is_item && none_of(object, [](auto& member) { return member.value().is_structured(); });
    const char* separator = "{";
    for (const auto& member : object) {
      text += std::exchange(separator, ",");
      text += (one_line ? " " : "\n" + indent + "  ") + quoted(member.key()) + ": ";
      write(member.value(), indent + "  ", false, partial, text);
    }
    text += one_line ? " }" : "\n" + indent + "}";
  } else {
    text += json::serialize(value);
  }
}

std::string text_of(const json::value& value, const PartialArray& partial) {
  std::string text;
  write(value, "", false, partial, text);
  text += '\n';
  return text;
}

}  // namespace

std::string to_text(const json::value& value) { return text_of(value, {}); }

std::string to_text(const json::value& object, const char* key, const ItemCompleter& complete) {
  return text_of(object, {&object.at(key), complete});
}

json::object host_json(const HostUsage& others) {
  const HostUsage usage = host_usage(others);
  return {{"cpu_s", usage.cpu_seconds}, {"peak_rss_bytes", usage.peak_memory}};
}

}  // namespace inflight
