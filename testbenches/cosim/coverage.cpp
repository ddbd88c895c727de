#include "testbenches/cosim/coverage.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/crc.hpp>
#include <charconv>
#include <cstring>
#include <fstream>
#include <list>
#include <sstream>
#include <tuple>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/cosim/coverage_file.h"
#include "testbenches/cosim/stimulus_cover.h"
#include "testbenches/system/output_files.h"

namespace inflight {
namespace {

using Kind = CoveragePoint::Kind;

/// A record holds "\1KEY\2VALUE" for each of its fields.
std::string field(const std::string& record, const std::string& key) {
  const std::size_t found = record.find('\1' + key + '\2');
  if (found == std::string::npos) return "";
  const std::size_t start = found + key.size() + 2;
  return record.substr(start, record.find('\1', start) - start);
}

Kind kind_of(const std::string& record) {
  const std::string page = field(record, "page");
  if (page == "v_user/inflight_stimulus") return Kind::Stimulus;
  if (starts_with(page, "v_user")) return Kind::Functional;
  return starts_with(page, "v_toggle") ? Kind::Toggle : Kind::Line;
}

/// It has no line, so verilator_coverage merges it and annotates no source with it.
std::string stimulus_record(const std::string& module, const std::string& name) {
  return fmt::format("\1page\2v_user/inflight_stimulus\1o\2{}\1h\2{}", name, module);
}

std::string digest_of(const std::string& text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:08x}", crc.checksum());
}

std::string line_of(std::string_view text, int number) {
  for (int line = 1; line < number; ++line) text.remove_prefix(text.find('\n') + 1);
  return std::string(trim(text.substr(0, text.find('\n'))));
}

/// Verilator counts a toggle for every bit that is 1 at the first evaluation, even a constant. So
/// this repeats each instance's first evaluation on another, and takes what that counts off.
class SettledGroup final : public RtlGroup {
 public:
  explicit SettledGroup(const RtlBuild& build) : build_(build), group_(build.open()) {}

  RtlInstance& add(int seed) override {
    return instances_.emplace_back(group_->add(seed), starts_);
  }

  void write_coverage(const std::string& path) override {
    Coverage counts;
    counts.records = coverage_records(*group_);
    for (const auto& [inputs, instances] : starts_) {
      const std::unique_ptr<RtlGroup> probe = build_.open();
      RtlInstance& instance = probe->add(0);
      std::size_t done = 0;
      for (const RtlPin& pin : instance.pins()) {
        if (pin.is_input) done += inputs.copy(static_cast<char*>(pin.value), pin.bytes, done);
      }
      instance.eval(0);
      counts.discount_toggles(coverage_records(*probe), instances);
    }
    std::ofstream(path) << records_text(counts.records);
  }

 private:
  /// How many instances began with each value of the inputs.
  using Starts = std::map<std::string, std::int64_t>;

  class Watched final : public RtlInstance {
   public:
    Watched(RtlInstance& rtl, Starts& starts) : rtl_(rtl), starts_(&starts) {}

    bool eval(std::uint64_t picoseconds) override {
      if (Starts* const starts = std::exchange(starts_, nullptr)) {
        std::string inputs;
        for (const RtlPin& pin : rtl_.pins()) {
          if (pin.is_input) inputs.append(static_cast<const char*>(pin.value), pin.bytes);
        }
        ++(*starts)[inputs];
      }
      return rtl_.eval(picoseconds);
    }
    std::vector<RtlPin> pins() override { return rtl_.pins(); }
    std::string complaint() const override { return rtl_.complaint(); }
    bool open_waves(const std::string& path) override { return rtl_.open_waves(path); }
    void close_waves() override { rtl_.close_waves(); }

   private:
    RtlInstance& rtl_;
    Starts* starts_;  ///< Null after the first evaluation.
  };

  const RtlBuild& build_;
  std::unique_ptr<RtlGroup> group_;
  Starts starts_;
  std::list<Watched> instances_;
};

}  // namespace

std::vector<CoveragePoint> Coverage::points() const {
  std::map<std::tuple<Kind, std::string, int, std::string, std::string>, std::int64_t> hits;
  for (const auto& [record, count] : records) {
    const std::string source = field(record, "f");
    const std::string number = field(record, "l");
    int line = 0;
    std::from_chars(number.data(), number.data() + number.size(), line);
    hits[{kind_of(record), source.substr(source.rfind('/') + 1), line, field(record, "n"),
          field(record, "o")}] += count;
  }
  std::vector<CoveragePoint> all;
  for (const auto& [key, count] : hits) {
    const auto& [kind, source, line, column, name] = key;
    all.push_back({kind, source, line, name, count});
  }
  return all;
}

CoverHits Coverage::hits_of(Kind kind) const {
  CoverHits hits;
  for (const auto& [record, count] : records) {
    if (kind_of(record) == kind) hits[field(record, "o")] += count;
  }
  return hits;
}

void Coverage::add(const Coverage& other) {
  for (const auto& [file, digest] : other.digests) {
    if (digests.try_emplace(file, digest).first->second == digest) continue;
    throw InputError(fmt::format(
        "it was counted on another version of {} than the files before it; merge only the files "
        "of one version",
        file));
  }
  module = other.module;
  top = other.top;
  builds.insert(other.builds.begin(), other.builds.end());
  transactions += other.transactions;
  for (const auto& [record, count] : other.records) records[record] += count;
  lines.insert(other.lines.begin(), other.lines.end());
  passed.insert(other.passed.begin(), other.passed.end());
  failed.insert(other.failed.begin(), other.failed.end());
  for (const std::string& stimulus : failed) passed.erase(stimulus);
}

void Coverage::discount_toggles(const CoverHits& earlier, std::int64_t times) {
  for (const auto& [record, count] : earlier) {
    const auto own = records.find(record);
    if (count == 0 || own == records.end() || kind_of(record) != Kind::Toggle) continue;
    own->second = std::max<std::int64_t>(own->second - times * count, 0);
  }
}

CoverHits coverage_records(RtlGroup& group) {
  // Verilator gives its counts only as a file, and does not say if that could not be written.
  const int descriptor = memfd_create("coverage", 0);
  if (descriptor < 0) throw InternalError("there is no room for the RTL's coverage");
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  std::string text;
  try {
    group.write_coverage(path);
    text = read_back(path);
  } catch (...) {
    close(descriptor);
    throw;
  }
  const bool has_room = pwrite(descriptor, "", 1, static_cast<off_t>(text.size())) == 1;
  close(descriptor);
  if (!has_room)
    throw InputError("the RTL's coverage cannot be written; raise the limit on files, ulimit -f");
  CoverHits records;
  std::istringstream file(text);
  for (std::string line; std::getline(file, line);) {
    if (starts_with(line, "C '")) read_record(line, records);
  }
  return records;
}

std::vector<CoveragePoint> coverage_of(RtlGroup& group) {
  Coverage counts;
  counts.records = coverage_records(group);
  return counts.points();
}

Coverage measure_coverage(RtlGroup& group, const CatalogueEntry& entry, const CoverHits& cover) {
  const RtlBuild& build = *entry.build;
  Coverage coverage;
  coverage.module = build.module;
  coverage.top = build.top;
  coverage.builds = {entry.describe()};
  coverage.records = coverage_records(group);
  for (const CoveragePoint& point : coverage.points()) {
    if (point.kind == Kind::Functional) continue;
    // The text of an included file is not known.
    const auto source = build.sources.find(point.file);
    const bool is_known = source != build.sources.end();
    if (coverage.digests.count(point.file) == 0)
      coverage.digests[point.file] = is_known ? digest_of(source->second) : "unknown";
    if (is_known && point.kind == Kind::Line)
      coverage.lines[{point.file, point.line}] = line_of(source->second, point.line);
  }
  for (const auto& [name, hits] : cover) {
    if (is_stimulus_point(name)) coverage.records[stimulus_record(build.module, name)] = hits;
  }
  return coverage;
}

std::unique_ptr<RtlGroup> open_for_coverage(const CatalogueEntry& entry) {
  if (!entry.build->has_coverage) return entry.build->open();
  return std::make_unique<SettledGroup>(*entry.build);
}

void note_coverage(RtlGroup& group, const CatalogueEntry& entry, Tally& tally) {
  Coverage coverage = measure_coverage(group, entry, tally.cover);
  coverage.transactions = tally.compared;
  for (const auto& [name, hits] : coverage.hits_of(Kind::Functional)) tally.cover[name] += hits;
  tally.coverage.push_back(coverage_text(coverage));
}

}  // namespace inflight
