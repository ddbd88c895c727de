#include "testbenches/system/data_folder.h"

namespace inflight {

std::optional<std::filesystem::path> data_folder() {
  std::error_code absent;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", absent);
  std::filesystem::path folder = program.parent_path().parent_path() / "share/inflight";
  if (!std::filesystem::exists(folder / "rtl", absent)) return {};
  return folder;
}

}  // namespace inflight
