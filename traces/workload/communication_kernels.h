#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace inflight {

/// A kernel's name without its return type, template arguments and parameters.
std::string function_name(std::string_view kernel);

/// Whether the kernel is NCCL's, or that of a library which takes NCCL's place.
bool is_nccl_kernel(std::string_view kernel);

/// The kernel's function_name(), if it is a communication kernel of another library, such as
/// DeepEP.
std::optional<std::string> communication_kernel(std::string_view kernel);

}  // namespace inflight
