#include "testbenches/cli/warning_groups.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "models/base/text.h"

namespace inflight {
namespace {

std::string cause_in(const std::string& text) {
  std::string cause;
  for (const std::string& word : split(text, " "))
    cause += word.find_first_of("0123456789") == std::string::npos ? word + " " : "# ";
  return cause;
}

/// In the order of each cause's first item. An item without a text is left out.
template <class Item, class TextOf>
std::vector<std::vector<const Item*>> by_cause(const std::vector<Item>& items, TextOf text_of) {
  std::vector<std::vector<const Item*>> groups;
  std::map<std::string, std::size_t> places;
  for (const Item& item : items) {
    if (text_of(item).empty()) continue;
    const auto [place, is_new] = places.try_emplace(cause_in(text_of(item)), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&item);
  }
  return groups;
}

}  // namespace

std::vector<std::string> one_for_each_cause(const std::vector<std::string>& warnings) {
  std::vector<std::string> lines;
  for (const auto& alike : by_cause(warnings, [](const std::string& text) { return text; })) {
    lines.push_back(alike.size() == 1
                        ? *alike.front()
                        : fmt::format("{} (and {} more alike)", *alike.front(), alike.size() - 1));
  }
  return lines;
}

std::vector<std::string> fallback_warnings(const std::vector<CallRecord>& records) {
  std::vector<std::string> lines;
  for (const auto& calls :
       by_cause(records, [](const CallRecord& call) { return call.fallback; })) {
    std::map<std::string, std::set<std::string>> kinds_by_algorithm;
    bool has_other_places = false;
    for (const CallRecord* call : calls) {
      kinds_by_algorithm[call->algorithm].emplace(name_of(call->kind));
      has_other_places = has_other_places || call->fallback != calls.front()->fallback;
    }
    std::vector<std::string> changes;
    changes.reserve(kinds_by_algorithm.size());
    for (const auto& [algorithm, kinds] : kinds_by_algorithm)
      changes.push_back(join({kinds.begin(), kinds.end()}) + " ran as " + algorithm);
    lines.push_back(fmt::format("{}, since {} ({}{})", join(changes, " and "),
                                calls.front()->fallback,
                                counted(static_cast<std::int64_t>(calls.size()), "call"),
                                has_other_places ? ", not all at that place" : ""));
  }
  return lines;
}

}  // namespace inflight
