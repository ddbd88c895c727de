// Random topologies, settings, faults and traffic. The program's own checks are the property: it
// exits with 0 only if every packet, credit, block and slot is back, every completion came once and
// in order, every cable kept the link protocol, and all the data is right.

#include <fmt/core.h>

#include "models/base/random.h"
#include "models/base/text.h"
#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

class RandomCase {
 public:
  explicit RandomCase(int seed, bool is_ethernet = false) : random_(seed, "random fabric") {
    command_ = fmt::format("{} --payload --seed {}", workload(), seed);
    std::vector<std::string> shapes{
        "fabric.nodes=2 fabric.topology=back_to_back",
        "fabric.nodes=5",
        "fabric.nodes=9 switch.split=2",
        "fabric.nodes=8 fabric.spines=3",
        "fabric.nodes=12 fabric.nodes_per_leaf=4 fabric.oversubscription=2",
        "fabric.nodes=12 fabric.nodes_per_leaf=2 fabric.levels=3",
        "fabric.nodes=4 fabric.topology=rail node.hcas=2 fabric.nodes_per_leaf=2"};
    if (is_ethernet) {
      command_ += one_of({" --preset roce", " --preset spectrum-x"});
    } else {
      shapes.insert(shapes.end(), {"fabric.nodes=12 fabric.topology=dragonfly",
                                   "fabric.nodes=20 fabric.topology=dragonfly"});
    }
    add(one_of(shapes));
    add("fabric.check_links=true hca.timeout=20ms fabric.reroute_delay=5us");
    for (const std::vector<std::string>& choices :
         is_ethernet ? ethernet_choices() : design_choices()) {
      if (random_.below(3) == 0) add(one_of(choices));
    }
    if (random_.below(3) == 0)
      command_ +=
          one_of({" --counters", is_ethernet ? " --rtl all:drive" : " --rtl credit@node0*:drive"});
  }

  const std::string& command() const { return command_; }

 private:
  static std::vector<std::vector<std::string>> design_choices() {
    return {
        {"fabric.routing=ecmp", "fabric.routing=adaptive",
         "fabric.routing=adaptive hca.reorder_window=64"},
        {"link.mtu=256B", "link.mtu=1KiB"},
        {"link.rate=HDR", "link.uplink.rate=800Gb/s", "link.core.rate=EDR", "link.length=300m"},
        {"link.lanes=15",
         "link.lanes=6 link.arbitration.high=1:9,5:1 link.arbitration.high_limit=2",
         "link.arbitration.carry=false"},
        {"link.credit_interval=300ns", "link.credit_block=128B"},
        {"link.bit_error_rate=1e-8", "link.bit_error_rate=2e-7"},
        {"switch.vl_buffer=8448B", "switch.vl_buffer=1MiB link.credit_bits=12",
         "switch.vl_buffer=10KiB switch.shared_buffer=40KiB"},
        {"switch.queueing=fifo", "switch.cell=0B"},
        {"switch.speedup=1", "switch.speedup=8", "switch.output_buffer=4174B"},
        {"switch.allocator=round_robin", "switch.allocator=oldest_first",
         "switch.allocator_iterations=4"},
        {"switch.forwarding=store_and_forward", "switch.packet_rate=20M/s", "switch.clock=700MHz"},
        {"sharp.buffer=16KiB", "sharp.alu.count=1", "sharp.alu.placement=per_port",
         "sharp.memory.banks=1", "sharp.llt.group_operations=1"},
        {"sharp.order=fixed", "sharp.accumulator=fp32",
         "sharp.accumulator=fp64 sharp.partial_sums=accumulator"},
        {"collective.skew=30us", "collective.chunk=5000B", "node.gpus=2",
         "node.gpus=3 node.gpu=a100 collective.pxn=false"},
        {"hca.congestion_control=becn", "hca.congestion_control=becn switch.fecn.threshold=4KiB"},
        {"hca.ack_interval=1", "hca.cached_contexts=1", "hca.message_rate=1M/s",
         "hca.outstanding_reads=1"},
        {"hca.rx_buffer=4224B", "hca.tx_buffer=4174B", "hca.blueflame=false"},
        {"pcie.generation=3", "pcie.outstanding_reads=2", "pcie.latency=2us"},
        {"fabric.faults=#0:down@6us,#0:up@30us", "fabric.faults=#1:rate=50Gb/s@4us",
         "fabric.faults=#1:ber=1e-6@2us,#1:ber=0@20us"}};
  }

  static std::vector<std::vector<std::string>> ethernet_choices() {
    return {{"fabric.routing=flowlet switch.flowlet_gap=200ns", "fabric.routing=adaptive",
             "fabric.routing=static"},
            {"link.mtu=256B", "link.mtu=1KiB"},
            {"link.rate=100Gb/s", "link.uplink.rate=800Gb/s", "link.length=300m"},
            {"link.vlan=true", "link.vxlan=true"},
            {"link.pfc.priorities=none", "link.pfc.priorities=1,2,3", "link.pfc.quanta=1024"},
            {"link.bit_error_rate=1e-8", "link.bit_error_rate=2e-7"},
            {"switch.buffer.alpha=1/128 switch.buffer.lossy_alpha=1/128",
             "switch.buffer.size=400KiB switch.buffer.headroom=5KiB switch.buffer.reserve=0B "
             "switch.buffer.alpha=inf"},
            {"switch.ecn.kmin=1KiB switch.ecn.kmax=20KiB", "switch.buffer.clock=200MHz"},
            {"switch.forwarding=store_and_forward", "switch.packet_rate=100M/s"},
            {"hca.congestion_control=none",
             "hca.congestion_control=swift hca.swift.initial_window=4KiB hca.swift.target=0ns",
             "hca.congestion_control=dcqcn"},
            {"hca.retransmission=selective",
             "hca.retransmission=selective hca.reorder_timeout=0ns hca.reorder_window=16"},
            {"hca.tenant_rates=0:20Gb/s", "hca.cached_contexts=1", "hca.ack_interval=1"},
            {"pcie.generation=3", "pcie.generation=3 hca.rx_buffer=5KiB"},
            {"collective.skew=30us", "node.gpus=2"},
            {"fabric.faults=#0:down@6us,#0:up@30us", "fabric.faults=#1:rate=50Gb/s@4us",
             "fabric.faults=#1:ber=1e-6@2us,#1:ber=0@20us"}};
  }

  std::string one_of(const std::vector<std::string>& choices) {
    return choices[random_.below(choices.size())];
  }

  std::string workload() {
    const std::string collective =
        "collective " +
        one_of({"all_reduce", "all_reduce", "all_reduce", "alltoall", "reduce_scatter",
                "all_gather", "broadcast -r 1", "reduce -r 1"}) +
        " --algo " + one_of({"auto", "sharp", "sharp", "collnet_direct", "tree", "nvls_tree"}) +
        " -d " + one_of({"fp32", "bf16"});
    const std::string length =
        one_of({" --size 300K", " --size 10K --message 100", " --duration 20us --load 0.6"});
    const std::string pattern =
        "traffic " + one_of({"uniform", "permutation", "incast", "multicast"});
    const std::string test =
        "perftest " + one_of({"write_bw -s 9000", "send_bw -s 100", "read_bw -s 20K", "atomic_bw"});
    return one_of({collective + " -b 3000 -e 1M -f 13", pattern + length,
                   pattern + length + " --flow 1:0:1 --flow 0:1:2", test + " -q 3 -n 40"});
  }

  /// "#N" stands for the N-th HCA, whose name depends on the topology.
  void add(std::string assignments) {
    const auto has = [&](const char* text) { return contains(command_, text); };
    const bool has_rails = has("node.hcas") || (has("node.gpus") && !has("back_to_back"));
    for (auto at = assignments.find('#'); at != std::string::npos; at = assignments.find('#')) {
      assignments.replace(at, 1, has_rails ? "node0_hca" : "node");
    }
    command_ += set(assignments);
  }

  RandomStream random_;
  std::string command_;
};

void check_cases(int first, int end, bool is_ethernet = false) {
  for (int seed = first; seed < end; ++seed) {
    const std::string command = RandomCase(seed, is_ethernet).command();
    const Finished run = run_inflight(command);
    // Without pauses, an incast can lose every try of one packet, and a real HCA gives up too.
    if (starts_with(command, "traffic incast") && contains(command, "link.pfc.priorities=none") &&
        run.code == 3 && contains(run.err, "its retries ran out")) {
      continue;
    }
    EXPECT_EQ(run.code, 0) << command << "\n"
                           << run.err.substr(std::min(run.err.find("error"), run.err.size()));
  }
}

void check_cases_with_rtl(int first, int end) {
  for (int seed = first; seed < end; ++seed) {
    std::string command = RandomCase(seed).command();
    command = command.substr(0, command.find(" --rtl"));
    if (contains(command, "link.mtu=256B")) command += set("sharp.slots=1024");
    std::string lacking;
    if (contains(command, "oldest_first")) lacking += " --rtl allocator:model";
    if (contains(command, "fp64")) lacking += " --rtl alu:model";
    try {
      const Result model = simulate(command);
      const Result shadow = simulate(fmt::format("{} --rtl all{}", command, lacking));
      EXPECT_EQ(shadow["/time_ns"], model["/time_ns"]) << command;
      EXPECT_EQ(shadow.at("/totals"), model.at("/totals")) << command;
      simulate(fmt::format("{} --rtl all:drive{}", command, lacking));
    } catch (const std::exception& failure) {
      ADD_FAILURE() << failure.what();
    }
  }
}

TEST(RandomFabrics, KeepEveryCheckAndFinish) { check_cases(0, 200); }

TEST(RandomFabrics, RtlInShadowChangesNothingAndCanDrive) { check_cases_with_rtl(0, 25); }

TEST(LongRandomFabrics, RtlInShadowChangesNothingAndCanDrive) { check_cases_with_rtl(25, 400); }

TEST(RandomFabrics, KeepEveryCheckAndFinishOnEthernet) { check_cases(0, 150, true); }

TEST(LongRandomFabrics, KeepEveryCheckAndFinishOnEthernet) { check_cases(150, 2000, true); }

TEST(LongRandomFabrics, KeepEveryCheckAndFinish) { check_cases(200, 3000); }

}  // namespace
}  // namespace inflight::testing
