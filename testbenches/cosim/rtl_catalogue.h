#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbenches/cosim/scoreboard.h"
#include "testbenches/cosim/verilated/rtl_build.h"

namespace inflight {

/// A build, where it came from, and how it is to be judged.
struct CatalogueEntry {
  const RtlBuild* build;
  std::string library;  ///< Empty for ours.
  Parameters parameters;
  CompareMode compare_mode;

  /// "ifl_alu (Bytes=64) in my.so".
  std::string describe() const;
  /// Throws InputError.
  Contract contract() const;
};

/// The available RTL: what is linked in, and what --rtl-library adds.
class RtlCatalogue {
 public:
  /// `scoreboard` overrides each build's own. Throws InputError.
  explicit RtlCatalogue(const std::vector<std::string>& libraries = {},
                        const std::optional<std::string>& scoreboard = {});

  /// The builds of a module, those without coverage first. A library's take the place of all ours.
  std::vector<CatalogueEntry> builds_of(const std::string& module) const;
  /// Those of the libraries, if there are any, or else ours.
  std::vector<CatalogueEntry> under_test() const { return loaded_.empty() ? ours_ : loaded_; }
  const std::vector<CatalogueEntry>& loaded() const { return loaded_; }

 private:
  std::vector<CatalogueEntry> ours_;
  std::vector<CatalogueEntry> loaded_;
};

/// What to run so that `entry`'s module has `changes` among its parameters.
std::string how_to_build(const CatalogueEntry& entry, const Parameters& changes);

}  // namespace inflight
