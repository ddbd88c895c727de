#include "traces/formats/group_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "traces/io/json.h"
#include "traces/workload/rank_trace.h"

namespace inflight {
namespace {

constexpr std::string_view kRemedy = R"(write the groups like {"0": [0, 1], "1": [2, 3]})";

class GroupVisitor final : public JsonVisitor {
 public:
  explicit GroupVisitor(GroupTable& groups) : groups_(groups) {}

  Delivery on_key(std::string_view key) override {
    name_ = trim(key);
    return Delivery::Whole;
  }

  std::string_view syntax_remedy() const override { return kRemedy; }

  void on_value(const boost::json::value& value) override {
    if (!value.is_array() || value.get_array().empty()) fail("is not a list of ranks");
    std::vector<int> ranks;
    for (const boost::json::value& item : value.get_array()) {
      const std::int64_t rank = integer_of(item).value_or(kNone);
      if (rank < 0 || rank >= kMaxRanks) {
        fail(fmt::format("has an entry that is no rank from 0 to {}", kMaxRanks - 1));
      }
      ranks.push_back(static_cast<int>(rank));
    }
    std::vector<int> sorted = ranks;
    std::sort(sorted.begin(), sorted.end());
    const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
    if (twice != sorted.end()) fail(fmt::format("lists rank {} twice", *twice));
    if (!groups_.try_emplace(name_, std::move(ranks)).second) fail("is defined twice");
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("group '{}' {}; {}", name_, cause, kRemedy));
  }

  GroupTable& groups_;
  std::string name_;
};

}  // namespace

GroupTable read_group_file(const std::string& path) {
  InputFile file(path);
  GroupTable groups;
  GroupVisitor visitor(groups);
  if (trim(file.chunk()).substr(0, 1) == "{") stream_json(file, visitor);
  if (groups.empty()) throw InputError(fmt::format("{}: holds no groups; {}", path, kRemedy));
  return groups;
}

bool starts_like_group_file(std::string_view head) {
  head = trim(head);
  if (head.substr(0, 1) != "{") return false;
  bool in_name = false;
  bool in_list = false;
  bool has_rank = false;
  for (const char letter : head.substr(1)) {
    if (letter == '"' && !in_list) {
      in_name = !in_name;
    } else if (in_name) {
      continue;
    } else if (letter == (in_list ? ']' : '[')) {
      in_list = !in_list;
    } else if (in_list && letter >= '0' && letter <= '9') {
      has_rank = true;
    } else if (std::string_view(" \t\r\n,:}").find(letter) == std::string_view::npos) {
      return false;
    }
  }
  return has_rank;
}

}  // namespace inflight
