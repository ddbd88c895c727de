#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "testbenches/analysis/verdict/verdict.h"

namespace inflight {

constexpr double kMostOfTheTime = 0.5;

/// Something that work can wait for. A server, such as a wire, is taken while it is busy. A holder,
/// such as a buffer or a window, is taken for as long as its user works or waits for it.
struct Resource {
  enum class Kind : std::uint8_t { Server, Holder };

  std::string_view part;  ///< The same for all of its sort, which have one finding among them.
  Kind kind;
  double taken;  ///< A share of the time.
  /// Its finding, without the share. Only a few resources are ever put into words.
  std::function<Finding()> describe;
  /// The resources that its contents wait for, by their numbers.
  std::vector<int> next = {};
  /// Of a holder whose round trip is known: how long it would be full if nothing waited further on.
  std::optional<double> need = {};
  /// If set, it gives a line for the evidence of the resource that it passes its wait on to.
  std::function<std::string()> symptom = {};
  /// Bursts and jitter can keep it full for this many times its need. Beyond that it only waits for
  /// a late peer, or for several things in turn, and more room would fill up too.
  double burstiness = 3;
  /// One of `next` explains its wait if that is taken for this share of as long.
  double explained_from = 0.92;
  /// If so, the time by which it is taken for longer than any cable is waste, and counts twice.
  bool should_keep_line_rate = true;
  /// A holder that was never full is no source, however near to it its need comes.
  bool was_waited_for = true;
  /// Even a run that nothing limits spends time on it, so it is named only from half of the time.
  bool is_part_of_latency = false;
  /// Of equally busy servers, the one that comes last on the way is named.
  bool is_last_on_its_way = false;
};

/// For a Resource whose words are cheap to make beforehand.
inline std::function<Finding()> saying(Finding finding) {
  return [finding = std::move(finding)]() mutable { return finding; };
}

/// A sort of resource, and the share of the time that its most taken one accounts for.
struct Limit {
  std::string_view part;
  Resource::Kind kind;
  double rank;                 ///< The share, as it is compared with others.
  std::optional<double> need;  ///< The most of any of its sort.
  Finding finding;
  bool is_source = true;            ///< Otherwise it passed its wait on, and its share is its need.
  bool is_part_of_latency = false;  ///< As in Resource, and its share is too small.
};

/// By rank, but the first is a source.
void sort_limits(std::vector<Limit>& limits);

/// The resources of a run, and who waits for whom.
class Resources {
 public:
  /// Returns its number.
  int add(Resource resource);
  Resource& operator[](int number) { return resources_[number]; }

  /// Of those so far. There must be one.
  int most_taken(std::optional<Resource::Kind> kind = {}) const;
  void scale(double factor);

  /// Follows each wait to its source. The highest rank comes first.
  std::vector<Limit> limits(double busiest_cable) const;

 private:
  std::optional<int> passes_to(int number, const std::vector<int>& way) const;
  std::vector<int> way_from(int number) const;

  std::vector<Resource> resources_;
};

}  // namespace inflight
