#include "models/sharp/aggregation_node.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"

namespace inflight {

AggregationNode::AggregationNode(const Place& place, const SharpConfig& config,
                                 const TransportConfig& transport, LocalAgent::Ports& ports,
                                 Runtime& runtime)
    : place_(place),
      core_{place.lid,
            config,
            transport,
            place.mtu,
            ports,
            runtime,
            runtime.calendar,
            AluPool(config.alu, place.ports),
            AggregationMemory(config.memory, config.alu.clock),
            {place.name + ".sharp"}},
      random_(runtime.seed, core_.use.name, Chance::None) {}

TreeNode& AggregationNode::add_tree(const TreeNode::Config& config) {
  // A switch that reduces nothing needs no twins.
  if (trees_.empty())
    core_.alu_twins = AluTwins::make(core_.runtime.twins, core_.use.name, core_.config, core_.alus);
  if (trees_.empty() && place_.make_reducer) attach_reducer();
  return trees_.emplace_back(config, core_, static_cast<int>(trees_.size()));
}

void AggregationNode::attach_reducer() {
  const Reducer::Place place{place_.name, place_.ports, core_.config, core_.scheduler};
  core_.reducer = place_.make_reducer(place);
  is_paced_by_streams_ = core_.reducer && core_.reducer->drives() && place.has_alu_for_each_port();
  if (!is_paced_by_streams_) return;
  SharpConfig::Alus alus = core_.config.alu;
  alus.placement = "per_port";
  core_.alus = AluPool(alus, place_.ports);
}

Endpoint AggregationNode::next_endpoint() {
  return {core_.lid, kFirstQueuePair + static_cast<std::uint32_t>(neighbours_.size()),
          random_.below(kPsnRange)};
}

Endpoint AggregationNode::add_child(TreeNode& tree, int port, std::vector<int> ranks,
                                    bool is_switch) {
  const Endpoint local = next_endpoint();
  add_neighbour(tree, tree.add_child(local, port, std::move(ranks), is_switch));
  return local;
}

Endpoint AggregationNode::add_parent(TreeNode& tree, int port) {
  const Endpoint local = next_endpoint();
  add_neighbour(tree, tree.add_parent(local, port));
  return local;
}

void AggregationNode::add_neighbour(TreeNode& tree, int number) {
  neighbours_.push_back({&tree, number, &tree.link(number)});
}

void AggregationNode::connect(std::uint32_t queue_pair, const Endpoint& remote) {
  neighbours_.at(queue_pair - kFirstQueuePair).link->connection().connect(remote);
}

void AggregationNode::on_leave(const Packet& packet) {
  neighbours_[packet.body->source_queue_pair - kFirstQueuePair].link->on_leave(packet);
}

void AggregationNode::on_packet(int port, Packet& packet) {
  const std::size_t index = packet.queue_pair - kFirstQueuePair;
  if (index >= neighbours_.size() || neighbours_[index].link->port() != port) {
    throw InternalError(
        fmt::format("{} has no queue pair {} on that port", core_.use.name, packet.queue_pair));
  }
  neighbours_[index].tree->on_packet(neighbours_[index].number, packet);
}

void AggregationNode::report(Statistics& node) const {
  using namespace metric;
  const AggregationCounts& use = core_.use;
  node.add(kContributions, use.contributions);
  node.add(kBytesContributed, use.bytes_contributed);
  node.add(kBytesSentUp, use.bytes_sent_up);
  node.add(kSlotsFilled, use.slots_filled);
  node.add(kOpenSlots, core_.open_slots);
  node.add(kPeakSlots, use.peak_slots);
  node.add(kPeakBytes, use.peak_bytes);
  node.add(kActive,
           use.active + (core_.open_slots > 0 ? core_.scheduler.now() - core_.active_since : 0));
  node.add(kAlus, core_.alus.count());
  node.add(kAluBusy, core_.alus.busy());
  node.add(kBusiestAlu, core_.alus.busiest());
  if (is_paced_by_streams_) node.child(kRtlNode).add(kRtlOccupied, core_.alus.busy());
  node.add(kBanks, core_.memory.banks());
  node.add(kMemoryBusy, core_.memory.busy());
  node.add(kAwaitingSlot, use.awaiting_slot.total(core_.scheduler.now()));
  node.add(kAwaitingTimeout, use.awaiting_timeout.total(core_.scheduler.now()));
  node.add(kSlotLaps, use.slot_laps);
  node.add(kSlotTime, use.slot_time);
  node.add(kLostToSlowestChild, use.lost_to_slowest_child);
  node.add(kLostToBuffer, use.lost_to_buffer);
  node.add(kLostToLink, use.lost_to_link);
  node.add(kLostToAlu, use.lost_to_alu);
  node.add(kLostToMemory, use.lost_to_memory);
  for (const Neighbour& each : neighbours_)
    node.add(kRetransmitted, each.link->connection().retransmitted());
}

void AggregationNode::sample(Statistics& node, Sample part) {
  node.add(metric::kAlus, core_.alus.count());
  node.add(metric::kAluBusy, core_.alus.busy());
  node.add(metric::kOpenSlots, core_.open_slots);
  if (part == Sample::Peaks)
    node.add(metric::kRecentPeakSlots, std::exchange(core_.recent_peak, core_.open_slots));
}

void AggregationNode::describe_unfinished(std::vector<std::string>& lines) const {
  for (const TreeNode& tree : trees_) tree.describe_unfinished(lines);
}

}  // namespace inflight
