#include "testbenches/cosim/unreached.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/cosim/selections.h"

namespace inflight {
namespace {

bool is_unreached(const std::string& text, const std::vector<Tally>& tallies) {
  Selections selection({text});
  for (const Tally& tally : tallies) {
    if (tally.compared == 0) continue;
    for (const std::string& instance : tally.reached) selection.mode_for(tally.block, instance);
  }
  return !selection.unmatched().empty();
}

}  // namespace

std::string why_too_little_was_compared(const std::vector<std::string>& selections,
                                        const std::vector<Tally>& tallies) {
  std::vector<std::string> unreached;
  for (const std::string& text : selections) {
    if (is_unreached(text, tallies)) unreached.push_back("--rtl " + text);
  }
  if (!unreached.empty()) {
    return fmt::format(
        "--require-compared: no traffic reached {}, so nothing was compared there; choose a "
        "workload that uses it, or another instance",
        join(unreached));
  }
  if (any_of(tallies, [](const Tally& tally) { return tally.compared > 0; })) return "";
  return "--require-compared: every --rtl leaves its block to the model, so nothing was compared; "
         "choose one in shadow or drive mode";
}

}  // namespace inflight
