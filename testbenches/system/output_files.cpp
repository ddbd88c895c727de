#include "testbenches/system/output_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>

#include "models/base/errors.h"
#include "models/base/file_drafts.h"

namespace inflight {

std::string read_back(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void prepare_output_folder(const std::filesystem::path& folder, const std::string& flag) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  // Permissions would not tell of a full or a read-only file system.
  std::string probe = folder / ".inflight-XXXXXX";
  if (const int file = failure ? -1 : mkstemp(probe.data()); file >= 0) {
    unlink(probe.c_str());
    if (write(file, "", 1) != 1) failure.assign(errno, std::generic_category());
    close(file);
  } else if (!failure) {
    failure.assign(errno, std::generic_category());
  }
  if (!failure) return;
  throw InputError(fmt::format("{} {}: cannot write there ({}); choose another folder", flag,
                               folder.string(), failure.message()));
}

void prepare_output_file(const std::filesystem::path& path, const std::string& flag) {
  if (std::error_code absent; !std::filesystem::exists(path, absent))
    prepare_output_folder(std::filesystem::absolute(path).parent_path(), flag);
  FileDrafts(flag).add(path);
}

void write_text_file(const std::filesystem::path& path, const std::string& text,
                     const std::string& flag) {
  FileDrafts drafts(flag);
  drafts.write(path, text);
  drafts.publish();
}

void write_text_files(const std::filesystem::path& folder,
                      const std::map<std::string, std::string>& texts, const std::string& flag) {
  FileDrafts drafts(flag);
  for (const auto& [name, text] : texts) drafts.write(folder / name, text);
  drafts.publish();
}

void save_and_print(const std::vector<std::function<void()>>& saves, const std::string& text) {
  std::exception_ptr failure;
  for (const std::function<void()>& save : saves) {
    try {
      save();
    } catch (const InputError&) {
      if (!failure) failure = std::current_exception();
    }
  }
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace inflight
