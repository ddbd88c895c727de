// RoCE captures, against tshark and a bit-serial CRC.

#include "tests/report/oracles.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"

namespace inflight::testing {
namespace {

using ::testing::Not;

std::vector<Octets> ethernet_frames(const std::string& path) {
  const std::string text = read_file(path);
  const Octets file(text.begin(), text.end());
  std::vector<Octets> frames;
  for (auto record = file.begin() + 24; record < file.end();) {
    const auto frame = record + 16;
    record = frame + (record[8] | record[9] << 8);
    frames.emplace_back(frame, record);
  }
  return frames;
}

class RoceCapture : public ::testing::TestWithParam<std::tuple<const char*, int>> {};

TEST_P(RoceCapture, DataAcksCnpsAndPausesDecodeCleanly) {
  const auto [settings, before_ip] = GetParam();
  const ScratchFolder scratch;
  const std::string path = scratch.path() / "roce.pcap";
  const Result result = simulate(
      "traffic incast --size 300K --flow 1:0 --flow 2:0 --payload --counters --preset roce" +
          set(std::string("switch.buffer.alpha=1/128 switch.buffer.size=8MB switch.ecn.kmin=0B "
                          "switch.ecn.kmax=9kB ") +
              settings),
      {"--pcap", path});
  const Finished verbose =
      run_process({"tshark", "-n", "-r", path, "-V", "-o", "ip.check_checksum:TRUE"});
  EXPECT_THAT(verbose.out, Not(::testing::AnyOf(Mentions("Malformed"), Mentions("incorrect"),
                                                Mentions("Expert Info (Error"))));
  const auto count = [&](const std::string& filter) {
    return static_cast<double>(decode(path, filter, "frame.number").size());
  };
  EXPECT_EQ(count("frame"), result.counter("node0.port1", "tx_packets_phy") +
                                result.counter("node0.port1", "rx_packets_phy"));
  EXPECT_EQ(count("ip.src == 10.0.0.1 && infiniband.bth.opcode in {6..11}"), 75);
  EXPECT_GT(count("infiniband.bth.opcode == 17 && infiniband.aeth.syndrome.opcode == 0"), 0);
  EXPECT_EQ(count("infiniband.bth.opcode == 0x81 && ip.dsfield.dscp == 48"),
            result.counter("node0", "np_cnp_sent") + result.counter("node0", "rp_cnp_handled"));
  EXPECT_GT(result.counter("node0", "rp_cnp_handled"), 0);
  EXPECT_EQ(count("ip.dsfield.ecn == 3"), result.counter("node0", "np_ecn_marked_roce_packets"));
  const std::vector<std::string> pauses =
      decode(path, "macc.opcode == 0x0101 && macc.cbfc.enbv.c3 == 1", "macc.cbfc.pause_time.c3");
  EXPECT_EQ(pauses.size(), result.counter("node0.port1", "rx_prio3_pause"));
  EXPECT_THAT(pauses, ::testing::IsSupersetOf({"65535", "0"}));

  double bytes = 0;
  for (const Octets& frame : ethernet_frames(path)) {
    bytes += static_cast<double>(frame.size() + 4);
    if (frame[12] == 0x88) continue;
    Octets covered(8, 0xff);
    covered.insert(covered.end(), frame.begin() + before_ip, frame.end());
    Octets mask(41);
    for (const int at : {9, 16, 18, 19, 34, 35, 40}) mask[at] = 0xff;
    ASSERT_TRUE(strip_crc(covered, 0x04c11db7, 32, mask));
  }
  EXPECT_EQ(bytes, result.counter("node0.port1", "tx_bytes_phy") +
                       result.counter("node0.port1", "rx_bytes_phy"));
}

INSTANTIATE_TEST_SUITE_P(Framings, RoceCapture,
                         ::testing::Values(std::tuple("", 14), std::tuple("link.vlan=true", 18),
                                           std::tuple("link.vxlan=true", 64)));

TEST(LoadReportCapture, EachReportIsAFrameOfItsOwnType) {
  const ScratchFolder scratch;
  const std::string path = scratch.path() / "uplink.pcap";
  const Result result = simulate(
      "traffic permutation --size 1M --counters --preset spectrum-x --pcap-at leaf0.port5" +
          set("fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=2"),
      {"--pcap", path});
  EXPECT_EQ(decode(path, "eth.type == 0x88b5 && frame.len == 60", "frame.number").size(),
            result.counter("leaf0.port5", "load_reports") +
                result.counter("spine0.port1", "load_reports"));
}

}  // namespace
}  // namespace inflight::testing
