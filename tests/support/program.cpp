#include "tests/support/program.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <iterator>
#include <sstream>
#include <stdexcept>

#include "testbenches/system/process.h"

namespace inflight::testing {
namespace {

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace

Finished run_process(const std::vector<std::string>& words) {
  Process::Ending ending = Process(words.front(), words).wait();
  return {ending.exit_code, std::move(ending.output), std::move(ending.errors)};
}

Finished run_inflight(const std::string& arguments, const std::vector<std::string>& more,
                      const std::string& program) {
  std::vector<std::string> words = words_of(arguments);
  words.insert(words.begin(), INFLIGHT_BIN_DIR "/" + program);
  words.insert(words.end(), more.begin(), more.end());
  return run_process(words);
}

Result::Result(const std::string& text) : root_(boost::json::parse(text)) {}

const boost::json::value& Result::at(const std::string& pointer) const {
  boost::json::error_code failure;
  const boost::json::value* found = root_.find_pointer(pointer, failure);
  if (found == nullptr) throw std::runtime_error("the result has no " + pointer);
  return *found;
}

double Result::operator[](const std::string& pointer) const {
  return at(pointer).to_number<double>();
}

std::string Result::text(const std::string& pointer) const {
  const boost::json::value& value = at(pointer);
  return value.is_string() ? std::string(value.get_string()) : boost::json::serialize(value);
}

double Result::counter(const std::string& instance, const std::string& name) const {
  for (const boost::json::value& set : at("/counters").as_array()) {
    if (set.at("instance").as_string() == instance) return set.at(name).to_number<double>();
  }
  throw std::runtime_error("no counters for " + instance);
}

std::string Result::without_host() const {
  boost::json::object rest = root_.as_object();
  rest.erase("host");
  return boost::json::serialize(rest);
}

double transfer_time(const Result& result) {
  double sum = 0;
  for (const boost::json::value& call : result.at("/collectives").as_array())
    sum += call.at("end_ns").to_number<double>() - call.at("start_ns").to_number<double>();
  return sum;
}

Result simulate(const std::string& arguments, const std::vector<std::string>& more,
                const std::string& program) {
  std::vector<std::string> with_json = more;
  with_json.emplace_back("--json");
  const Finished finished = run_inflight(arguments, with_json, program);
  if (finished.code != 0) {
    throw std::runtime_error(program + " " + arguments + " ended with " +
                             std::to_string(finished.code) + ": " + finished.err);
  }
  return Result(finished.out);
}

std::string set(const std::string& assignments) {
  std::string flags;
  for (const std::string& assignment : words_of(assignments)) flags += " --set " + assignment;
  return flags;
}

}  // namespace inflight::testing
