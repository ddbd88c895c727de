#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace inflight {

/// Each group's global ranks, in member order, by its name.
using GroupTable = std::map<std::string, std::vector<int>>;

/// Reads the file of --groups: {"0": [0, 1], "1": [2, 3]}. No group is empty or has a rank twice.
/// Throws InputError.
GroupTable read_group_file(const std::string& path);

/// Whether `head` starts a JSON object that holds only lists of numbers.
bool starts_like_group_file(std::string_view head);

}  // namespace inflight
