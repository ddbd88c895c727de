#include "testbenches/cosim/bench/regression.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <systemc>

#include "models/base/containers.h"
#include "models/base/file_drafts.h"
#include "models/base/random.h"
#include "models/base/text.h"
#include "testbenches/cosim/coverage_file.h"
#include "testbenches/cosim/lockstep.h"
#include "testbenches/verify/pin_module.h"

namespace inflight {
namespace {

/// One build's benches, from elaboration to their report.
class BuildRun {
 public:
  BuildRun(const CatalogueEntry& entry, std::string name, FileDrafts& drafts)
      : drafts_(drafts),
        group_(entry.build->open()),
        uncounted_(entry.build->open()),
        report_{entry, std::move(name), {}, {}} {}

  /// Adds the names of all its tests to `known`.
  void elaborate(const RegressionOptions& options, std::vector<std::string>& known) {
    for (const BenchTest& test : tests()) {
      const std::string name = test.stimulus + (test.variant.empty() ? "" : ".") + test.variant;
      if (!is_among(name, known)) known.push_back(name);
      if (options.test && fnmatch(options.test->c_str(), name.c_str(), 0) != 0) continue;
      for (int count = 0; count < options.seeds; ++count)
        add(test, name, options.seed + count, options);
    }
  }

  void note_start() {
    if (report_.entry.build->has_coverage) at_start_ = coverage_records(*group_);
  }

  bool has_tests() const { return !running_.empty(); }

  BuildReport finish(const RegressionOptions& options) {
    Coverage coverage = measure_coverage(*group_, report_.entry, tally_.cover);
    coverage.discount_toggles(at_start_);
    for (std::size_t index = 0; index < running_.size(); ++index) {
      close_waves(*running_[index].instance, drafts_, report_.tests[index].waves);
      const TestOutcome& outcome = report_.tests[index].outcome = running_[index].bench->outcome();
      (outcome.failure.empty() ? coverage.passed : coverage.failed)
          .insert(running_[index].stimulus);
      coverage.transactions += outcome.transactions;
    }
    for (const std::string& stimulus : coverage.failed) coverage.passed.erase(stimulus);
    report_.rtl = report_.entry.describe();
    report_.tolerated = tally_.tolerated;
    report_.note(coverage);
    const RtlBuild& build = *report_.entry.build;
    const auto is_counted = [](const TestReport& test) {
      return test.name.find(kResetInFlight) == std::string::npos;
    };
    if (!build.has_coverage || (!options.plan && none_of(report_.tests, is_counted)))
      return report_;
    std::optional<Plan> plan = options.plan;
    if (!plan && !options.test && report_.entry.library.empty()) plan = our_plan(build.module);
    report_.has_plan = plan.has_value();
    report_.coverage = judge_coverage(coverage.points(), coverage.lines, plan, coverage.passed);
    return report_;
  }

 private:
  struct Running {
    std::string stimulus;
    RtlInstance* instance;
    std::unique_ptr<Bench> bench;
  };

  std::vector<BenchTest> tests() const {
    const std::string& module = report_.entry.build->module;
    if (module == "switch") return switch_tests(report_.entry, uncounted_->add(0).pins());
    return module == "reducer" ? reducer_tests() : block_tests(report_.entry);
  }

  void add(const BenchTest& test, const std::string& name, std::uint64_t seed,
           const RegressionOptions& options) {
    // A random register toggles when it is first loaded, even with a constant. So where toggles are
    // counted, registers start at zero, and the tests of reset are left out of the count.
    const bool is_counted = report_.entry.build->has_coverage && test.variant != kResetInFlight;
    RtlInstance& instance =
        is_counted
            ? group_->add(0)
            : uncounted_->add(static_cast<int>(1 + RandomStream(seed, name).below(1U << 30)));
    TestReport& report = report_.tests.emplace_back(TestReport{name, seed, {}, ""});
    if (options.waves_folder) {
      report.waves =
          fmt::format("{}/{}.{}.{}.fst", *options.waves_folder, report_.name, name, seed);
      // FST needs a regular file, and a pipe would block until something read it.
      if (std::error_code absent; std::filesystem::is_other(report.waves, absent) ||
                                  !instance.open_waves(drafts_.add(report.waves))) {
        throw InputError(fmt::format("--waves: cannot write {}, or {} was built with NO_WAVES",
                                     report.waves, report_.entry.describe()));
      }
    }
    running_.push_back(
        {test.stimulus, &instance,
         test.make({sc_core::sc_gen_unique_name("bench"), report_.entry, instance, seed, tally_})});
  }

  FileDrafts& drafts_;
  std::unique_ptr<RtlGroup> group_;
  std::unique_ptr<RtlGroup> uncounted_;
  BuildReport report_;
  std::vector<Running> running_;
  CoverHits at_start_;
  Tally tally_;
};

}  // namespace

void BuildReport::note(const Coverage& measured) {
  cover = measured.hits_of(CoveragePoint::Kind::Stimulus);
  // A replay is named after its module alone.
  const bool lacks_mark = measured.has_lines() && !contains(name, ".coverage");
  files[name + (lacks_mark ? ".coverage.dat" : ".dat")] = coverage_text(measured);
}

std::vector<BuildReport> run_regression(const std::vector<CatalogueEntry>& entries,
                                        const RegressionOptions& options) {
  FileDrafts drafts("--out");
  std::vector<BuildRun> runs;
  runs.reserve(entries.size());
  std::map<std::string, int> uses;
  std::vector<std::string> known;
  for (const CatalogueEntry& entry : entries) {
    const std::string name = coverage_name(entry.build->module, entry.build->has_coverage, uses);
    runs.emplace_back(entry, name, drafts).elaborate(options, known);
  }
  if (none_of(runs, std::mem_fn(&BuildRun::has_tests))) {
    throw InputError(fmt::format("--test: none is called '{}'; there are {}",
                                 options.test.value_or("*"), join(known)));
  }
  // Constants settle first, so that taking their values does not count as a toggle.
  sc_core::sc_start(PinHarness::kPeriodNs / 4, sc_core::SC_NS);
  for (BuildRun& run : runs) run.note_start();
  sc_core::sc_start();
  std::vector<BuildReport> reports;
  for (BuildRun& run : runs) {
    if (run.has_tests()) reports.push_back(run.finish(options));
  }
  drafts.publish();
  return reports;
}

}  // namespace inflight
