#include "testbenches/cosim/rtl_catalogue.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "models/base/errors.h"
#include "testbenches/system/host.h"
#include "testbenches/system/shell_words.h"

namespace inflight {
namespace {

/// dlopen would map a file that was cut short, and crash on reading it.
bool is_cut_short(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header{};
  return file.read(reinterpret_cast<char*>(&header), sizeof header) &&
         std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize >
             std::filesystem::file_size(path);
}

/// It stays loaded, since its instances may outlive any owner.
const std::vector<RtlBuild>& load(const std::string& path) {
  if (is_cut_short(path))
    throw InputError(fmt::format("--rtl-library {}: it is cut short; build it again", path));
  void* const library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const list = library == nullptr ? nullptr : dlsym(library, "inflight_rtl_builds_1");
  if (list == nullptr) {
    throw InputError(fmt::format(
        "--rtl-library {}: {}; name a library that this version's inflight_rtl() has built", path,
        library == nullptr ? dlerror() : "it holds no RTL for inflight"));
  }
  return *reinterpret_cast<decltype(&inflight_rtl_builds_1)>(list)();
}

}  // namespace

std::string CatalogueEntry::describe() const {
  return build->top + (parameters.empty() ? "" : " (" + text_of(parameters) + ")") +
         (library.empty() ? "" : " in " + library);
}

Contract CatalogueEntry::contract() const {
  try {
    Contract made(build->module, parameters);
    made.shape.operations = compare_mode.operations;
    made.shape.types = compare_mode.types;
    return made;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {} of inflight_rtl()", describe(), error.what()));
  }
}

RtlCatalogue::RtlCatalogue(const std::vector<std::string>& libraries,
                           const std::optional<std::string>& scoreboard) {
  const auto add = [&](std::vector<CatalogueEntry>& entries, const std::vector<RtlBuild>& builds,
                       const std::string& library) {
    for (const RtlBuild& build : builds) {
      entries.push_back({&build, library, parse_parameters(build.parameters),
                         declared_compare_mode(build.scoreboard, scoreboard)});
    }
  };
  add(ours_, *inflight_rtl_builds_1(), "");
  for (const std::string& library : libraries) add(loaded_, load(library), library);
}

std::vector<CatalogueEntry> RtlCatalogue::builds_of(const std::string& module) const {
  std::vector<CatalogueEntry> found;
  const auto add = [&](const std::vector<CatalogueEntry>& entries, bool has_coverage) {
    for (const CatalogueEntry& entry : entries) {
      if (entry.build->module == module && entry.build->has_coverage == has_coverage)
        found.push_back(entry);
    }
  };
  add(loaded_, false);
  add(loaded_, true);
  // Our coverage builds are too small to be of use in a run.
  if (found.empty()) add(ours_, false);
  return found;
}

std::string how_to_build(const CatalogueEntry& entry, const Parameters& changes) {
  Parameters wanted = changes;
  wanted.insert(entry.parameters.begin(), entry.parameters.end());
  if (!entry.library.empty()) {
    return fmt::format("Build {} again with the parameters {}.", entry.library, text_of(wanted));
  }
  const std::optional<std::filesystem::path> installed = data_folder();
  return fmt::format(
      "{2}\n"
      "  cmake -S {3} -B build/{0} -DBLOCK={0} -DPARAMETERS=\"{1}\" && cmake --build build/{0}\n"
      "and add --rtl-library build/{0}/rtl.so.",
      entry.build->module, text_of(wanted), installed ? "Run" : "In inflight's source folder, run",
      shell_line({installed.value_or("") / "rtl/custom"}));
}

}  // namespace inflight
