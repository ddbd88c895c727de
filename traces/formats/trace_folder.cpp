#include "traces/formats/trace_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "models/base/containers.h"
#include "models/base/file_drafts.h"
#include "models/base/text.h"
#include "traces/formats/group_file.h"
#include "traces/formats/trace_format.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

/// Enough for torchrun's RUN/attempt_0/RANK/stdout.log.
constexpr int kMaxSubfolderDepth = 4;

/// Whether it is an --out folder, or one of the earlier results that such a folder keeps.
bool holds_results(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / kResultListName, ignored);
}

/// With `depth` levels of subfolders.
void add_files(const fs::path& folder, int depth, std::vector<std::string>& files) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string path = entry->path().string();
    if (entry->path().filename().string().front() == '.') continue;
    std::error_code ignored;
    // A dangling link that is named like a trace must fail when it is opened.
    if (entry->is_regular_file(ignored) || (!entry->exists(ignored) && named_like_json(path))) {
      files.push_back(path);
    } else if (depth > 0 && entry->is_directory(ignored) && !holds_results(entry->path())) {
      add_files(entry->path(), depth - 1, files);
    }
  }
  if (error)
    throw InputError(fmt::format("{}: cannot be listed: {}", folder.string(), error.message()));
}

std::vector<std::string> list_files(const fs::path& folder, int depth) {
  std::vector<std::string> files;
  add_files(folder, depth, files);
  std::sort(files.begin(), files.end());
  return files;
}

/// What --timeline writes has the profiler's format, and may lie in the trace's folder.
bool is_our_timeline(const std::string& path) {
  return named_like_json(path) &&
         starts_with(
             InputFile(path).chunk(),
             "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n{\"pid\": 1, \"ph\": \"M\"");
}

std::vector<std::string> list_inputs(const fs::path& folder, int depth) {
  std::vector<std::string> files = list_files(folder, depth);
  erase_if(files, is_our_timeline);
  return files;
}

bool starts_like_trace(const std::string& path) {
  const InputFile file(path);
  const TraceFormat* format = format_of(file);
  if (format == nullptr || starts_like_group_file(file.chunk())) return false;
  if (format->name == "nccl_log") return nccl::logs_calls(path);
  // The profiler's reader takes any JSON object, and only disowns a job's config.json at its end.
  return format->name != "kineto" || contains(file.chunk(), "\"traceEvents\"") ||
         contains(file.chunk(), "\"schemaVersion\"");
}

}  // namespace

bool named_like_json(const std::string& path) {
  return contains(lower_case(fs::path(path).filename().string()), ".json");
}

std::vector<std::string> list_trace_folder(const std::string& path) {
  std::vector<std::string> files = list_inputs(path, 0);
  if (any_of(files, starts_like_trace)) return files;
  return list_inputs(path, kMaxSubfolderDepth);
}

std::vector<std::string> list_chakra_prefix(const std::string& prefix) {
  const fs::path folder = fs::path(prefix).parent_path();
  const std::string start = fs::path(prefix).filename().string() + ".";
  std::error_code error;
  std::vector<std::string> files;
  if (!folder.empty() && !fs::is_directory(folder, error)) return files;
  for (std::string& file : list_files(folder.empty() ? "." : folder, 0)) {
    const std::string name = fs::path(file).filename().string();
    const std::size_t after_rank = name.find_first_not_of("0123456789", start.size());
    if (starts_with(name, start) && after_rank > start.size() && after_rank != std::string::npos &&
        name.compare(after_rank, 3, ".et") == 0)
      files.push_back(std::move(file));
  }
  return files;
}

}  // namespace inflight
