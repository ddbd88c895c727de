#pragma once

#include "testbenches/cosim/bench/regression.h"

namespace inflight {

/// Gives a block alone what a run gave it, in the same cycles and from the same start, and holds it
/// to the file's results. With a folder, it leaves waves there: of the last cycles before a
/// mismatch, or else of all. Throws InputError.
BuildReport replay_vectors(const std::string& path, const RtlCatalogue& catalogue,
                           const std::optional<std::string>& waves_folder, bool clocks_idle_cycles);

}  // namespace inflight
