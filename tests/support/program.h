#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <string>
#include <vector>

namespace inflight::testing {

struct Finished {
  int code = -1;  ///< As a shell gives it: 127 if not found, and 128 + a signal.
  std::string out;
  std::string err;
};

/// Runs a program found on PATH, or by its path, with no shell in between.
Finished run_process(const std::vector<std::string>& words);

/// Runs one of the programs in the build's bin folder. `arguments` is split at spaces, and `more`
/// is added as it stands. SystemC elaborates once, so comparing two runs takes two processes.
Finished run_inflight(const std::string& arguments, const std::vector<std::string>& more = {},
                      const std::string& program = "inflight");

/// A command's --json output.
class Result {
 public:
  explicit Result(const std::string& text);

  /// By JSON pointer, such as "/rows/0/time_ns".
  double operator[](const std::string& pointer) const;
  std::string text(const std::string& pointer) const;
  const boost::json::value& at(const std::string& pointer) const;

  /// From the output of --counters. Throws if there is none.
  double counter(const std::string& instance, const std::string& name) const;

  /// All that must be the same from run to run.
  std::string without_host() const;

 private:
  boost::json::value root_;
};

/// Summed over a run's collectives, in nanoseconds.
double transfer_time(const Result& result);

/// Adds --json. Throws, with the program's message, unless the exit code is 0.
Result simulate(const std::string& arguments, const std::vector<std::string>& more = {},
                const std::string& program = "inflight");

/// "a=1 b=2" as " --set a=1 --set b=2".
std::string set(const std::string& assignments);

}  // namespace inflight::testing
