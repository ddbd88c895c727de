#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/workload/rank_trace.h"

namespace inflight::pytorch {

/// What one event, node or entry says about a communication call. Several may describe a call, and
/// which of them says what depends on the version of PyTorch.
struct CallRecord {
  std::string name;  ///< Lower-case letters only: "allreduce".
  std::string type;
  std::optional<std::int64_t> elements;  ///< Of the input; of one share for a scatter.
  /// Empty for equal parts; none if not recorded or cut short.
  std::optional<std::vector<std::int64_t>> splits;
  std::optional<std::int64_t> out_elements;  ///< Of an all-to-all's output.
  RecordedGroup group;
  std::optional<std::int64_t> group_id;     ///< Stands in for the name in files of early 2024.
  std::optional<std::int64_t> local_peer;   ///< Member index of the other end, or of the root.
  std::optional<std::int64_t> listed_peer;  ///< The same, as a global rank.
  std::optional<std::int64_t> sequence;
  /// For a gather or scatter whose root shows only in which rank holds all the shares.
  std::optional<bool> is_root;
  std::optional<bool> is_async;
  std::optional<ReduceOp> op;

  /// Takes from `other` what this record lacks.
  void complete_from(const CallRecord& other);
  /// False for "wait" and the like, which move no data of their own.
  bool names_a_call() const;
  /// Adds a tensor to `elements`. Tensors of several types count as bytes. Throws InputError.
  void add_tensor(std::string_view tensor_type, std::int64_t tensor_elements);
};

/// NCCL has no barrier, so PyTorch carries one out as an all-reduce of one element, by this name.
constexpr std::string_view kBarrierAllReduce = "allreducebarrier";

/// A group as a file's list of groups gives it.
struct ConfiguredGroup : RecordedGroup {
  std::optional<std::int64_t> id;
};

/// The lower-case letters of `text`, in which the spellings of a call's name agree.
std::string letters_of(std::string_view text);

/// From a title such as "nccl:all_reduce" or "nccl:send 0->1".
CallRecord read_title(std::string_view title);

/// Numbers, as an array or as text. None unless complete: the profiler cuts long lists with "...".
std::optional<std::vector<std::int64_t>> read_list(const boost::json::value& list);

/// Empty unless the start and stride describe a group.
std::vector<int> strided_ranks(std::optional<std::int64_t> start,
                               std::optional<std::int64_t> stride, int size);

/// Takes the group from the last arguments of record_param_comms, which begin at `first`: its size,
/// or its start, stride and size.
void read_group_arguments(const boost::json::array& arguments, std::size_t first,
                          RecordedGroup& group);

/// Throws InputError unless `shape` is that of a tensor.
std::int64_t count_elements(const boost::json::value& shape);

/// A scatter's share, from its sizes in and out. Which is the larger depends on the version.
std::int64_t share_of(std::int64_t in, std::int64_t out);

/// A list of ranks, as an array or as text. Empty if absent or cut short. Throws InputError.
std::vector<int> read_ranks(const boost::json::value& list);

/// A number from 0 to `largest`, or none if absent. Throws InputError for anything else.
std::optional<std::int64_t> read_count(const boost::json::value& object, std::string_view key,
                                       std::int64_t largest);

/// The first GPU that the text names, as in "cuda:3", or kNone.
int device_in(std::string_view text);

/// Sets the role, kind and fan. False for an operation that cannot be replayed.
bool classify(std::string_view name, Call& call);

/// Sets the type and bytes. False for an unknown type.
bool set_size(std::string_view type, std::int64_t elements, Call& call);

}  // namespace inflight::pytorch
