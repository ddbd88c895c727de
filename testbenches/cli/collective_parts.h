#pragma once

#include "testbenches/cli/session.h"

// What the results of `run` and `collective` have in common.

namespace inflight {

/// "sharp" for a CollNet that was picked under that name, and otherwise the algorithm's own.
std::string shown_algorithm(const CallRecord& record, const std::string& asked);

/// Adds how the call ran to its row.
void add_call_fields(const CallRecord& record, const std::string& asked, json::object& row);

/// Adds where the bytes went, what the switches' ALUs did, and the numerical error.
void add_replay_summary(const ReplayResult& result, Simulation& simulation, Outcome& outcome,
                        const RunTotals& earlier = {});

}  // namespace inflight
