#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/base/registry.h"
#include "models/link/packet.h"
#include "models/nccl/collective_call.h"
#include "models/nccl/group_layout.h"
#include "models/nccl/rhythm.h"

namespace inflight {

struct CallData;
struct Slice;

/// The other end of a connection within a channel.
struct Peer {
  enum class Path : std::uint8_t {
    Up,    ///< To or from a member, over NVLink or the fabric.
    Down,  ///< A second connection between the same two.
    Tree,  ///< The reduction tree of this member's rail. `member` is its own.
    /// In the node. The receiver reads all its senders' memories at once, and NVSwitch reduces.
    SwitchReduce,
    /// In the node. The sender stores once, and NVSwitch copies to all its receivers.
    SwitchMulticast,
    /// Like Up, but over the fabric all senders that leave by one HCA share their queue pairs, and
    /// their slices go together. So the receiver must take from each in a worker of its own.
    Shared,
  };

  int member;
  Path path = Path::Up;
};

using Peers = std::vector<Peer>;

/// One of NCCL's primitives: takes a slice from the input and from each source, reduces them in
/// that order, and gives the result to the output and to each target.
struct Step {
  Bytes bytes = 0;
  std::optional<Bytes> input;  ///< Offsets.
  std::optional<Bytes> output;
  Peers sources;
  Peers targets;
  /// Its result has every member in it, so an average of integers is divided here. A step that
  /// takes from the tree need not say so.
  bool completes = false;
  bool synchronises = true;  ///< False if it shares the next step's barrier.

  /// What a step whose target is the tree asks of it.
  struct Request {
    AggregationHeader::Flow flow = AggregationHeader::Flow::ToAll;
    int root = 0;  ///< A member.
    Bytes length = 0;
    /// If `share` is not 0 it replaces `root`: the slice is at `offset` in a buffer of which each
    /// node in turn is the root of `share` bytes.
    Bytes share = 0;
    Bytes offset = 0;
  } request;

  /// If `layout` is set, `input` and `output` are offsets in a rail's buffer. That holds the
  /// segment of the rail's member of each node in turn, each padded to the longest.
  struct Rail {
    const GroupLayout* layout = nullptr;
    int index = 0;
    /// In place of `index`, the step copies a slice of each peer's rail to or from that peer.
    bool is_each_peers = false;
  } rail = {};

  /// False if it only waits for slices or passes one on, and another step does its loads and
  /// stores.
  bool moves_data = true;
};

/// A group of threads in one channel's block, which does its steps in order, at the same time as
/// the block's other workers. Steps are made when asked for, so memory does not grow with the bytes
/// moved.
struct Worker {
  int channel;
  std::int64_t steps;
  /// Fills in a step, which arrives with default values. A step that is left unchanged is skipped.
  std::function<void(std::int64_t index, Step&)> describe;
  int warps = 16;                         ///< How many warps of its block move its data.
  std::optional<Protocol> protocol = {};  ///< If not the call's. Its peers must use the same.
  /// A block starts the workers of a batch once all those of its earlier batches are done.
  int batch = 0;
  int window = 0;  ///< The most slots that it offers a sender over the fabric, unless 0.
  /// If set, a payload run calls this to do a step, whose offsets then mean nothing. It is given
  /// the sources' slices, and returns the targets'.
  std::function<Slice(std::int64_t index, std::vector<Slice>, CallData&)> compute = {};
  Rhythm rhythm = {};
};

/// How one call is cut up.
struct Tuning {
  Protocol protocol = Protocol::Simple;
  int channels = 1;
  Bytes chunk = 0;
  int depth = 8;  ///< Slices that a connection holds.
  /// For an exchange, which of the communicator's channels its own are.
  std::uint64_t channel_mask = 0;
};

class CollectiveAlgorithm {
 public:
  virtual ~CollectiveAlgorithm() = default;

  virtual std::string name() const = 0;
  /// Why it cannot run the call on that group; empty if it can. Trees are asked for separately.
  virtual std::string refusal(const CollectiveCall& call, const GroupLayout& layout) const = 0;
  virtual bool needs_trees(const GroupLayout& /*layout*/) const { return false; }
  /// Whether it can use LL and LL128.
  virtual bool has_low_latency_protocols() const { return false; }

  virtual Tuning tune(const CollectiveCall& call, const GroupLayout& layout,
                      Protocol protocol) const = 0;
  /// One member's part. `call` and `layout` outlive the workers. Both ends of a connection must
  /// give it the same slices in the same order, each from one worker.
  virtual std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                                      const Tuning& tuning, int member) const = 0;
};

using Algorithms = Registry<std::shared_ptr<const CollectiveAlgorithm>>;

/// Ours: "ring", "tree", "collnet_chain", "collnet_direct", "nvls", "nvls_tree", "pat" and
/// "pairwise".
Algorithms standard_algorithms();

/// One more of ours, which runs on the hosts' CPUs and has no kernel.
constexpr std::string_view kHostSharp = "sharp_host";

}  // namespace inflight
