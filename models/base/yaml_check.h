#pragma once

#include <string>

namespace inflight {

/// Throws YAML::Exception for a text that would never finish loading, nests too deep, or whose
/// aliases expand it past a million values. Call it before yaml-cpp's Load or LoadAll.
void require_finite_yaml(const std::string& text);

}  // namespace inflight
