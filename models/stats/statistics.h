#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace inflight {

/// The name of a figure, and how it behaves when two trees are added or subtracted. Declare each
/// once, as a constant: the name is not copied. models/stats/metrics.h has those of our devices.
struct Metric {
  enum Kind : std::uint8_t {
    Sum,      ///< A count or a time that only accumulates.
    Peak,     ///< The highest value so far.
    Minimum,  ///< The lowest value so far.
    Level,    ///< A present state, such as an occupancy, or a fixed figure, such as a rate.
  };

  std::string_view name;
  Kind kind = Sum;
};

/// A tree of statistics, in which a node is an instance: "leaf0", its "port3", and that port's
/// "vl0". It is a plain value. Devices count in their own members, and fill in a node when asked.
/// Whatever is absent reads as zero, so a device need report only what it has.
class Statistics {
 public:
  /// Exact, and wide enough for the summed waits of all the packets of a run.
  __extension__ using Value = __int128;
  /// The bins of a histogram, or a figure for each port. Each element follows the metric's kind.
  using Array = std::vector<Value>;
  template <class Content>
  using Entries = std::vector<std::pair<Metric, Content>>;
  /// Shorter names come first, which puts port2 before port10. Comparing them in line is several
  /// times as fast as a call of memcmp.
  struct NameOrder {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
      if (a.size() != b.size()) return a.size() < b.size();
      std::size_t index = 0;
      while (index < a.size() && a[index] == b[index]) ++index;
      return index < a.size() && a[index] < b[index];
    }
  };
  using Children = std::map<std::string, Statistics, NameOrder>;

  /// Creates the child if need be. A reference to it stays valid while others are added.
  Statistics& child(std::string_view name);
  /// Combines `value` with what the node has, by the metric's kind. A zero sum or peak is omitted.
  void add(const Metric& metric, Value value);
  /// Replaces what the node has. Even a zero is stored, and so appears in values().
  void set(const Metric& metric, Value value);
  void add_array(const Metric& metric, const Array& elements);
  template <class Range>
  void add_array(const Metric& metric, const Range& elements) {
    add_array(metric, Array(std::begin(elements), std::end(elements)));
  }
  /// These remove a part and return it, or an empty one if there is none.
  Statistics take_child(std::string_view name);
  Array take_array(const Metric& metric);
  /// Removes every figure but keeps the nodes, so that filling them again allocates nothing.
  void clear();

  /// An empty node if there is no such child.
  const Statistics& operator[](std::string_view name) const;
  std::int64_t operator[](const Metric& metric) const;
  /// For a sum that may not fit 64 bits.
  double real(const Metric& metric) const;
  /// Trailing zeros may be missing.
  const Array& array(const Metric& metric) const;
  /// The sum over this node and all nodes below it.
  std::int64_t total(const Metric& metric) const;

  /// In the order in which they were first added.
  const Entries<Value>& values() const { return values_; }
  const Entries<Array>& arrays() const { return arrays_; }
  const Children& children() const { return children_; }

  /// Appends a later stretch of time, `times` times over, or merges the statistics of other
  /// instances. Sums add up, peaks and minima take the extreme, and the levels of `later` win.
  Statistics& add(const Statistics& later, std::int64_t times = 1);
  /// The same for a share of a stretch, whose sums are rounded. The levels stay as they are.
  Statistics& add_scaled(const Statistics& stretch, long double factor);
  Statistics& operator+=(const Statistics& later) { return add(later); }
  /// Leaves what happened since an earlier snapshot of the same run. Only sums change: peaks,
  /// minima and levels stay those of the later snapshot, so `earlier + (later - earlier) == later`.
  Statistics& operator-=(const Statistics& earlier);

  /// For another process of the same program on the same machine.
  std::string serialize() const;
  /// Throws InternalError if `bytes` are cut short.
  static Statistics deserialize(std::string_view bytes);

 private:
  void write(std::string& bytes) const;
  void read(std::string_view& bytes);

  Entries<Value> values_;
  Entries<Array> arrays_;
  Children children_;
};

inline Statistics operator+(Statistics earlier, const Statistics& later) {
  return std::move(earlier += later);
}

inline Statistics operator-(Statistics later, const Statistics& earlier) {
  return std::move(later -= earlier);
}

}  // namespace inflight
