#include "testbenches/system/output_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iomanip>
#include <map>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/file_drafts.h"
#include "models/base/text.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPreviousName = "previous";

struct ResultFile {
  std::string_view name;
  /// Stands near the start of ours, which tells them from a user's where the list is missing.
  std::string_view mark;
};

constexpr std::string_view kJsonMark = "{\n  \"schema\": ";
constexpr std::array<ResultFile, 9> kResultFiles{
    {{"result.json", kJsonMark},
     {"partial.json", kJsonMark},
     {"counters.json", kJsonMark},
     {"history.json", kJsonMark},
     {"collectives.csv", ",algorithm,start_ns,"},
     {"points.csv", ",ci95_ns,"},
     {"points.partial.csv", ",ci95_ns,"},
     {"junit.xml", "<testsuites name=\"inflight verify\">"},
     {"report.html", "<title>inflight report</title>"}}};

const ResultFile* result_file_named(std::string_view name) {
  const auto* found =
      find_if(kResultFiles, [&](const ResultFile& file) { return file.name == name; });
  return found == kResultFiles.end() ? nullptr : found;
}

bool has_our_mark(const fs::path& folder, std::string_view name) {
  const ResultFile* file = result_file_named(name);
  std::error_code absent;
  if (file == nullptr || !fs::is_regular_file(folder / name, absent)) return false;
  std::string start(4096, '\0');
  std::ifstream(folder / name, std::ios::binary)
      .read(start.data(), static_cast<std::streamsize>(start.size()));
  return contains(start, file->mark);
}

/// Changes when the file is edited, and not when it is moved. Empty if it is missing.
std::string version_of(const fs::path& file) {
  struct stat status {};
  if (lstat(file.c_str(), &status) != 0) return "";
  return fmt::format("{}@{}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

bool stays_inside(const fs::path& name) {
  return !name.empty() && name.is_relative() && name != "." &&
         std::find(name.begin(), name.end(), "..") == name.end();
}

/// Each file's version as it was written, by name.
std::map<std::string, std::string> read_list(const fs::path& folder) {
  std::map<std::string, std::string> versions;
  std::ifstream list(folder / kResultListName);
  for (std::string name, version; list >> std::quoted(name) >> version;) {
    if (stays_inside(name)) versions[name] = version;
  }
  return versions;
}

/// The numbered folders in previous/.
std::map<int, fs::path> previous_results(const fs::path& folder) {
  std::map<int, fs::path> folders;
  std::error_code absent;
  for (const fs::path& each : fs::directory_iterator(folder / kPreviousName, absent)) {
    const std::string name = each.filename();
    if (name.size() < 9 && name.find_first_not_of("0123456789") == std::string::npos)
      folders[std::stoi(name)] = each;
  }
  return folders;
}

}  // namespace

OutputFolder::OutputFolder(Path path, IsInput is_input)
    : path_(std::move(path)), is_input_(std::move(is_input)) {}

OutputFolder::~OutputFolder() {
  if (lock_ >= 0) close(lock_);
}

std::vector<std::string> OutputFolder::result_names() {
  return transformed(kResultFiles, [](const ResultFile& file) { return std::string(file.name); });
}

std::optional<fs::path> OutputFolder::newest_previous(const Path& folder) {
  std::optional<Path> newest;
  for (const auto& [number, each] : previous_results(folder)) {
    if (has_our_mark(each, "result.json")) newest = each;
  }
  return newest;
}

std::optional<std::string> OutputFolder::name_of(const Path& file) const {
  std::error_code failure;
  const auto real = [&](const Path& path) {
    return fs::weakly_canonical(fs::absolute(path, failure), failure);
  };
  Path name = (real(fs::absolute(file, failure).parent_path()) / file.filename())
                  .lexically_relative(real(path_));
  if (!stays_inside(name)) return {};
  return name.string();
}

bool OutputFolder::holds_result(const Path& file) const {
  const std::optional<std::string> name = name_of(file);
  return name && (has_our_mark(path_, *name) || read_list(path_)[*name] == version_of(file));
}

void OutputFolder::begin() {
  if (lock_ >= 0) return;
  const int folder = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  // Some cluster file systems have no locks.
  if (flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(folder);
    throw InputError(fmt::format(
        "--out {}: another command is writing there; wait for it, or choose another folder",
        path_.string()));
  }
  lock_ = folder;
  for (const ResultFile& file : kResultFiles) {
    if (has_our_mark(path_, file.name)) move_aside(std::string(file.name));
  }
  for (const auto& [name, version] : read_list(path_)) {
    // Under a result's name, what has lost our mark is the user's by now.
    if (result_file_named(name) == nullptr) move_aside(name);
  }
  std::error_code absent;
  if (aside_.empty()) fs::remove(path_ / kResultListName, absent);
  move_aside(kResultListName);
}

void OutputFolder::make_way_for(const Path& file) {
  const std::optional<std::string> name = name_of(file);
  if (!name) return;
  begin();
  if (result_file_named(*name) != nullptr && written_.count(*name) == 0) move_aside(*name);
}

void OutputFolder::move_aside(const std::string& name) {
  std::error_code failure;
  const fs::file_status status = fs::symlink_status(path_ / name, failure);
  if (!(fs::is_regular_file(status) || fs::is_symlink(status)) || is_input_(path_ / name)) return;
  if (aside_.empty()) {
    const std::map<int, fs::path> earlier = previous_results(path_);
    aside_ =
        path_ / kPreviousName / std::to_string(earlier.empty() ? 1 : earlier.rbegin()->first + 1);
  }
  fs::create_directories((aside_ / name).parent_path(), failure);
  if (!failure) fs::rename(path_ / name, aside_ / name, failure);
  if (!failure) return;
  throw InputError(
      fmt::format("--out {}: the earlier {} cannot move to {} ({}); choose another "
                  "folder",
                  path_.string(), name, aside_.string(), failure.message()));
}

void OutputFolder::note_written(const Path& file) {
  const std::optional<std::string> name = name_of(file);
  // A sweep keeps its runs in points/ by what they depend on, so none of them goes stale.
  if (!name || starts_with(*name, "points/")) return;
  written_.insert(*name);
  std::error_code absent;
  if (!aside_.empty() && fs::is_regular_file(aside_ / *name, absent))
    fs::permissions(file, fs::status(aside_ / *name, absent).permissions(), absent);
  if (*name == "result.json" && written_.erase("partial.json") > 0)
    fs::remove(path_ / "partial.json", absent);
  // A file that is missing from the list is only kept for longer.
  std::ofstream(path_ / kResultListName, std::ios::app)
      << std::quoted(*name) << ' ' << version_of(file) << '\n';
}

void OutputFolder::remove_replaced() {
  if (written_.count("result.json") == 0) return;
  std::error_code ignored;
  for (const auto& [number, folder] : previous_results(path_)) {
    bool keeps_any = false;
    for (const auto& [name, version] : read_list(folder)) {
      const Path file = folder / name;
      if (version_of(file) != version) continue;
      // The user chose the other names, perhaps so as to keep both.
      const bool is_replaced = result_file_named(name) != nullptr || written_.count(name) > 0;
      if (!is_replaced || is_input_(file) || access(file.c_str(), W_OK) != 0) {
        keeps_any = true;
        continue;
      }
      fs::remove(file, ignored);
      for (Path above = Path(name).parent_path(); !above.empty(); above = above.parent_path())
        rmdir((folder / above).c_str());
    }
    if (!keeps_any) fs::remove(folder / kResultListName, ignored);
    rmdir(folder.c_str());
  }
  rmdir((path_ / kPreviousName).c_str());
}

std::optional<fs::path> OutputFolder::moved_to() const {
  std::error_code absent;
  if (aside_.empty() || !fs::exists(aside_, absent)) return {};
  return aside_;
}

}  // namespace inflight
