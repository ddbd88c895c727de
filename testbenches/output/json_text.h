#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <functional>
#include <string>

#include "testbenches/system/host.h"

namespace inflight {

namespace json = boost::json;

/// The version of every JSON object that the program writes.
constexpr int kResultSchema = 1;

/// In an --out folder, it marks that the last command there did not finish.
constexpr const char* kPartialFile = "partial.json";

/// Indented, with each flat object of a list on one line, and a newline at the end.
std::string to_text(const json::value& value);

/// Gets a copy of an array's item, with its index, and adds to it.
using ItemCompleter = std::function<void(std::size_t index, json::object& item)>;
/// The same, but each item of the array `key` is completed only while it is being written.
std::string to_text(const json::value& object, const char* key, const ItemCompleter& complete);

template <class Items>
json::array array_of(const Items& items) {
  return json::array(items.begin(), items.end());
}

/// Of pairs of a key and a value.
template <class Pairs>
json::object object_of(const Pairs& pairs) {
  json::object object;
  for (const auto& [key, value] : pairs) object[key] = value;
  return object;
}

/// The "host" of a result: this process so far, with the `others` that worked for it.
json::object host_json(const HostUsage& others = {});

}  // namespace inflight
