#pragma once

#include "testbenches/analysis/verdict/verdict.h"

namespace inflight {

/// The least that some settings must be for all of a switch's ports to take the run's kind of
/// packets at line rate, however slowly the run itself sent them.
SettingValues needs_at_line_rate(const Result& result);

}  // namespace inflight
