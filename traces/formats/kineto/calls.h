#pragma once

#include <vector>

#include "traces/formats/kineto/observed_calls.h"
#include "traces/formats/pytorch/call_maker.h"
#include "traces/workload/assumption_log.h"

namespace inflight::kineto {

constexpr std::string_view kRecapture =
    "capture again with torch.profiler.profile(record_shapes=True), or with PyTorch 2.4 or later";

struct Communication {
  std::vector<CallSite> sites;
  std::vector<int> bare_kernels;  ///< As in ObservedCalls.
};

/// Works out what each communication call does, and fills the calls, groups and totals of `rank`.
/// Throws InputError where sizes were not recorded.
Communication find_calls(const Events& events, pytorch::CallMaker& maker, RankTrace& rank,
                         AssumptionLog& assumptions);

}  // namespace inflight::kineto
