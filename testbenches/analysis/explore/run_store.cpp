#include "testbenches/analysis/explore/run_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <cstring>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/analysis/explore/fingerprint.h"
#include "testbenches/system/output_files.h"

namespace inflight::explore {
namespace {

namespace fs = std::filesystem;

constexpr int kRunSchema = 1;

/// What follows the warnings on standard error.
std::string message_in(const std::string& errors) {
  const std::string lines = "\n" + errors;
  for (const std::string start : {"\nerror: ", "\ninternal error: "}) {
    if (const std::size_t place = lines.find(start); place != std::string::npos)
      return std::string(trim(std::string_view(lines).substr(place + start.size())));
  }
  return std::string(trim(errors));
}

std::optional<fs::path> cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/')
    return fs::path(cache) / "inflight";
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/')
    return fs::path(home) / ".cache/inflight";
  return {};
}

}  // namespace

RunRecord RunRecord::of(const Process::Ending& ending) {
  const auto failure = [&](ExitCode code, const std::string& error) {
    return RunRecord{code, error, {}, ending.took.count()};
  };
  if (ending.timed_out) return failure(ExitCode::Internal, kTimedOut);
  if (ending.exit_code > Process::kFirstSignal) {
    return failure(ExitCode::Internal,
                   fmt::format("it was ended by a signal ({}); if memory ran out, lower --cores",
                               strsignal(ending.exit_code - Process::kFirstSignal)));
  }
  if (const auto code = static_cast<ExitCode>(ending.exit_code); code != ExitCode::Done) {
    const std::string message = message_in(ending.errors);
    // Unlike a stall, this may not happen again.
    const bool is_out_of_time = code == ExitCode::Stall && contains(message, "limit.wall_time");
    return failure(is_out_of_time ? ExitCode::Internal : code, message);
  }
  std::optional<json::object> result = parse_object(ending.output);
  if (!result) return failure(ExitCode::Internal, "it printed something other than one result");
  return {ExitCode::Done, "", std::move(*result), ending.took.count()};
}

std::optional<RunRecord> RunStore::find(const std::string& key) const {
  std::optional<json::object> file = parse_object(read_back(path_of(key)));
  if (!file) return {};
  json::object& saved = *file;
  if (saved["schema"] != kRunSchema || saved["key"] != json::string_view(key) ||
      !saved["exit_code"].is_int64() || !saved["error"].is_string() ||
      !saved["result"].is_object() || !saved["seconds"].is_number())
    return {};
  return RunRecord{static_cast<ExitCode>(saved["exit_code"].get_int64()),
                   std::string(saved["error"].get_string()),
                   std::move(saved["result"].get_object()), saved["seconds"].to_number<double>()};
}

void RunStore::save(const std::string& key, const Strings& words, const RunRecord& record) const {
  const json::object saved{{"schema", kRunSchema},
                           {"key", key},
                           {"arguments", json::array(words.begin(), words.end())},
                           {"exit_code", static_cast<int>(record.exit_code)},
                           {"error", record.error},
                           {"seconds", record.seconds},
                           {"result", record.result}};
  write_text_file(path_of(key), json::serialize(saved) + "\n", "--out");
}

void RunStore::forget(const std::string& key) const {
  std::error_code ignored;
  fs::remove(path_of(key), ignored);
}

fs::path RunStore::path_of(const std::string& key) const { return folder_ / (key + ".json"); }

StoreFolder::StoreFolder(const std::optional<std::string>& out, const Strings& arguments)
    : is_temporary_(!out) {
  if (out) {
    path_ = fs::absolute(*out).lexically_normal() / "points";
    prepare_output_folder(*out);
    prepare_output_folder(path_);
    if (lock()) return;
    throw InputError(fmt::format(
        "--out {}: another sweep is running there; wait for it, or choose another folder", *out));
  }
  std::error_code failure;
  if (const std::optional<fs::path> cache = cache_folder()) {
    path_ = *cache / digest_of({fs::current_path(failure).string(), digest_of(arguments)});
    fs::create_directories(path_, failure);
    if (!failure && access(path_.c_str(), W_OK) == 0 && lock()) return;
  }
  std::string name = (fs::temp_directory_path(failure) / "inflight-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr)
    throw InputError("there is no temporary folder for the runs' results; name one with --out");
  path_ = fs::absolute(name);
}

StoreFolder::~StoreFolder() {
  if (lock_ >= 0) close(lock_);
}

void StoreFolder::finish() {
  std::error_code ignored;
  if (is_temporary_) fs::remove_all(path_, ignored);
}

bool StoreFolder::lock() {
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  // Some cluster file systems have no locks. Without one, runs may be repeated but never mixed.
  return flock(lock_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace inflight::explore
