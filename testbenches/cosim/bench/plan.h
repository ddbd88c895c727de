#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "testbenches/cosim/coverage.h"

namespace inflight {

/// A module's verification plan. docs/verify.md has the format.
struct Plan {
  struct Item {
    std::string id;
    std::string risk;
    std::vector<std::string> stimuli;
    std::vector<std::string> cover;
  };

  struct Waiver {
    CoveragePoint::Kind kind;
    std::string file;
    std::string text;
    std::string reason;
  };

  double toggle_goal = 0;  ///< In percent.
  std::vector<Item> items;
  std::vector<Waiver> waivers;
};

/// `origin` names the text in messages. Both throw InputError.
Plan parse_plan(const std::string& text, const std::string& origin);
Plan load_plan(const std::string& path);
/// The one in rtl/plan, which is compiled in.
Plan our_plan(const std::string& module);
/// The same, if `top` is the name of our module and that has a plan.
std::optional<Plan> our_plan_for(const std::string& module, const std::string& top);

struct CoverageVerdict {
  struct Count {
    std::int64_t hit = 0;
    std::int64_t missed = 0;
    std::int64_t waived = 0;

    double percent() const {
      return missed == 0 ? 100
                         : 100.0 * static_cast<double>(hit) / static_cast<double>(hit + missed);
    }
  };

  std::array<Count, 3> counts;      ///< By CoveragePoint::Kind, of the RTL's own points.
  std::vector<std::string> missed;  ///< The points never hit, except waived ones.
  std::vector<std::string> waivers;
  std::vector<std::string> shortfalls;  ///< Goals of the plan that were not met.
};

/// `passed` has the stimuli whose every test passed. Without a plan nothing falls short.
CoverageVerdict judge_coverage(const std::vector<CoveragePoint>& points, const SourceLines& lines,
                               const std::optional<Plan>& plan,
                               const std::set<std::string>& passed);

}  // namespace inflight
