#include "testbenches/cosim/coverage.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <sstream>
#include <tuple>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/system/output_files.h"

namespace inflight {
namespace {

using Kind = CoveragePoint::Kind;

/// A record holds "\1KEY\2VALUE" for each of its fields.
std::string field(const std::string& record, const std::string& key) {
  const std::size_t found = record.find('\1' + key + '\2');
  if (found == std::string::npos) return "";
  const std::size_t start = found + key.size() + 2;
  return record.substr(start, record.find('\1', start) - start);
}

Kind kind_of(const std::string& page) {
  if (starts_with(page, "v_user")) return Kind::Functional;
  return starts_with(page, "v_toggle") ? Kind::Toggle : Kind::Line;
}

}  // namespace

std::string coverage_records(RtlGroup& group) {
  // Verilator gives its counts only as a file, and does not say if that could not be written.
  const int descriptor = memfd_create("coverage", 0);
  if (descriptor < 0) throw InternalError("there is no room for the RTL's coverage");
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  group.write_coverage(path);
  std::string records = read_back(path);
  const bool has_room = pwrite(descriptor, "", 1, static_cast<off_t>(records.size())) == 1;
  close(descriptor);
  if (has_room) return records;
  throw InputError("the RTL's coverage cannot be written; raise the limit on files, ulimit -f");
}

std::vector<CoveragePoint> coverage_of(RtlGroup& group) {
  std::istringstream file(coverage_records(group));
  std::map<std::tuple<Kind, std::string, int, std::string, std::string>, std::int64_t> hits;
  for (std::string line; std::getline(file, line);) {
    if (!starts_with(line, "C '")) continue;
    const std::size_t end = line.rfind('\'');
    const std::string record = line.substr(0, end);
    const std::string source = field(record, "f");
    hits[{kind_of(field(record, "page")), source.substr(source.rfind('/') + 1),
          std::stoi(field(record, "l")), field(record, "n"), field(record, "o")}] +=
        std::stoll(line.substr(end + 1));
  }
  std::vector<CoveragePoint> points;
  for (const auto& [key, count] : hits) {
    const auto& [kind, source, line, column, name] = key;
    points.push_back({kind, source, line, name, count});
  }
  return points;
}

}  // namespace inflight
