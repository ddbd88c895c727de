#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "traces/workload/workload.h"

namespace inflight::training {

/// A family of groups, each of `size` ranks that are `stride` apart.
struct Axis {
  std::string_view name;
  std::int64_t stride = 1;
  std::int64_t size = 1;

  std::int64_t member(std::int64_t rank) const { return rank / stride % size; }
  std::int64_t group(std::int64_t rank) const {
    return rank / (stride * size) * stride + rank % stride;
  }
};

/// A workload under construction. The first rank to reach a collective or a message creates it.
struct SharedGraph {
  struct KnownGroup {
    int index = 0;
    std::vector<int> collectives;
  };

  Workload workload;
  std::map<std::pair<std::string_view, std::int64_t>, KnownGroup> groups;
  std::map<std::pair<int, int>, std::vector<int>> messages;  ///< By sender and receiver.
};

/// The size and length of a program. These are doubles, since absurd settings overflow integers.
struct ProgramSize {
  /// The parts of uneven all-to-alls count too, in proportion to their memory.
  double operations = 0;
  double seconds = 0;
  double bytes = 0;
};

/// Writes one rank's program as a stream of compute, with communication beside it.
class ProgramWriter {
 public:
  /// An operation to wait for. Communication with nobody gives kNothing.
  using Handle = int;
  static constexpr Handle kNothing = -1;

  /// With a null graph it writes nothing, and only measures the program's size.
  ProgramWriter(SharedGraph* graph, int rank) : graph_(graph), rank_(rank) {}

  int rank() const { return rank_; }
  const ProgramSize& size() const { return size_; }

  void compute(double seconds);

  /// These start once the stream has got this far, and do not hold it up.
  Handle start(const Axis& axis, CollectiveKind kind, DataType type, std::int64_t elements,
               Handle after = kNothing);
  /// Every member sends rows[i] rows of `width` elements to member i, or gets them back from it.
  Handle start_all_to_all(const Axis& axis, DataType type, const std::vector<std::int64_t>& rows,
                          std::int64_t width, bool back);
  Handle send(int to, Bytes bytes);
  Handle receive(int from, Bytes bytes);

  /// Makes the stream wait for that operation.
  void wait(Handle handle);

 private:
  struct Progress {
    SharedGraph::KnownGroup* group = nullptr;
    std::size_t calls = 0;
    Handle last = kNothing;
  };

  template <class Make>
  Handle join(const Axis& axis, Handle after, const Make& make);
  Handle transfer(Operation::Kind kind, int from, int to, Bytes bytes);
  Handle append(Operation::Kind kind, int index, Time duration, Handle after, Handle also_after);

  SharedGraph* graph_;
  int rank_;
  ProgramSize size_;
  std::vector<Handle> stream_;  ///< What the next operation follows.
  std::map<std::string_view, Progress> progress_;
  std::map<std::pair<int, int>, std::size_t> transfers_;
};

}  // namespace inflight::training
