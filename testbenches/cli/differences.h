#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbenches/cli/point_parts.h"

namespace inflight::explore {

/// What differs between points besides the keys that were varied: the settings that a preset, a
/// file or an auto brought with it, and the algorithms that the tuner chose.
class Differences {
 public:
  /// `set` must outlive it.
  explicit Differences(const PointSet& set);

  json::array fields() const;
  /// Each line starts with '#'.
  std::string text() const;
  /// One for the kind of GPU and one for their number, if those differ.
  Strings gpu_warnings() const;

 private:
  struct Difference {
    std::string key;
    std::optional<std::size_t> axis;  ///< The one that decides it alone, if there is one.
    /// For each label of that axis, and none where no point ran. Otherwise each value once.
    std::vector<std::optional<std::string>> values;
  };

  /// `values` has one for each point that ran, by its index.
  Difference explain(const std::string& key,
                     const std::vector<std::pair<std::size_t, std::string>>& values) const;

  const PointSet& set_;
  std::vector<Difference> all_;
};

}  // namespace inflight::explore
