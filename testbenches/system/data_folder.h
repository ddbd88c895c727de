#pragma once

#include <filesystem>
#include <optional>

namespace inflight {

/// Where the samples, the RTL and the manual are, if the running program is an installed one.
std::optional<std::filesystem::path> data_folder();

}  // namespace inflight
