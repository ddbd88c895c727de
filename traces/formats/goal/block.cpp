#include "traces/formats/goal/block.h"

#include <fmt/core.h>

#include "models/base/text.h"
#include "traces/io/words.h"
#include "traces/workload/graph_walks.h"

namespace inflight::goal {

using Kind = Operation::Kind;

void Block::add(std::string_view label, const Operation& operation, const End& end) {
  if (!label.empty()) {
    const auto [entry, added] = labels_.try_emplace(std::string(label), nodes_.size());
    if (!added) {
      throw InputError(fmt::format("the label {} is also on line {}; rename one", cited(label),
                                   nodes_[entry->second].end.line));
    }
  }
  nodes_.push_back({operation, end});
}

void Block::add_dependency(std::string_view later, std::string_view earlier, bool on_start,
                           std::int64_t line) {
  dependencies_.push_back({std::string(later), std::string(earlier), on_start, line});
}

int Block::find(const std::string& label, std::int64_t line) const {
  const auto found = labels_.find(label);
  if (found != labels_.end()) return found->second;
  throw InputError(fmt::format("the block has no label {}, which line {} names; correct it",
                               cited(label), line));
}

void Block::link(AssumptionLog& assumptions) {
  const std::size_t statements = nodes_.size();
  for (const Dependency& dependency : dependencies_) {
    int earlier = find(dependency.earlier, dependency.line);
    if (dependency.on_start) {
      if (nodes_[earlier].operation.kind == Kind::Compute)
        assumptions.note(
            "what irequires a calc starts once that is ready, even if its cpu is busy");
      if (nodes_[earlier].start < 0) {
        nodes_[earlier].start = static_cast<int>(nodes_.size());
        nodes_.push_back({{Kind::Gap, 0, 0, {}}, nodes_[earlier].end});
      }
      earlier = nodes_[earlier].start;
    }
    nodes_[find(dependency.later, dependency.line)].operation.after.push_back(earlier);
  }
  for (std::size_t index = 0; index < statements; ++index) {
    Node& node = nodes_[index];
    if (node.start < 0) continue;
    nodes_[node.start].operation.after = std::move(node.operation.after);
    node.operation.after = {node.start};
  }
}

/// Each node after those that it follows, and otherwise by line.
std::vector<int> Block::sorted() const {
  const auto parents_of = [&](int node) -> const std::vector<int>& {
    return nodes_[node].operation.after;
  };
  // Nothing comes between an operation and its own start.
  const auto line_of = [&](int node) { return nodes_[node].start < 0 ? nodes_[node].end.line : 0; };
  std::vector<int> order = topological_order(nodes_.size(), parents_of, line_of);
  if (order.size() < nodes_.size()) fail_on_cycle(cycle_outside(order, nodes_.size(), parents_of));
  return order;
}

void Block::fail_on_cycle(const std::vector<int>& cycle) const {
  constexpr std::size_t kMaxNamed = 8;
  std::vector<std::string> labels(nodes_.size());
  for (const auto& [label, node] : labels_) labels[node] = label;
  std::vector<std::string> names;
  auto node = cycle.begin();
  for (; node != cycle.end() && names.size() < kMaxNamed; ++node) {
    if (!labels[*node].empty()) names.push_back(cited(labels[*node]));
  }
  throw InputError(fmt::format(
      "the block's dependencies form a cycle through {}{}, from line {}; remove one", join(names),
      node == cycle.end() ? "" : " and more", nodes_[cycle.front()].end.line));
}

Schedule Block::finish(AssumptionLog& assumptions) {
  link(assumptions);
  Schedule schedule;
  std::vector<int> positions(nodes_.size());
  for (const int index : sorted()) {
    Node& node = nodes_[index];
    positions[index] = node.end.operation = static_cast<int>(schedule.program.size());
    node.end.start = positions[node.start < 0 ? index : node.start];
    for (int& earlier : node.operation.after) earlier = positions[earlier];
    if (node.operation.kind == Kind::Send) schedule.sends.push_back(node.end);
    if (node.operation.kind == Kind::Receive) schedule.receives.push_back(node.end);
    schedule.program.push_back(std::move(node.operation));
  }
  return schedule;
}

}  // namespace inflight::goal
