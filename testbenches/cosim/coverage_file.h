#pragma once

#include "testbenches/cosim/coverage.h"

// A coverage file is Verilator's, with the rest of a Coverage in comments.

namespace inflight {

std::string coverage_text(const Coverage& coverage);
/// Throws InputError. `flag` is the one that named the file.
Coverage load_coverage(const std::string& path, const std::string& flag);

/// The files of a run, by name: one for each build.
std::map<std::string, std::string> coverage_files(const std::vector<Tally>& tallies);
/// "alu", or with lines "alu.coverage". A name that `uses` has counted before gets a number.
std::string coverage_name(const std::string& module, bool has_lines,
                          std::map<std::string, int>& uses);

/// Verilator's own part. read_record() takes a line of it, and throws InputError.
std::string records_text(const CoverHits& records);
void read_record(std::string_view line, CoverHits& records);

}  // namespace inflight
