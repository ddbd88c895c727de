#include "testbenches/output/html/result_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/stream_parser.hpp>
#include <cerrno>
#include <fstream>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "testbenches/analysis/explore/json_reading.h"

namespace inflight::html {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWhatToName =
    "name the folder that --out of run, collective, perftest, traffic, sweep or size wrote";
constexpr std::array kCommands{"run", "collective", "perftest", "traffic", "sweep", "size"};

[[noreturn]] void refuse(const fs::path& path, const std::string& cause,
                         const std::string& remedy) {
  throw InputError(fmt::format("{}: {}; {}", path.string(), cause, remedy));
}

json::value read_json(const fs::path& path) {
  const std::string remedy = "run the command again with --out";
  std::error_code unknown;
  if (!fs::is_regular_file(path, unknown)) refuse(path, "is not a regular file", remedy);
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    refuse(path, fmt::format("cannot be read ({})", std::generic_category().message(errno)),
           "check its permissions");
  }
  json::stream_parser parser(json::make_shared_resource<json::monotonic_resource>());
  json::error_code failure;
  std::string piece(std::size_t{1} << 16, '\0');
  std::size_t line = 1;
  while (!failure && file) {
    file.read(piece.data(), static_cast<std::streamsize>(piece.size()));
    const std::size_t taken = parser.write(piece.data(), file.gcount(), failure);
    line += std::count(piece.data(), piece.data() + taken, '\n');
  }
  if (failure)
    refuse(path, fmt::format("is not JSON at line {} ({})", line, failure.message()), remedy);
  parser.finish(failure);
  if (failure) refuse(path, fmt::format("is cut short at line {}", line), remedy);
  return parser.release();
}

json::value read_versioned(const fs::path& path, int newest_schema) {
  json::value value = read_json(path);
  const json::value* schema =
      value.is_object() ? value.get_object().if_contains("schema") : nullptr;
  if (schema == nullptr || !schema->is_int64() || schema->get_int64() < 1)
    refuse(path, "has no schema number, so inflight did not write it", kWhatToName);
  if (schema->get_int64() > newest_schema) {
    refuse(path,
           fmt::format("has schema {}, and this inflight reads up to {}", schema->get_int64(),
                       newest_schema),
           "use the newer inflight that wrote it");
  }
  return value;
}

}  // namespace

ResultFolder::ResultFolder(fs::path folder, int newest_schema) : path(std::move(folder)) {
  std::error_code failure;
  if (!fs::exists(path, failure))
    refuse(path, failure ? failure.message() : "there is no such folder", kWhatToName);
  if (!fs::is_directory(path, failure)) refuse(path, "is a file, not a folder", kWhatToName);
  if (is_followed_by_partial_run() && !fs::exists(result_file(), failure))
    refuse(path, "holds only a run that did not finish", "partial.json says how far it got");
  if (!fs::exists(result_file(), failure))
    refuse(path, failure ? failure.message() : "holds no result.json", kWhatToName);
  result = read_versioned(result_file(), newest_schema);
  const json::value* command = result.get_object().if_contains("command");
  if (command == nullptr || none_of(kCommands, [&](const char* name) { return *command == name; }))
    refuse(result_file(), "is not the result of a simulation", kWhatToName);
  // A sweep and a run that stopped write no history, so one in their folder is an earlier run's.
  if (!has_points() && !result.get_object().contains("error") &&
      fs::exists(history_file(), failure))
    history = read_versioned(history_file(), newest_schema);
}

bool ResultFolder::is_followed_by_partial_run() const {
  std::error_code absent;
  return fs::exists(path / "partial.json", absent);
}

std::string ResultFolder::name() const {
  const fs::path whole = fs::absolute(path).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

bool ResultFolder::has_points() const {
  return result.at("command") == "sweep" || result.at("command") == "size";
}

}  // namespace inflight::html
