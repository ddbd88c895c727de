#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace inflight::testing {

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "inflight-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  // What the tests write is what the fuzzers start from.
  if (const char* seeds = std::getenv("INFLIGHT_KEEP_SCRATCH"))
    std::filesystem::rename(path_, seeds / path_.filename(), ignored);
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& contents) const {
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

std::filesystem::path source_path(const std::string& relative) {
  return std::filesystem::path(INFLIGHT_SOURCE_DIR) / relative;
}

std::filesystem::path built_path(const std::string& relative) {
  return std::filesystem::path(INFLIGHT_BIN_DIR).parent_path() / relative;
}

std::filesystem::path capture_path(const std::string& relative) {
  const char* folder = std::getenv("INFLIGHT_CAPTURES");
  return (folder != nullptr ? folder : source_path("../shared/captures")) / relative;
}

}  // namespace inflight::testing
