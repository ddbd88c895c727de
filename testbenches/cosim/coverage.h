#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "testbenches/cosim/rtl_catalogue.h"
#include "testbenches/cosim/tally.h"

namespace inflight {

struct CoveragePoint {
  /// Functional points are the RTL's cover properties. See StimulusCover for the last kind.
  enum class Kind : std::uint8_t { Line, Toggle, Functional, Stimulus };

  Kind kind;
  std::string file;  ///< Without its folder.
  int line;
  std::string name;  ///< A cover point's label, a signal's bit, or "if", "else" and the like.
  std::int64_t hits;
};

/// The text of the lines that have points, by file and number.
using SourceLines = std::map<std::pair<std::string, int>, std::string>;

/// What runs and benches have exercised of one module. It can be judged without the RTL.
struct Coverage {
  std::string module;
  std::string top;
  std::set<std::string> builds;  ///< As CatalogueEntry describes them.
  std::int64_t transactions = 0;
  CoverHits records;  ///< By Verilator's key.
  /// Of each source that has lines or toggles, to tell its versions apart.
  std::map<std::string, std::string> digests;
  SourceLines lines;
  std::set<std::string> passed;  ///< Stimuli, as a plan names them.
  std::set<std::string> failed;

  /// Each point of the source once, with its hits summed over all instances, in the source's order.
  std::vector<CoveragePoint> points() const;
  CoverHits hits_of(CoveragePoint::Kind kind) const;
  bool has_lines() const { return !digests.empty(); }
  /// Throws InputError if the other is of another version of a source.
  void add(const Coverage& other);
  /// Takes the toggles of an earlier count off.
  void discount_toggles(const CoverHits& earlier, std::int64_t times = 1);
};

/// The group's counts so far.
CoverHits coverage_records(RtlGroup& group);
std::vector<CoveragePoint> coverage_of(RtlGroup& group);
/// Of `cover` it takes the points on the stimulus.
Coverage measure_coverage(RtlGroup& group, const CatalogueEntry& entry,
                          const CoverHits& cover = {});

/// As RtlBuild::open, but a signal that takes its first value does not count as toggled.
std::unique_ptr<RtlGroup> open_for_coverage(const CatalogueEntry& entry);
/// At the end of a run: adds the group's cover points to the tally, and the coverage file that
/// --out then gets.
void note_coverage(RtlGroup& group, const CatalogueEntry& entry, Tally& tally);

}  // namespace inflight
