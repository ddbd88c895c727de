#pragma once

#include <boost/json/value.hpp>
#include <filesystem>
#include <string>

#include "models/base/errors.h"

namespace inflight::html {

/// What a command's --out wrote.
struct ResultFolder {
  /// Throws InputError, also for a schema above `newest_schema`.
  ResultFolder(std::filesystem::path folder, int newest_schema);

  bool is_followed_by_partial_run() const;
  /// Of `sweep` or `size`, and so not of one run.
  bool has_points() const;
  /// The last part of its path.
  std::string name() const;
  std::filesystem::path result_file() const { return path / "result.json"; }
  std::filesystem::path history_file() const { return path / "history.json"; }

  std::filesystem::path path;
  boost::json::value result;
  boost::json::value history;  ///< Null if there is none.
};

/// Calls `read`, and blames `file` for a field that is missing or of another type.
template <class Read>
auto reading(const std::filesystem::path& file, const Read& read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    throw InputError(
        file.string() +
        ": a field is missing or is not as inflight writes it; run the command again with --out");
  }
}

}  // namespace inflight::html
