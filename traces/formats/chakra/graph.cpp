#include "traces/formats/chakra/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "models/base/text.h"
#include "traces/workload/graph_walks.h"
#include "traces/workload/rank_trace.h"

namespace inflight::chakra {
namespace {

using Edges = std::vector<std::vector<int>>;

auto parents_in(const Edges& parents) {
  return [&parents](int node) -> const std::vector<int>& { return parents[node]; };
}

/// Leaves out the nodes in and behind a cycle.
std::vector<int> sort_nodes(const Edges& parents) {
  return topological_order(parents.size(), parents_in(parents), [](int) { return 0; });
}

[[noreturn]] void report_cycle(const NodeFile& file, const Graph& graph) {
  constexpr std::size_t kMaxStory = 8;
  const std::vector<int> cycle =
      cycle_outside(graph.order, file.nodes.size(), parents_in(graph.parents));
  std::string story = describe(file.nodes[cycle.front()]);
  for (std::size_t step = 1; step <= std::min(cycle.size(), kMaxStory); ++step) {
    story += fmt::format("{} follows {}", step > 1 ? ", which" : "",
                         describe(file.nodes[cycle[step % cycle.size()]]));
  }
  throw InputError(fmt::format("{}: the dependencies form a cycle: {}{}; remove one of them",
                               file.path, story, cycle.size() <= kMaxStory ? "" : ", and so on"));
}

Edges find_parents(const NodeFile& file, const std::unordered_map<std::uint64_t, int>& positions,
                   std::vector<std::uint64_t> Node::*ids, AssumptionLog& assumptions) {
  Edges parents(file.nodes.size());
  std::int64_t dangling = 0;
  for (std::size_t node = 0; node < parents.size(); ++node) {
    for (const std::uint64_t id : file.nodes[node].*ids) {
      const auto found = positions.find(id);
      if (found == positions.end()) {
        ++dangling;
      } else {
        parents[node].push_back(found->second);
      }
    }
  }
  assumptions.note("a dependency on a node that is not in the file is left out", dangling);
  return parents;
}

std::int64_t count_edges(const Edges& edges) {
  std::size_t count = 0;
  for (const std::vector<int>& some : edges) count += some.size();
  return static_cast<std::int64_t>(count);
}

/// The converter ties a kernel only to the host operator that launched it. Each new edge points
/// forward in Graph::order, so none closes a cycle.
void restore_stream_order(const NodeFile& file, Graph& graph, AssumptionLog& assumptions) {
  std::map<std::int64_t, int> last_in_stream;
  int last_kernel = kNone;
  std::optional<std::int64_t> open_call;
  std::map<std::int64_t, std::vector<int>> unawaited;  // By sequence number.
  std::vector<int> awaited;
  std::vector<int> since_optimizer;
  std::int64_t restored = 0;
  const auto follow = [&](int position, int parent) {
    std::vector<int>& parents = graph.parents[position];
    if (parent == kNone || std::count(parents.begin(), parents.end(), parent) > 0) return;
    parents.push_back(parent);
    ++restored;
  };
  for (const int position : graph.order) {
    const Node& node = file.nodes[position];
    if (node.sequence && !node.waits) {
      // Groups count on their own and a wait names none, so a number means its latest call.
      open_call = node.sequence;
      unawaited.erase(*open_call);
    } else if (node.sequence) {
      const std::vector<int> calls = std::move(unawaited[*node.sequence]);
      unawaited.erase(*node.sequence);
      awaited.insert(awaited.end(), calls.begin(), calls.end());
    } else if (node.on_host && !node.communication && starts_with(node.name, "Optimizer.step")) {
      // DDP's waits are not recorded, but the optimizer needs every gradient.
      awaited.insert(awaited.end(), since_optimizer.begin(), since_optimizer.end());
      since_optimizer.clear();
    } else if (node.communication) {
      follow(position, last_kernel);
      since_optimizer.push_back(position);
      // Recent versions of PyTorch run a blocking call on the caller's stream, and record no wait.
      if (const auto last = last_in_stream.find(node.stream);
          node.stream != 0 && last != last_in_stream.end())
        follow(position, std::exchange(last->second, position));
      if (!awaited.empty()) follow(position, awaited.back());
      if (open_call) unawaited[*open_call].push_back(position);
    } else if (!node.on_host && node.type == NodeType::Compute) {
      int& last = last_in_stream.try_emplace(node.stream, kNone).first->second;
      follow(position, last);
      for (const int call : awaited) follow(position, call);
      awaited.clear();
      last = last_kernel = position;
    }
  }
  assumptions.note(
      "a dependency that the converter dropped is restored from launch order and waits", restored);
}

void count_unawaited(const NodeFile& file, const Graph& graph, AssumptionLog& assumptions) {
  std::vector<bool> has_child(file.nodes.size());
  for (const std::vector<int>& parents : graph.parents) {
    for (const int parent : parents) has_child[parent] = true;
  }
  std::int64_t unawaited = 0;
  bool some_awaited = false;
  bool computes_later = false;
  for (auto position = graph.order.rbegin(); position != graph.order.rend(); ++position) {
    const Node& node = file.nodes[*position];
    computes_later |= node.type == NodeType::Compute;
    if (node.type != NodeType::Collective) continue;
    some_awaited |= has_child[*position];
    unawaited += computes_later && !has_child[*position] ? 1 : 0;
  }
  // A generator that lets some collectives block means the others not to.
  if (!graph.is_capture && some_awaited) return;
  assumptions.note("nothing waits for a collective, so exposed communication may be understated",
                   unawaited);
}

}  // namespace

Graph build_graph(const NodeFile& file, AssumptionLog& assumptions) {
  Graph graph;
  std::unordered_map<std::uint64_t, int> positions;
  for (const Node& node : file.nodes) {
    const auto [known, added] = positions.try_emplace(node.id, positions.size());
    if (!added) {
      throw InputError(fmt::format("{}: {} has the id of {}; give each node its own", file.path,
                                   describe(node), describe(file.nodes[known->second])));
    }
    graph.is_capture |= node.on_host && !node.communication && !file.is_ours;
  }
  const Edges data = find_parents(file, positions, &Node::data_parents, assumptions);
  const Edges control = find_parents(file, positions, &Node::control_parents, assumptions);
  const bool has_data = count_edges(data) > 0;

  graph.parents = data;
  for (std::size_t node = 0; node < data.size(); ++node) {
    std::vector<int>& parents = graph.parents[node];
    parents.insert(parents.end(), control[node].begin(), control[node].end());
  }
  graph.order = sort_nodes(graph.parents);
  if (has_data && (graph.is_capture || graph.order.size() < data.size())) {
    assumptions.note("a control dependency is taken for a call-stack parent and left out",
                     count_edges(control));
    graph.parents = data;
    graph.order = sort_nodes(data);
  }
  if (graph.order.size() < data.size()) report_cycle(file, graph);

  if (file.is_ours) {
    std::iota(graph.order.begin(), graph.order.end(), 0);
    return graph;
  }
  if (graph.is_capture) restore_stream_order(file, graph, assumptions);
  count_unawaited(file, graph, assumptions);
  return graph;
}

}  // namespace inflight::chakra
