// Packet capture, against tshark, a real HCA's packet and bit-serial CRCs.

#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <set>

#include "models/link/packet_encoder.h"
#include "testbenches/output/recorders/link_capture.h"
#include "tests/models/hca/rig.h"
#include "tests/report/oracles.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

std::string hex(const Octets& octets) {
  std::string text;
  for (const std::uint8_t octet : octets) text += fmt::format("{:02x}", octet);
  return text;
}

/// How many of a packet's CRCs are wrong.
int wrong_crcs(Octets octets, bool is_flow_control) {
  if (is_flow_control) octets.resize(6);
  const int wrong = strip_crc(octets, 0x100b, 16) ? 0 : 1;
  if (is_flow_control) return wrong;
  Octets mask{0xf0, 0, 0, 0, 0, 0, 0, 0};
  if ((octets[1] & 3) == 3) {
    mask.assign(8, 0xff);
    mask.insert(mask.end(), {0x0f, 0xff, 0xff, 0xff, 0, 0, 0, 0xff});
    mask.resize(48);
  }
  mask.insert(mask.end(), {0, 0, 0, 0, 0xff});
  return wrong + (strip_crc(octets, 0x04c11db7, 32, mask) ? 0 : 1);
}

struct Frame {
  bool is_flow_control;
  bool is_damaged;
  Octets octets;
};

std::vector<Frame> frames_of(const std::string& path) {
  const std::string text = read_file(path);
  const Octets file(text.begin(), text.end());
  std::vector<Frame> frames;
  for (auto record = file.begin() + 24; record < file.end();) {
    const auto erf = record + 16;
    record = erf + (record[8] | record[9] << 8);
    frames.push_back({erf[8] == 25, (erf[9] & 0x10) != 0, {erf + 16, record}});
  }
  return frames;
}

/// tshark reads packets one way for its summary, and another for its details.
void expect_well_formed(const std::string& path) {
  for (const char* view : {"-P", "-V"}) {
    const Finished finished = run_process({"tshark", "-n", "-r", path, view});
    EXPECT_THAT(finished.out, Mentions("InfiniBand"));
    EXPECT_EQ(finished.out.find("Malformed"), std::string::npos) << view;
  }
  EXPECT_THAT(decode(path, "frame.time_delta < 0", "frame.number"), IsEmpty());
  for (const Frame& frame : frames_of(path)) {
    const int crcs = frame.is_flow_control ? 1 : 2;
    ASSERT_EQ(wrong_crcs(frame.octets, frame.is_flow_control), frame.is_damaged ? crcs : 0)
        << hex(frame.octets);
  }
}

// From a dissection posted in a mailing-list thread on RPC over RDMA. It leaves out the PSN, which
// is the only one that gives its ICRC; the VCRC then matches too.
TEST(Encoder, GivesTheBytesOfARealHcasReadRequest) {
  PacketBody body;
  body.address = {1879114618, static_cast<Bytes>(11104011393315758080U)};
  body.length = 4015;
  Packet packet;
  packet.body = &body;
  packet.opcode = Opcode::ReadRequest;
  packet.wire_bytes = 42;
  packet.source = 5;
  packet.destination = 11;
  packet.queue_pair = 0x240;
  packet.ack_request = true;
  packet.psn = 0x9e782d;
  const Octets octets = encode_packet(packet, false);
  EXPECT_EQ(hex(octets).substr(2 * 36), "d492a3e18736");
  EXPECT_EQ(wrong_crcs(octets, false), 0);

  // What a switch changes is under the VCRC alone.
  packet.lane = 3;
  packet.set(Packet::kFecn);
  const Octets forwarded = encode_packet(packet, false);
  EXPECT_EQ(forwarded[12], 0x80);
  EXPECT_EQ(hex(forwarded).substr(2 * 36, 8), "d492a3e1");
  EXPECT_EQ(wrong_crcs(forwarded, false), 0);
}

class Capture : public ::testing::Test {
 protected:
  std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
      names.push_back(entry.path().filename());
    return names;
  }

  ScratchFolder folder;
  std::string path = folder.path() / "link.pcap";
};

/// Every verb in every shape, then a loss, a receiver that is not ready, and a refusal.
void drive_every_opcode(Pair& pair) {
  Rig& rig = pair.rig;
  pair.remote.set_word(40);
  pair.server.hca.post_receive(pair.ends.second, {0, pair.remote.at(64), 4096, 6});
  for (const Verb verb : {Verb::Send, Verb::Write}) {
    for (const Bytes bytes : {2501, 102}) {
      pair.post(verb, 64, bytes);
      pair.post(verb, 64, bytes, 0xabcd0123);
    }
  }
  pair.post(Verb::Read, 128, 2501);
  pair.post(Verb::Read, 128, 103);
  pair.post(atomic(Verb::FetchAdd, pair.local.at(), pair.remote.at(), 2, 99));
  pair.post(atomic(Verb::CompareSwap, pair.local.at(), pair.remote.at(), 7, 42));
  rig.run();

  const std::uint32_t from = rig.open_datagrams(0).queue_pair;
  const Lid group = rig.fabric().add_multicast_group({0, 1});
  pair.client.hca.post(from, datagram(pair.local.at(), 100, rig.open_datagrams(1)));
  pair.client.hca.post(from, datagram(pair.local.at(), 101, {group}, 5));
  rig.run();

  pair.requests.lose({pair.requests.sent.size()});
  pair.post(Verb::Write, 0, 2000);
  pair.post(Verb::Send, 0, 100);
  rig.at(rig.now() + 100 * kMicrosecond, [&] { pair.receive(0, 100); });
  pair.post(work(Verb::Write, pair.local.at(), {9, 0}, 100));
  rig.run();

  // Two senders to one port bring congestion notifications.
  const Buffer& far = rig.host(2).buffer(64 * kKiB);
  for (const int sender : {0, 1}) {
    const MemoryAddress source = (sender == 0 ? pair.local : pair.remote).at();
    rig.host(sender).hca.post(rig.connect(sender, 2).first,
                              work(Verb::Write, source, far.at(), far.size));
  }
  rig.run();
}

TEST_F(Capture, TsharkDecodesEveryOpcodeAsMeant) {
  QueuePairOptions options;
  options.first_psn = 1000;
  options.service_level = 6;
  Pair pair("hca.congestion_control=becn switch.fecn.threshold=4KiB", options);
  LinkCapture capture(path);
  EXPECT_THAT(capture.attach(pair.rig.fabric(), {0, 0}), IsEmpty());
  drive_every_opcode(pair);
  capture.finish();
  expect_well_formed(path);

  std::set<int> opcodes;
  for (const std::string& line : decode(path, "infiniband.bth", ".bth.opcode"))
    opcodes.insert(std::stoi(line));
  std::set<int> all{0x64, 0x65, 0x80};
  for (int code = 0; code <= 0x14; ++code) all.insert(code);
  EXPECT_EQ(opcodes, all);

  // Each line is the opcode, the PSN, the words, the padding, and then the extension headers.
  EXPECT_THAT(
      decode(path, "infiniband.lrh.sl == 6 && infiniband.lrh.vl == 2 && infiniband.bth.destqp == 2",
             ".bth.opcode .bth.psn .lrh.pktlen .bth.padcnt .reth.va .reth.r_key .reth.dmalen "
             ".atomiceth.swapdt .atomiceth.cmpdt .aeth.syndrome .aeth.msn .atomicacketh.origremdt"),
      IsSupersetOf({"0 1000 262 0",
                    "1 1001 262 0",
                    "2 1002 120 3",
                    "17 1002 7 0 31 1",
                    "3 1005 121 3",
                    "4 1006 32 2",
                    "5 1007 33 2",
                    "6 1008 266 0 0x0000000000000040 0x80000000 2501",
                    "7 1009 262 0",
                    "8 1010 120 3",
                    "9 1013 121 3",
                    "10 1014 36 2 0x0000000000000040 0x80000000 102",
                    "11 1015 37 2 0x0000000000000040 0x80000000 102",
                    "12 1016 10 0 0x0000000000000080 0x80000000 2501",
                    "13 1016 263 0 31 9",
                    "14 1017 262 0",
                    "15 1018 121 3 31 9",
                    "16 1019 33 1 31 10",
                    "20 1020 13 0 0x0000000000000000 0x80000000 2 0",
                    "18 1020 9 0 31 11 40",
                    "19 1021 13 0 0x0000000000000000 0x80000000 7 42",
                    "18 1021 9 0 31 12 42",
                    "17 1022 7 0 96 12",
                    "17 1024 7 0 44 13",
                    "17 1025 7 0 98 14"}));
  EXPECT_THAT(
      decode(path, "infiniband.immdt == ab:cd:01:23", ".bth.opcode .bth.a .lrh.slid .lrh.dlid"),
      ElementsAre("3 1 1 2", "5 1 1 2", "9 1 1 2", "11 1 1 2"));
  EXPECT_THAT(
      decode(path, "infiniband.deth",
             ".bth.opcode .lrh.dlid .bth.destqp .deth.srcqp .grh.paylen .grh.sgid .grh.dgid"),
      ElementsAre("100 2 0x000003 0x00000003",
                  "101 49152 0xffffff 0x00000003 132 fe80::1 ff12::c000"));
  EXPECT_THAT(decode(path, "infiniband.bth.opcode == 0x80 && frame[12] == 40",
                     ".lrh.slid .bth.destqp .lrh.pktlen"),
              Contains("3 0x000004 10"));
  // The first packet of 1,050 bytes takes 17 blocks of the switch's 2,048.
  EXPECT_EQ(
      decode(path, "infiniband_link && erf.flags.cap == 1",
             "infiniband_link.op infiniband_link.vl infiniband_link.fctbs infiniband_link.fccl")
          .at(0),
      "0 2 0 2065");

  const Frame first = frames_of(path).at(0);
  const Data sent = pair.local.read(64, 1024);
  EXPECT_EQ(std::memcmp(&first.octets.at(20), sent.data(), sent.size()), 0);
}

TEST_F(Capture, StampsAreThoseOfTheNamedPort) {
  const std::string command = "perftest write_bw -s 8K -n 1 --set link.length=100m --pcap " + path;
  const auto times_ns = [&](const std::string& more) {
    simulate(command + more);
    std::vector<double> times;
    for (const std::string& line : decode(path, "infiniband.bth", "frame.time_epoch"))
      times.push_back(1e9 * std::stod(line));
    return times;
  };
  const std::vector<double> near = times_ns("");
  const std::vector<double> far = times_ns(" --pcap-at switch0.port1");
  ASSERT_EQ(near.size(), 3U);
  ASSERT_EQ(far.size(), 3U);
  const double cable_ns = 80 + 100 * 5.05;
  EXPECT_NEAR(near[1] - near[0], (4122 + 16) * 0.02, 1);
  EXPECT_NEAR(far[0] - near[0], cable_ns, 1);
  EXPECT_NEAR(near[2] - far[2], cable_ns, 1);
}

TEST_F(Capture, ChangesNoResultOfAnyCommand) {
  const std::string trace = folder.write("trace.json", R"({"traceEvents": [
      {"ph": "X", "cat": "kernel", "name": "ncclDevKernel_AllReduce_Sum_f32_RING_LL", "pid": 0,
       "tid": 20, "ts": 0, "dur": 9, "args": {"stream": 20, "Collective name": "allreduce",
       "dtype": "Float", "In msg nelems": 4096, "Out msg nelems": 4096, "Group size": 2}}]})");
  const std::vector<std::pair<std::string, std::vector<std::string>>> commands{
      {"perftest read_bw -n 20", {}},
      {"traffic uniform --duration 20us --counters", {}},
      {"collective all_reduce -b 1M -e 1M --algo sharp --payload", {}},
      {"run --mirror 2", {"--trace", trace}}};
  for (auto [command, more] : commands) {
    const std::string plain = simulate(command, more).without_host();
    more.insert(more.end(), {"--pcap", path});
    EXPECT_EQ(simulate(command, more).without_host(), plain) << command;
  }
}

TEST_F(Capture, ShowsBitErrorsAsBadCrcsAndAbsentPayloadAsZeros) {
  simulate("perftest write_bw -s 200 -n 300 --set link.bit_error_rate=2e-5 --pcap " + path);
  expect_well_formed(path);
  const std::vector<Frame> frames = frames_of(path);
  EXPECT_GT(std::count_if(frames.begin(), frames.end(),
                          [](const Frame& each) { return each.is_damaged; }),
            5);
  EXPECT_EQ(Octets(frames[0].octets.begin() + 36, frames[0].octets.end() - 6), Octets(200));
}

TEST_F(Capture, PutsTheAggregationHeaderBeforeThePayload) {
  const auto contribution = [&](int header) {
    simulate(fmt::format(
        "collective all_reduce -b 64 -e 64 --algo sharp --payload --set sharp.header={}B --pcap {}",
        header, path));
    return frames_of(path).at(0).octets;
  };
  const Octets bare = contribution(0);
  const Octets odd = contribution(18);
  expect_well_formed(path);
  Octets expected(20);
  expected.insert(expected.end(), bare.begin() + 40, bare.end() - 6);
  EXPECT_EQ(Octets(odd.begin() + 40, odd.end() - 6), expected);
}

TEST_F(Capture, IsKeptWhenTheRunFails) {
  EXPECT_EQ(
      run_inflight("perftest write_lat --set fabric.faults=node7:down@0ns --pcap " + path).code, 3);
  EXPECT_EQ(decode(path, "infiniband.bth", ".bth.opcode"), std::vector<std::string>(8, "11"));
}

TEST_F(Capture, BadInputLeavesAnEarlierFileAlone) {
  folder.write("link.pcap", "earlier");
  EXPECT_EQ(run_inflight("perftest send_bw -c UD -s 1M --pcap " + path).code, 2);
  const Finished finished = run_inflight("perftest write_bw --pcap-at node9 --pcap " + path);
  EXPECT_EQ(finished.code, 2);
  EXPECT_THAT(finished.err, Mentions("--pcap-at", "node9"));
  EXPECT_EQ(run_inflight("perftest write_bw --pcap-at node1").code, 2);
  EXPECT_EQ(read_file(path), "earlier");
  EXPECT_THAT(files(), ElementsAre("link.pcap"));
}

TEST_F(Capture, AFileThatCannotBeWrittenIsRefusedBeforeTheRun) {
  for (const std::string& wrong : {path + "/link.pcap", folder.path().string(), std::string()}) {
    const Finished finished = run_inflight("perftest write_lat", {"--pcap", wrong});
    EXPECT_EQ(finished.code, 2);
    EXPECT_THAT(finished.err, Mentions(wrong + ": cannot be written"));
    EXPECT_THAT(finished.out, IsEmpty());
  }
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Capture, AFullDiskIsAnErrorButDoesNotCostTheResult) {
  folder.write("link.pcap", "earlier");
  // The program inherits both.
  const rlimit largest_file{64 * kKiB, 64 * kKiB};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &largest_file), 0);
  std::signal(SIGXFSZ, SIG_IGN);
  const Finished finished = run_inflight("perftest write_lat --pcap " + path);
  EXPECT_EQ(finished.code, 2);
  EXPECT_THAT(finished.err, Mentions("File too large"));
  EXPECT_EQ(read_file(path), "earlier");
  EXPECT_THAT(files(), ElementsAre("link.pcap"));
  EXPECT_THAT(finished.out, Mentions("t_typical"));
}

TEST_F(Capture, WarnsOfCreditCountersThatDoNotFit) {
  EXPECT_THAT(run_inflight("perftest write_lat -n 1 --set link.credit_bits=16 --pcap " + path).err,
              Mentions("low 12 bits of the 16-bit"));
}

}  // namespace
}  // namespace inflight::testing
