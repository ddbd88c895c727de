#include "testbenches/cosim/coverage_file.h"

#include <fmt/core.h>

#include <charconv>
#include <iomanip>
#include <sstream>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/topology/text_lines.h"

namespace inflight {
namespace {

constexpr std::string_view kVerilatorHeading = "# SystemC::Coverage-3";
constexpr std::string_view kOurHeading = "# inflight-coverage 1";
/// So that the sums over any number of files fit.
constexpr std::int64_t kMaxCount = std::int64_t{1} << 48;

std::string record_lines(const CoverHits& records) {
  std::string text;
  for (const auto& [record, count] : records) text += fmt::format("C '{}' {}\n", record, count);
  return text;
}

class CoverageReader {
 public:
  void read(std::string_view line) {
    if (++lines_ <= 2) return read_heading(trim(line));
    if (is_whole_) throw InputError("more follows its end; give each file by itself");
    if (starts_with(line, "C '")) return read_record(line, coverage_.records);
    std::istringstream words{std::string(line)};
    std::string mark;
    std::string key;
    words >> mark >> key;
    if (mark != "#" || !read_fact(key, words) || words.fail())
      throw InputError("this is no line of a coverage file; write the file again with --out");
  }

  bool is_whole() const { return is_whole_ && !coverage_.module.empty(); }
  Coverage take() { return std::move(coverage_); }

 private:
  void read_heading(std::string_view line) const {
    if (line == (lines_ == 1 ? kVerilatorHeading : kOurHeading)) return;
    throw InputError(
        fmt::format("it should be '{}'; name a .dat file that this version's --out has written",
                    lines_ == 1 ? kVerilatorHeading : kOurHeading));
  }

  bool read_fact(const std::string& key, std::istream& words) {
    std::string name;
    if (key == "end") return is_whole_ = true;
    if (key == "transactions") {
      words >> coverage_.transactions;
      return coverage_.transactions >= 0 && coverage_.transactions <= kMaxCount;
    }
    words >> std::quoted(name);
    if (key == "module") {
      coverage_.module = name;
      words >> std::quoted(coverage_.top);
      // It becomes part of a file's name.
      return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_.") == std::string::npos;
    }
    if (key == "source") {
      words >> coverage_.digests[name];
    } else if (key == "line") {
      int number = 0;
      words >> number;
      words >> std::quoted(coverage_.lines[{name, number}]);
    } else if (key == "build" || key == "passed" || key == "failed") {
      (key == "build"    ? coverage_.builds
       : key == "passed" ? coverage_.passed
                         : coverage_.failed)
          .insert(name);
    } else {
      return false;
    }
    return true;
  }

  Coverage coverage_;
  std::int64_t lines_ = 0;
  bool is_whole_ = false;
};

}  // namespace

std::string records_text(const CoverHits& records) {
  return fmt::format("{}\n{}", kVerilatorHeading, record_lines(records));
}

void read_record(std::string_view line, CoverHits& records) {
  constexpr std::size_t kStart = std::string_view("C '").size();
  const std::size_t end = line.rfind('\'');
  const std::string_view digits = trim(line.substr(end + 1));
  std::int64_t count = -1;
  if (end < kStart || std::from_chars(digits.begin(), digits.end(), count).ptr != digits.end() ||
      count < 0 || count > kMaxCount) {
    throw InputError("this record does not end in its count; write the file again with --out");
  }
  records[std::string(line.substr(kStart, end - kStart))] += count;
}

std::string coverage_text(const Coverage& coverage) {
  std::ostringstream text;
  text << kVerilatorHeading << '\n' << kOurHeading << '\n';
  text << "# module " << coverage.module << ' ' << std::quoted(coverage.top) << '\n';
  text << "# transactions " << coverage.transactions << '\n';
  for (const auto& [key, names] : {std::pair("build", &coverage.builds),
                                   {"passed", &coverage.passed},
                                   {"failed", &coverage.failed}}) {
    for (std::string name : *names) {
      std::replace(name.begin(), name.end(), '\n', ' ');
      text << "# " << key << ' ' << std::quoted(name) << '\n';
    }
  }
  for (const auto& [file, digest] : coverage.digests)
    text << "# source " << std::quoted(file) << ' ' << digest << '\n';
  for (const auto& [place, line] : coverage.lines) {
    text << "# line " << std::quoted(place.first) << ' ' << place.second << ' ' << std::quoted(line)
         << '\n';
  }
  text << record_lines(coverage.records) << "# end\n";
  return text.str();
}

Coverage load_coverage(const std::string& path, const std::string& flag) {
  CoverageReader reader;
  for_each_line(path, flag, [&](std::string_view line, int number) {
    try {
      reader.read(line);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, number, error.what()));
    }
  });
  if (!reader.is_whole()) throw InputError(path + " is cut short; write it again with --out");
  return reader.take();
}

std::map<std::string, std::string> coverage_files(const std::vector<Tally>& tallies) {
  // A build has a tally for each mode, and that has a text for each size.
  std::map<std::pair<std::string, std::string>, Coverage> builds;
  for (const Tally& tally : tallies) {
    for (const std::string& text : tally.coverage) {
      CoverageReader reader;
      std::istringstream lines(text);
      for (std::string line; std::getline(lines, line);) reader.read(line);
      builds[{tally.block, tally.rtl}].add(reader.take());
    }
  }
  std::map<std::string, std::string> files;
  std::map<std::string, int> uses;
  for (const auto& [build, coverage] : builds) {
    files[coverage_name(coverage.module, coverage.has_lines(), uses) + ".dat"] =
        coverage_text(coverage);
  }
  return files;
}

std::string coverage_name(const std::string& module, bool has_lines,
                          std::map<std::string, int>& uses) {
  const std::string name = module + (has_lines ? ".coverage" : "");
  const int use = ++uses[name];
  return use > 1 ? fmt::format("{}.{}", name, use) : name;
}

}  // namespace inflight
