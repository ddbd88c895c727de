#include <fmt/core.h>

#include <cmath>
#include <random>
#include <set>

#include "models/base/text.h"
#include "models/cost/chip_area.h"
#include "models/cost/gate_table.h"
#include "models/presets/presets.h"
#include "testbenches/run/scenario.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

/// A bit is 1 um2, or 2 with two ports, and a gate is 1 um2.
const std::string kUnitDensities =
    "area.sram.cell_um2=0.4 area.sram.efficiency=0.5 area.sram.check_bits=0.25 "
    "area.sram.two_port=2 area.logic.gate_um2=0.5 area.logic.utilization=0.5 ";

ChipArea chip_of(const std::string& assignments, const std::string& preset = "quantum2") {
  Scenario scenario;
  apply_preset(scenario.settings, preset);
  for (const std::string& each : split(assignments, " ")) scenario.settings.assign(each);
  const FabricPlan plan = scenario.fit({});
  return estimate_area(plan.config, plan.topology, scenario.area);
}

AreaPart part(const ChipArea& chip, const std::string& name) {
  for (const AreaPart& each : chip.parts) {
    if (each.name == name) return each;
  }
  throw std::runtime_error("there is no part named " + name);
}

BlockLogic counted_by_yosys(const std::string& block, const BlockSize& size) {
  for (const GateRow& row : gate_table()) {
    if (row.block == block && row.size == size) return row.logic;
  }
  throw std::runtime_error("the table has no such " + block);
}

TEST(GateTable, PredictsASizeOfEachBlockThatTheFitNeverSaw) {
  std::set<std::string> blocks;
  std::set<std::string> checked;
  for (const GateRow& row : gate_table()) {
    const double error =
        logic_of(row.block, row.size).gate_equivalents(6) / row.logic.gate_equivalents(6) - 1;
    EXPECT_NEAR(error, 0, 0.1) << row.block;
    blocks.insert(row.block);
    if (!row.is_held_out) continue;
    checked.insert(row.block);
    fmt::print("{}: {:.0f} GE, predicted {:+.1f}%\n", row.block, row.logic.gate_equivalents(6),
               100 * error);
  }
  EXPECT_EQ(checked, blocks);
  EXPECT_EQ(checked.size(), 8);
}

TEST(GateTable, TheFormulasGiveTheRamsThatYosysFinds) {
  for (const GateRow& row : gate_table()) {
    std::int64_t bits = 0;
    if (row.block == "voq") bits = voq_memory_bits(row.size.at("Queues"), row.size.at("Cells"), 32);
    if (row.block == "admission") bits = admission_memory_bits(row.size.at("Queues"));
    if (row.block == "aggregator")
      bits = aggregator_memory_bits(row.size.at("Children"), row.size.at("Slots"));
    EXPECT_EQ(bits, row.memory_bits) << row.block;
  }
}

TEST(Area, ASmallInfinibandChipHasTheBitsComputedByHand) {
  const ChipArea chip = chip_of(
      kUnitDensities +
      "fabric.nodes=2 switch.ports=8 link.lanes=2 switch.vl_buffer=8KiB switch.shared_buffer=16KiB "
      "switch.output_buffer=8KiB sharp.buffer=64KiB sharp.memory.banks=4 sharp.memory.word=32B "
      "sharp.llt.operations=10 area.sram.column_um2=4");
  const std::vector<std::tuple<std::string, std::int64_t, double>> bits_and_um2{
      {"input buffers", 1048576, 1048576},         // 8 x 2 x 8 KiB
      {"shared input buffers", 1048576, 1048576},  // 8 x 16 KiB
      {"input queues", 172544, 345088},            // 8 x (512 x (32 + 9) + 16 x 4 x 9)
      {"output buffers", 1048576, 1048576},        // 8 x 2 x 8 KiB
      {"output queues", 82432, 164864},            // 8 x (256 x (32 + 8) + 2 x 4 x 8)
      {"credit counters", 0, 0},
      {"lane arbiters", 0, 0},
      {"allocator", 0, 0},
      {"ALUs", 0, 0},
      {"aggregation memory", 524288, 529408},  // and 4 x 256 x 1.25 columns of 4 um2
      {"low-latency buffers", 81920, 81920},   // 10 x 1 KiB
      {"slot tables", 416, 832}};              // 2 x 8 x (16 + 10)
  ASSERT_EQ(chip.parts.size(), bits_and_um2.size());
  double total = 0;
  for (const auto& [name, bits, um2] : bits_and_um2) {
    const AreaPart found = part(chip, name);
    EXPECT_EQ(found.sram_bits, bits) << name;
    EXPECT_NEAR(found.mm2 * 1e6, um2 + found.gate_equivalents, 0.5) << name;
    total += um2 + found.gate_equivalents;
  }
  EXPECT_NEAR(chip.mm2() * 1e6, total, 5);
  EXPECT_FALSE(chip.headroom);
}

TEST(Area, LogicIsWhatYosysCountedTimesTheCopies) {
  const ChipArea chip = chip_of(
      "switch.ports=8 link.lanes=8 link.credit_bits=20 sharp.alu.count=3 sharp.alu.width=16B "
      "sharp.slots=1024 sharp.llt.operations=1024 area.logic.flip_flop=10");
  const auto gates = [](const std::string& block, const BlockSize& size) {
    const BlockLogic logic = counted_by_yosys(block, size);
    return logic.transistors / 4 + 10 * logic.flip_flops;
  };
  const BlockSize counters{{"LaneBits", 3}, {"CounterBits", 20}};
  const std::vector<std::pair<std::string, double>> expected{
      {"ALUs", 3 * gates("alu", {{"Bytes", 16}, {"Stages", 8}, {"Fp64", 1}})},
      {"allocator", gates("allocator", {{"Ports", 8}, {"Iterations", 1}, {"Lanes", 8}})},
      {"lane arbiters", 16 * gates("vl_arbiter", {{"Entries", 8}})},
      {"slot tables", 2 * gates("aggregator", {{"Children", 8}, {"Slots", 1024}})},
      {"credit counters",
       8 * (gates("credit_sender", counters) + gates("credit_receiver", counters))}};
  for (const auto& [name, count] : expected)
    EXPECT_NEAR(part(chip, name).gate_equivalents / count, 1, 0.04) << name;
}

TEST(Area, AnEthernetChipHasNoAlusAndItsHeadroomLiesInItsBuffer) {
  const std::string small = kUnitDensities +
                            "switch.ports=16 switch.buffer.size=1MiB switch.buffer.cell=256B "
                            "link.pfc.priorities=3,4 switch.buffer.headroom=";
  const ChipArea chip = chip_of(small + "10000B", "roce");
  std::vector<std::string> names;
  names.reserve(chip.parts.size());
  for (const AreaPart& each : chip.parts) names.push_back(each.name);
  EXPECT_THAT(names, ::testing::ElementsAre("shared buffer", "output queues", "admission",
                                            "lane arbiters"));
  EXPECT_NEAR(part(chip, "shared buffer").mm2, 8.388608, 1e-9);
  EXPECT_EQ(part(chip, "output queues").sram_bits, 4096 * (32 + 12) + 128 * 4 * 12);

  const ChipArea::Headroom headroom = chip.headroom.value_or(ChipArea::Headroom{});
  EXPECT_EQ(headroom.bytes, 16 * 2 * 40 * 256);
  EXPECT_NEAR(headroom.mm2, 2.62144, 1e-9);
  const ChipArea halved = chip_of(small + "5000B", "roce");
  EXPECT_NEAR(halved.headroom.value_or(headroom).mm2, 1.31072, 1e-9);
  EXPECT_EQ(halved.mm2(), chip.mm2());
  EXPECT_FALSE(chip_of("link.pfc.priorities=none", "roce").headroom);
}

TEST(Area, AutomaticHeadroomFollowsTheLongestCable) {
  const auto headroom = [](const std::string& length) {
    return chip_of(
               "fabric.nodes=4 fabric.nodes_per_leaf=2 switch.buffer.cell=64B "
               "link.uplink.length=" +
                   length,
               "roce")
        .headroom.value_or(ChipArea::Headroom{})
        .bytes;
  };
  // 100 m more each way holds 50.5 kB at 400 Gb/s, and whole cells waste up to as much again.
  const Bytes more = (headroom("200m") - headroom("100m")) / 128;
  EXPECT_GT(more, 50500);
  EXPECT_LT(more, 2 * 50500);
}

TEST(Area, AChipHasAllItsPortsHoweverManyAreCabled) {
  const ChipArea tree = chip_of("fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=1");
  EXPECT_EQ(tree.switches, 3);
  EXPECT_EQ(tree.mm2(), chip_of("fabric.nodes=2").mm2());
  EXPECT_EQ(chip_of("fabric.topology=back_to_back").mm2(), 0);

  const ChipArea split = chip_of("switch.split=2");
  EXPECT_EQ(part(split, "input buffers").sram_bits, part(tree, "input buffers").sram_bits);
  EXPECT_EQ(part(split, "output buffers").sram_bits, 2 * part(tree, "output buffers").sram_bits);
}

TEST(Area, ASwitchFromAFileMayHaveMoreThanSwitchPorts) {
  std::string ports = "Switch 3 \"S-0000000000000001\"\n";
  std::string hcas;
  for (int port = 1; port <= 3; ++port) {
    ports += fmt::format("[{0}] \"H-000000000000001{0}\"[1]\n", port);
    hcas += fmt::format("\nCa 1 \"H-000000000000001{0}\"\n[1] \"S-0000000000000001\"[{0}]\n", port);
  }
  const ScratchFolder folder;
  const ChipArea chip = chip_of("switch.ports=2 fabric.file=" + folder.write("net", ports + hcas));
  EXPECT_EQ(part(chip, "input buffers").sram_bits, 3 * 4 * 128 * kKiB * 8);
}

TEST(Area, AlusOfThePortsIgnoreThePoolsCount) {
  EXPECT_EQ(chip_of("switch.ports=20 sharp.alu.placement=per_port sharp.alu.count=3").mm2(),
            chip_of("switch.ports=20 sharp.alu.count=20").mm2());
}

TEST(Area, ASecondPortEnlargesEachCellAndDoublesTheColumns) {
  const ChipArea chip = chip_of(kUnitDensities +
                                "sharp.buffer=64KiB sharp.memory.banks=4 sharp.memory.word=32B "
                                "area.sram.column_um2=4 sharp.memory.ports=2");
  EXPECT_NEAR(part(chip, "aggregation memory").mm2 * 1e6, 2 * 524288 + 2 * 5120, 0.01);
}

TEST(Area, RisesWithTheSmallestStepOfEachSizeAndNoPartIsNegative) {
  struct Key {
    std::string name;
    int least;
    int most;
  };
  const std::vector<std::pair<std::string, std::vector<Key>>> presets{
      {"quantum2",
       {{"switch.vl_buffer", 8192, 1 << 24},
        {"switch.shared_buffer", 64, 1 << 24},
        {"switch.output_buffer", 8192, 1 << 24},
        {"switch.ports", 2, 255},
        {"switch.allocator_iterations", 1, 15},
        {"link.lanes", 1, 14},
        {"sharp.buffer", 4096, 1 << 28},
        {"sharp.slots", 1, 1 << 20},
        {"sharp.alu.count", 1, 4095},
        {"sharp.alu.width", 1, 4095},
        {"sharp.alu.depth", 5, 100},
        {"sharp.memory.banks", 1, 4095},
        {"sharp.memory.word", 1, 4096},
        {"sharp.llt.operations", 1, 4096},
        {"area.descriptor_bits", 1, 1023}}},
      {"roce", {{"switch.buffer.size", 16384, 1 << 29}, {"switch.ports", 2, 255}}}};
  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    for (const auto& [preset, keys] : presets) {
      std::string base = "fabric.nodes=2 ";
      std::vector<int> values;
      for (const Key& key : keys) {
        const double share = round == 0 ? 0 : random() / 4294967296.0;
        values.push_back(key.least * std::pow(1.0 * key.most / key.least, share));
        base += fmt::format("{}={} ", key.name, values.back());
      }
      const ChipArea chip = chip_of(base, preset);
      for (const AreaPart& each : chip.parts) {
        EXPECT_GT(each.mm2, 0) << each.name << " with " << base;
        EXPECT_GE(each.gate_equivalents, 0) << each.name << " with " << base;
      }
      for (std::size_t index = 0; index < keys.size(); ++index) {
        const std::string step = fmt::format("{}={}", keys[index].name, values[index] + 1);
        EXPECT_GT(chip_of(base + step, preset).mm2(), chip.mm2()) << step << " after " << base;
      }
    }
  }
}

TEST(AreaCommand, GivesWhatASimulationOfTheSameSettingsGives) {
  const std::string settings = set("fabric.nodes=4 fabric.nodes_per_leaf=2 switch.vl_buffer=64KiB");
  const Result alone = simulate("area" + settings);
  EXPECT_EQ(alone.at("/area"), simulate("perftest write_lat -n 2" + settings).at("/area"));
  EXPECT_EQ(alone["/area/parts/0/sram_bits"], 64 * 4 * 64 * kKiB * 8);
  // 128 Mib, and an eighth more to check them, at 31.8 Mib/mm2.
  EXPECT_NEAR(alone["/area/parts/0/mm2"], 144 / 31.8, 0.01);
}

TEST(AreaCommand, SaysHowRoughItIsAndWhatItIgnores) {
  const Finished ethernet =
      run_inflight("area --preset roce" + set("sharp.alu.count=8 link.length=10km"));
  EXPECT_EQ(ethernet.code, 0);
  EXPECT_THAT(ethernet.out, Mentions("shared buffer", "PFC headroom", "Rough", "SerDes"));
  EXPECT_THAT(ethernet.err, Mentions("sharp.alu.count has no effect", "headroom takes"));
  EXPECT_THAT(run_inflight("area" + set("switch.speedup=4")).err,
              Mentions("switch.speedup has no effect"));

  const Finished cable = run_inflight("area" + set("fabric.topology=back_to_back"));
  EXPECT_EQ(cable.code, 2);
  EXPECT_THAT(cable.err, Mentions("fabric.topology", "no switch"));
  EXPECT_EQ(run_inflight("area" + set("area.sram.efficiency=0")).code, 2);
}

}  // namespace
}  // namespace inflight::testing
