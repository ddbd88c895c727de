#include "testbenches/run/mismatch_recorder.h"

#include <fmt/core.h>

#include <filesystem>

#include "testbenches/system/archive.h"

namespace inflight {

namespace fs = std::filesystem;

MismatchRecorder::MismatchRecorder(Cosimulation& cosimulation, const Rerun& rerun)
    : copy_([&](const std::string& bytes) -> std::optional<std::string> {
        std::string site;
        std::int64_t cycles_clocked = 0;
        std::size_t finished_sizes = 0;
        std::string stem;
        Archive{bytes}(site, cycles_clocked, finished_sizes, stem);
        cosimulation.collect_evidence(site, cycles_clocked, stem);
        try {
          rerun(finished_sizes);
        } catch (const SiteMismatch& again) {
          if (again.site == site && again.cycles_clocked == cycles_clocked) return "";
        }
        return {};
      }) {}

std::string MismatchRecorder::record(SiteMismatch mismatch, std::size_t finished_sizes,
                                     const RtlOptions& options) {
  std::error_code ignored;
  std::string folder =
      options.mismatch_folder.value_or(fs::temp_directory_path(ignored) / "inflight-XXXXXX");
  if (!options.mismatch_folder && mkdtemp(folder.data()) == nullptr)
    return "\n  There is no temporary folder for its waves and vectors; name one with --out.";
  std::string stem = (fs::absolute(folder) / ("mismatch." + mismatch.site)).lexically_normal();
  Archive archive;
  archive(mismatch.site, mismatch.cycles_clocked, finished_sizes, stem);
  if (!copy_.ask(archive.bytes())) {
    return fmt::format(
        "\n  A second run could not record it: {} is full, or the RTL does not do the same twice.",
        folder);
  }
  std::string waves = fmt::format(
      "\n  waves:      {}",
      fs::exists(stem + ".fst") ? stem + ".fst" : "none, since it was built with NO_WAVES");
  // A switch or a reducer has no vectors.
  if (!fs::exists(stem + ".vectors")) return waves;
  return fmt::format("{}\n  vectors:    {}.vectors\n  reproduce:  {}", waves, stem,
                     verify_command_line({"--replay", stem + ".vectors"}, options));
}

}  // namespace inflight
