#include "models/cost/chip_area.h"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <cmath>

#include "models/base/text.h"
#include "models/cost/gate_table.h"
#include "models/link/lane_tables.h"
#include "models/switch/shared_buffer/shared_buffer_datapath.h"

namespace inflight {
namespace {

constexpr double kUm2InMm2 = 1e6;
constexpr std::int64_t kMinAluStages = 5;

/// A fabric from a file is not held to switch.ports.
std::int64_t whole_ports(const SwitchConfig& config, const Topology& topology) {
  std::int64_t ports = config.ports;
  for (int device = topology.hcas; device < topology.size(); ++device) {
    const auto cabled = static_cast<std::int64_t>(topology.devices[device].ports.size());
    ports = std::max(ports, divide_up(cabled, config.split));
  }
  return ports;
}

class Estimator {
 public:
  Estimator(const FabricConfig& fabric, const Topology& topology, const AreaConfig& config)
      : fabric_(fabric),
        switches_(fabric.switches),
        topology_(topology),
        config_(config),
        whole_ports_(whole_ports(switches_, topology)),
        ports_(whole_ports_ * switches_.split),
        lanes_(fabric.link.lanes) {}

  ChipArea estimate() {
    chip_.switches = topology_.size() - topology_.hcas;
    if (chip_.switches == 0) return chip_;
    chip_.ports = whole_ports_;
    if (fabric_.link.is_ethernet()) {
      add_shared_buffer();
      add_lane_arbiters(1);
      measure_headroom();
      return chip_;
    }
    add_input_buffers();
    add_output_buffers();
    add_credits();
    // One arbiter chooses the lane that crosses to an output, and one the lane that leaves it.
    add_lane_arbiters(2);
    add_allocator();
    add_alus();
    add_aggregation_memory();
    add_slot_tables();
    return chip_;
  }

 private:
  double sram_mm2(std::int64_t bits, std::int64_t ports) const {
    const AreaConfig::Sram& sram = config_.sram;
    return static_cast<double>(bits) * (1 + sram.check_bits) * sram.cell_um2 / sram.efficiency *
           (ports == 2 ? sram.two_port : 1) / kUm2InMm2;
  }

  double gates_of(const std::string& block, const BlockSize& size) const {
    return logic_of(block, size).gate_equivalents(config_.logic.flip_flop);
  }

  void add_memory(std::string name, std::string basis, Bytes bytes, std::int64_t ports = 1) {
    chip_.parts.push_back(
        {std::move(name), std::move(basis), 8 * bytes, 0, sram_mm2(8 * bytes, ports)});
  }

  /// `bits` and `gates` are those of one copy. Its RAM is read and written in every cycle.
  void add_blocks(std::string name, std::string basis, std::int64_t copies, std::int64_t bits,
                  double gates) {
    const double all_gates = static_cast<double>(copies) * gates;
    const double logic_um2 = all_gates * config_.logic.gate_um2 / config_.logic.utilization;
    chip_.parts.push_back({std::move(name), std::move(basis), copies * bits,
                           std::llround(all_gates),
                           sram_mm2(copies * bits, 2) + logic_um2 / kUm2InMm2});
  }

  void add_queues(std::string name, std::int64_t copies, std::int64_t queues, std::int64_t cells) {
    add_blocks(
        std::move(name),
        fmt::format("{} x {} over {}", copies, counted(queues, "queue"), counted(cells, "cell")),
        copies, voq_memory_bits(queues, cells, config_.descriptor_bits),
        gates_of("voq", {{"Queues", queues}, {"Cells", cells}}));
  }

  /// The parts of a split port share its input buffers, and each has its own of all else.
  void add_input_buffers() {
    const std::string ports = counted(whole_ports_, "port");
    const Bytes reserved = lanes_ * switches_.vl_buffer;
    add_memory(
        "input buffers",
        fmt::format("{} x {} x {}", ports, counted(lanes_, "lane"), size_text(switches_.vl_buffer)),
        whole_ports_ * reserved);
    if (switches_.shared_buffer > 0) {
      add_memory("shared input buffers", ports + " x " + size_text(switches_.shared_buffer),
                 whole_ports_ * switches_.shared_buffer);
    }
    add_queues(
        "input queues", ports_, lanes_ * (switches_.queueing == "voq" ? ports_ : 1),
        divide_up(reserved + switches_.shared_buffer, fabric_.link.credit_block * switches_.split));
  }

  void add_output_buffers() {
    const Bytes of_a_port = lanes_ * switches_.output_buffer;
    add_memory("output buffers",
               fmt::format("{} x {} x {}", counted(ports_, "port"), counted(lanes_, "lane"),
                           size_text(switches_.output_buffer)),
               ports_ * of_a_port);
    add_queues("output queues", ports_, lanes_, divide_up(of_a_port, fabric_.link.credit_block));
  }

  void add_credits() {
    const BlockSize size{{"LaneBits", std::max<std::int64_t>(address_bits(lanes_), 1)},
                         {"CounterBits", fabric_.link.credit_bits}};
    add_blocks("credit counters",
               fmt::format("{} x {} x {} bits, each way", counted(ports_, "port"),
                           counted(lanes_, "lane"), fabric_.link.credit_bits),
               ports_, 0, gates_of("credit_sender", size) + gates_of("credit_receiver", size));
  }

  void add_lane_arbiters(std::int64_t of_a_port) {
    const LaneTables tables(fabric_.link);
    const std::int64_t entries = std::max(
        lanes_, static_cast<std::int64_t>(std::max(tables.high.size(), tables.low.size())));
    add_blocks("lane arbiters", fmt::format("{} x 2 tables of {}", of_a_port * ports_, entries),
               of_a_port * ports_, 0, gates_of("vl_arbiter", {{"Entries", entries}}));
  }

  /// Only iSLIP and round robin have RTL, so any other is priced as one round of those.
  void add_allocator() {
    const bool has_rounds = switches_.allocator == "islip" || switches_.allocator == "round_robin";
    const std::int64_t rounds = has_rounds ? switches_.allocator_iterations : 1;
    add_blocks(
        "allocator", fmt::format("{0} x {0}, {1} of iSLIP", ports_, counted(rounds, "round")), 1, 0,
        gates_of("allocator", {{"Ports", ports_}, {"Iterations", rounds}, {"Lanes", lanes_}}));
  }

  void add_alus() {
    const SharpConfig::Alus& alu = fabric_.sharp.alu;
    const std::int64_t count = alu.placement == "pooled" ? alu.count : ports_;
    const std::int64_t stages = std::max(alu.depth, kMinAluStages);
    add_blocks("ALUs", fmt::format("{} x {}, {} stages", count, size_text(alu.width), stages),
               count, 0, gates_of("alu", {{"Bytes", alu.width}, {"Stages", stages}}));
  }

  void add_aggregation_memory() {
    const SharpConfig& sharp = fabric_.sharp;
    const SharpConfig::Memory& memory = sharp.memory;
    add_memory("aggregation memory",
               fmt::format("{} in {} of {} words, {}", size_text(sharp.buffer),
                           counted(memory.banks, "bank"), size_text(memory.word),
                           counted(memory.ports, "port")),
               sharp.buffer, memory.ports);
    const auto columns = static_cast<double>(memory.banks * memory.ports * 8 * memory.word);
    chip_.parts.back().mm2 +=
        columns * (1 + config_.sram.check_bits) * config_.sram.column_um2 / kUm2InMm2;

    const Bytes payload = std::min(sharp.low_latency.payload, fabric_.link.mtu);
    add_memory("low-latency buffers",
               counted(sharp.low_latency.operations, "operation") + " x " + size_text(payload),
               sharp.low_latency.operations * payload, memory.ports);
  }

  /// All trees of one kind share a table, with a bit for each child in each slot.
  void add_slot_tables() {
    const SharpConfig& sharp = fabric_.sharp;
    const std::int64_t children = std::min(ports_, sharp.radix);
    std::int64_t bits = 0;
    double gates = 0;
    for (const std::int64_t slots : {sharp.slots, sharp.low_latency.operations}) {
      bits += aggregator_memory_bits(children, slots);
      gates += gates_of("aggregator", {{"Children", children}, {"Slots", slots}});
    }
    add_blocks(
        "slot tables",
        fmt::format("{} x ({} + {})", counted(children, "port"), counted(sharp.slots, "slot"),
                    counted(sharp.low_latency.operations, "operation")),
        1, bits, gates);
  }

  void add_shared_buffer() {
    const SwitchConfig::Buffer& buffer = switches_.buffer;
    const std::int64_t queues = ports_ * lanes_;
    add_memory("shared buffer", size_text(buffer.size), buffer.size);
    add_queues("output queues", 1, queues, buffer.size / buffer.cell);
    add_blocks("admission", fmt::format("{} inputs and queues", queues), 1,
               admission_memory_bits(queues), gates_of("admission", {{"Queues", queues}}));
  }

  /// Any port of the chip may get the cable that needs the most.
  void measure_headroom() {
    std::uint32_t cells = 0;
    for (int device = topology_.hcas; device < topology_.size(); ++device) {
      for (const Topology::Port& port : topology_.devices[device].ports)
        cells = std::max(cells, headroom_of(switches_, fabric_.link_at(port)));
    }
    const auto lossless = static_cast<std::int64_t>(
        std::bitset<kPriorities>(parse_lane_set(fabric_.link.pfc.priorities)).count());
    const Bytes bytes = ports_ * lossless * cells * switches_.buffer.cell;
    if (lossless > 0) chip_.headroom = {bytes, sram_mm2(8 * bytes, 1)};
  }

  const FabricConfig& fabric_;
  const SwitchConfig& switches_;
  const Topology& topology_;
  const AreaConfig& config_;
  std::int64_t whole_ports_;
  std::int64_t ports_;  ///< Counting each part of a split port.
  std::int64_t lanes_;
  ChipArea chip_;
};

}  // namespace

double ChipArea::mm2() const {
  double sum = 0;
  for (const AreaPart& part : parts) sum += part.mm2;
  return sum;
}

ChipArea estimate_area(const FabricConfig& fabric, const Topology& topology,
                       const AreaConfig& config) {
  return Estimator(fabric, topology, config).estimate();
}

}  // namespace inflight
