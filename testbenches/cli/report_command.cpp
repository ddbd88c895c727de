#include <fmt/core.h>

#include "testbenches/cli/commands.h"
#include "testbenches/output/html/comparison.h"
#include "testbenches/output/html/page.h"
#include "testbenches/output/json_text.h"
#include "testbenches/output/terminal.h"
#include "testbenches/system/output_files.h"
#include "testbenches/system/output_folder.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

void require_finished(const fs::path& folder) {
  std::error_code absent;
  const std::optional<fs::path> earlier = OutputFolder::newest_previous(folder);
  if (!earlier || fs::exists(folder / "result.json", absent)) return;
  throw InputError(fmt::format(
      "{}: the last command there did not finish; run it again, or name the earlier result, {}",
      folder.string(), earlier->string()));
}

void check_output(const fs::path& output) {
  std::error_code absent;
  if (!output.has_filename() ||
      (fs::exists(output, absent) && !fs::is_regular_file(output, absent))) {
    throw InputError(fmt::format("-o {}: is not a regular file; name one, such as report.html",
                                 output.string()));
  }
}

}  // namespace

ExitCode report_command(const ReportArguments& arguments) {
  require_finished(arguments.folder);
  if (arguments.compare) require_finished(*arguments.compare);
  std::vector<html::ResultFolder> folders;
  folders.emplace_back(arguments.folder, kResultSchema);
  if (arguments.compare)
    from_flag("--compare", [&] { folders.emplace_back(*arguments.compare, kResultSchema); });
  const html::ResultFolder& first = folders.front();
  const html::ResultFolder* other = arguments.compare ? &folders.back() : nullptr;
  for (const html::ResultFolder& folder : folders) {
    if (folder.is_followed_by_partial_run()) {
      print_warning(folder.path.string() +
                    ": the last run there did not finish, so the report is of the one before");
    }
  }
  if (other != nullptr) html::require_comparable(first, *other);
  const fs::path output =
      arguments.output ? fs::path(*arguments.output) : first.path / "report.html";
  check_output(output);
  html::PageData data =
      first.has_points() ? html::points_data(first, other) : html::runs_data(first, other);
  for (const std::string& caveat : data.caveats) print_warning(caveat);
  const std::string page = html::page_with(std::move(data.fields));
  prepare_output_folder(fs::absolute(output).parent_path(), "-o");
  write_text_file(output, page, "-o");
  fmt::print("{}\n", printable(output.string()));
  return ExitCode::Done;
}

}  // namespace inflight
