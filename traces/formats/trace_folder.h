#pragma once

#include <string>
#include <vector>

namespace inflight {

/// The name only tells whether a file that cannot be read is a broken trace or something else.
bool named_like_json(const std::string& path);

/// The files in a folder, sorted, without hidden ones. If none of them is a trace, as when each
/// rank wrote into a folder of its own, those of its subfolders too. Throws InputError.
std::vector<std::string> list_trace_folder(const std::string& path);

/// The files "PREFIX.RANK.et": Chakra's tools name a trace by that prefix. Throws InputError.
std::vector<std::string> list_chakra_prefix(const std::string& prefix);

}  // namespace inflight
