#pragma once

#include <boost/json/value.hpp>
#include <filesystem>

namespace inflight::html {

/// What a command's --out wrote.
struct ResultFolder {
  /// Throws InputError, also for a schema above `newest_schema`.
  ResultFolder(std::filesystem::path folder, int newest_schema);

  bool is_followed_by_partial_run() const;
  /// Of `sweep` or `size`, and so not of one run.
  bool has_points() const;
  std::filesystem::path result_file() const { return path / "result.json"; }
  std::filesystem::path history_file() const { return path / "history.json"; }

  std::filesystem::path path;
  boost::json::value result;
  boost::json::value history;  ///< Null if there is none.
};

}  // namespace inflight::html
