// What PCIe, the context cache and the host cost, and an HCA in a user's own platform.

#define SC_INCLUDE_DYNAMIC_PROCESSES

#include <fmt/core.h>
#include <tlm_utils/peq_with_cb_and_phase.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include "models/hca/blocking_adapter.h"
#include "models/hca/hca.h"
#include "models/kernel/calendar.h"
#include "tests/models/hca/rig.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using sc_core::SC_NS;
using sc_core::sc_time;

/// To the host, its memory, and back.
constexpr double kReadTripNs = 240 + 70 + 240;
/// What a byte takes on Gen5 x16, and on Gen4 x16.
constexpr double kGen5ByteNs = 8 / (512 * 128 / 130.0 * (1 - 0.097));
constexpr double kGen4ByteNs = 2 * kGen5ByteNs;

double latency_ns(const std::string& arguments) {
  return simulate("perftest write_lat -n 5 --set fabric.topology=back_to_back " +
                  arguments)["/rows/0/time_ns"];
}
double gbits(const std::string& arguments) {
  return simulate("perftest " + arguments)["/rows/0/bandwidth_Gbps"];
}
double million_messages(const std::string& arguments) {
  return simulate("perftest write_bw -s 2 " + arguments)["/rows/0/message_rate_Mpps"];
}

TEST(HostPath, BlueFlameAndInlineDataEachSaveOneRead) {
  const double both = latency_ns("-s 4");
  // A read's request and completion headers, and its data. A doorbell is 8 bytes, not a WQE's 64.
  EXPECT_NEAR(latency_ns("-s 4" + set("hca.inline_limit=0")) - both,
              kReadTripNs + (44 + 4) * kGen5ByteNs, 0.01);
  EXPECT_NEAR(latency_ns("-s 4" + set("hca.blueflame=false")) - both,
              kReadTripNs + (44 + 8) * kGen5ByteNs, 0.01);
  EXPECT_NEAR(latency_ns("-s 4 --use_cuda") - both,
              kReadTripNs + (300 - 70) + (44 + 4) * kGen5ByteNs, 0.01);
}

TEST(HostPath, DataIsInlineUpToPerftestsLimitForItsKindOfRequest) {
  for (const auto& [test, limit] : {std::pair("write_lat", 220), std::pair("send_lat", 236),
                                    std::pair("send_lat -c UD", 188)}) {
    const auto time = [test = test](int bytes) {
      return simulate(fmt::format("perftest {} -n 5 -s {}", test, bytes))["/rows/0/time_ns"];
    };
    EXPECT_NEAR(time(limit) - time(2), 0, 30) << test;
    EXPECT_NEAR(time(limit + 1) - time(limit), kReadTripNs, 30) << test;
  }
}

TEST(HostPath, AReadWaitsForGpuMemoryOnlyWhereTheServerHasIt) {
  const auto time = [](const std::string& flags) {
    return simulate("perftest read_lat -n 5 " + flags)["/rows/0/time_ns"];
  };
  EXPECT_EQ(time("--use_cuda --cuda_side client"), time(""));
  EXPECT_NEAR(time("--use_cuda --cuda_side server") - time(""), 300 - 70, 0.01);
}

TEST(HostPath, ABidirectionalTestFillsBothDirections) {
  for (const std::string test : {"write_bw", "send_bw -q 2", "read_bw"}) {
    const Result result = simulate("perftest " + test + " -b -s 1M -n 32 --payload");
    EXPECT_NEAR(result["/rows/0/bandwidth_Gbps"], 2 * 400 * 4096 / 4122.0, 8) << test;
    EXPECT_EQ(result["/payload/checked"], 2 << 20) << test;
    EXPECT_EQ(result["/payload/wrong"], 0) << test;
  }
}

TEST(HostPath, EachOutstandingReadCarriesOnePacketARoundTrip) {
  const double trip_ns = kReadTripNs + (24 + 4096 + 16 * 20) * kGen5ByteNs;
  for (const int reads : {1, 4}) {
    const double expected = reads * 4096 * 8 / trip_ns;
    EXPECT_NEAR(gbits("write_bw -s 4M -n 8 --set pcie.outstanding_reads=" + std::to_string(reads)),
                expected, expected / 200);
  }
}

TEST(HostPath, AGen4SlotCapsA400GPort) {
  const double tlp_limit = 8 * 256 / ((256 + 24) * kGen4ByteNs);
  EXPECT_NEAR(tlp_limit, 210, 3);
  for (const std::string test : {"write_bw", "read_bw", "send_bw"}) {
    EXPECT_NEAR(gbits(test + " -n 1000 --set pcie.generation=4"), tlp_limit, 1) << test;
    EXPECT_NEAR(gbits(test + " -n 1000"), 400.0 * 4096 / 4122, 3) << test;
  }
}

TEST(HostPath, TheMessageRateFallsOnceQueuePairsOutgrowTheCache) {
  const std::string small_cache = "-n 50 -t 4 --set hca.cached_contexts=64 -q ";
  const double cpu_limit = 1000.0 / 200;
  EXPECT_NEAR(million_messages(small_cache + "64"), cpu_limit, 0.05);
  EXPECT_LT(million_messages(small_cache + "128"), 0.7 * cpu_limit);
  // When every packet misses, each waits for a read, behind the write of the context it replaces.
  EXPECT_NEAR(million_messages("-n 5 -t 1 --set hca.cached_contexts=8 -q 1024"),
              1000 / (kReadTripNs + (384 + 48 + 24 + 384 + 40) * kGen5ByteNs), 0.05);
  EXPECT_NEAR(million_messages("-q 4096"), cpu_limit, 0.05);
  EXPECT_LT(million_messages("-q 8192"), cpu_limit / 2);
}

TEST(HostPath, TheMessageRateIsALimit) {
  EXPECT_NEAR(million_messages("-l 32 -n 20000 --set hca.message_rate=20M/s"), 20, 0.2);
}

TEST(HostPath, PayloadChangesNoTime) {
  for (const std::string test :
       {"read_bw -s 9000 --set link.bit_error_rate=1e-6", "atomic_bw", "send_bw -s 100 -q 9"}) {
    const std::string command =
        "perftest " + test + " -n 200" + set("pcie.outstanding_reads=3 hca.cached_contexts=4");
    EXPECT_EQ(simulate(command + " --payload")["/time_ns"], simulate(command)["/time_ns"]) << test;
  }
}

TEST(HostPath, ASlowReceiverHoldsItsSendersBackAndLosesNothing) {
  const Result result = simulate("traffic incast --counters" +
                                 set("fabric.nodes=3 pcie.generation=4 hca.rx_buffer=32KiB"));
  EXPECT_NEAR(result["/flows/0/goodput_Gbps"] + result["/flows/1/goodput_Gbps"], 208, 3);
  EXPECT_GT(result.counter("node0.port1", "PortXmitWait"), 0);
  EXPECT_EQ(result["/totals/dropped_packets"], 0);
}

/// A user's memory, which takes `busy` for each 4 KiB in one of three ways.
class UserMemory final : public sc_core::sc_module {
 public:
  enum class Style { Phased, Annotated, Waiting };

  tlm_utils::simple_target_socket<UserMemory> socket{"socket"};
  Data bytes = Data(5 * kMiB);

  UserMemory(const sc_core::sc_module_name& name, Style style, double busy_ns)
      : sc_module(name), style_(style), busy_(busy_ns, SC_NS) {
    if (style == Style::Waiting) {
      socket.register_b_transport(this, &UserMemory::b_transport);
    } else {
      socket.register_nb_transport_fw(this, &UserMemory::nb_transport_fw);
    }
    socket.register_transport_dbg(this, &UserMemory::access);
  }

 private:
  using Transaction = tlm::tlm_generic_payload;

  sc_time time_for(const Transaction& transaction) const {
    return busy_ * (transaction.get_data_length() / 4096.0);
  }

  unsigned access(Transaction& transaction) {
    std::byte* const place = &bytes.at(transaction.get_address());
    if (transaction.is_read())
      std::memcpy(transaction.get_data_ptr(), place, transaction.get_data_length());
    if (transaction.is_write())
      std::memcpy(place, transaction.get_data_ptr(), transaction.get_data_length());
    transaction.set_response_status(tlm::TLM_OK_RESPONSE);
    return transaction.get_data_length();
  }

  void b_transport(Transaction& transaction, sc_time& delay) {
    wait(std::exchange(delay, sc_core::SC_ZERO_TIME) + time_for(transaction));
    access(transaction);
  }

  tlm::tlm_sync_enum nb_transport_fw(Transaction& transaction, tlm::tlm_phase& phase,
                                     sc_time& delay) {
    EXPECT_EQ(phase, tlm::BEGIN_REQ);
    EXPECT_FALSE(is_taking_) << "a request came before the last one's END_REQ";
    delay += time_for(transaction);
    if (style_ == Style::Annotated) {
      access(transaction);
      return tlm::TLM_COMPLETED;
    }
    is_taking_ = true;
    phases_.notify(transaction, tlm::END_REQ, delay);
    phases_.notify(transaction, tlm::BEGIN_RESP, delay + sc_time(100, SC_NS));
    return tlm::TLM_ACCEPTED;
  }

  void on_phase(Transaction& transaction, const tlm::tlm_phase& due) {
    if (due == tlm::END_REQ) is_taking_ = false;
    if (due == tlm::BEGIN_RESP) access(transaction);
    tlm::tlm_phase phase = due;
    sc_time delay;
    socket->nb_transport_bw(transaction, phase, delay);
  }

  Style style_;
  sc_time busy_;
  bool is_taking_ = false;
  tlm_utils::peq_with_cb_and_phase<UserMemory> phases_{this, &UserMemory::on_phase};
};

/// A user's board: an HCA, a memory and a CPU that rings doorbells.
struct Board final : sc_core::sc_module {
  Board(const sc_core::sc_module_name& name, Runtime& runtime, Lid lid, UserMemory::Style style,
        double busy_ns)
      : sc_module(name), hca("hca", {}, {}, lid, runtime), memory("memory", style, busy_ns) {
    if (style == UserMemory::Style::Waiting) {
      adapter.emplace("adapter", hca.dma, memory.socket);
    } else {
      hca.dma.bind(memory.socket);
    }
    cpu.bind(hca.doorbell);
  }

  bool ring(std::uint32_t queue_pair) {
    tlm::tlm_generic_payload transaction;
    transaction.set_write();
    transaction.set_data_ptr(reinterpret_cast<unsigned char*>(&queue_pair));
    transaction.set_data_length(sizeof queue_pair);
    sc_time delay;
    cpu->b_transport(transaction, delay);
    return transaction.is_response_ok();
  }

  Hca hca;
  UserMemory memory;
  std::optional<BlockingAdapter> adapter;
  tlm_utils::simple_initiator_socket<Board> cpu{"cpu"};
  CompletionQueue completions{16};
};

struct Platform {
  const char* name;
  UserMemory::Style style;
  double receiver_busy_ns;
  double packet_ns;  ///< The link's time for a packet, or the receiving memory's if that is longer.
};

std::ostream& operator<<(std::ostream& out, const Platform& platform) {
  return out << platform.name;
}

class UserPlatform : public ::testing::TestWithParam<Platform> {};

TEST_P(UserPlatform, MovesDataAtThePaceOfItsSlowestPart) {
  constexpr Bytes kBase = kMiB;
  constexpr Bytes kLength = 4 * kMiB - 8;
  Calendar calendar("calendar");
  Runtime runtime(calendar);
  runtime.payload = true;
  Board client("client", runtime, 1, GetParam().style, 10);
  Board server("server", runtime, 2, GetParam().style, GetParam().receiver_busy_ns);
  client.hca.port().connect(server.hca.port());
  RandomStream random(1, "data");
  for (std::byte& each : client.memory.bytes) each = static_cast<std::byte>(random.next());
  const Data sent(client.memory.bytes.begin() + kBase, client.memory.bytes.end());

  const std::uint32_t local = client.hca.register_memory({kBase, 4 * kMiB});
  const std::uint32_t remote = server.hca.register_memory({kBase, 4 * kMiB});
  const QueuePairs ends =
      connect_nodes(client.hca, client.completions, server.hca, server.completions);
  server.hca.post_receive(ends.second, {0, {remote, kLength}, 8});
  const sc_time rung(50, sc_core::SC_US);
  sc_time took;
  const auto packets_sent = [&] {
    Statistics node;
    client.hca.report(node);
    return node.child("port1")[metric::kPacketsSent];
  };
  sc_core::sc_spawn([&] {
    const std::array requests{work(Verb::Write, {local, 0}, {remote, 0}, kLength),
                              work(Verb::Send, {local, kLength}, {}, 8),
                              work(Verb::Read, {local, 0}, {remote, kLength}, 8)};
    client.hca.post_list(ends.first, requests.data(), requests.size(), Poster::Outside);
    sc_core::wait(rung);
    EXPECT_EQ(packets_sent(), 0);
    EXPECT_FALSE(client.ring(99));
    EXPECT_TRUE(client.ring(ends.first));
    while (!client.completions.poll()) sc_core::wait(100, SC_NS);
    took = sc_core::sc_time_stamp() - rung;
    EXPECT_GT(packets_sent(), 0);
    while (!server.completions.poll()) sc_core::wait(100, SC_NS);
    EXPECT_TRUE(std::equal(sent.begin(), sent.end(), server.memory.bytes.begin() + kBase));
  });
  sc_core::sc_start(1, sc_core::SC_MS);

  EXPECT_NEAR(took / sc_time(1, SC_NS), 1024 * GetParam().packet_ns, 4000);
  EXPECT_TRUE(std::equal(sent.end() - 8, sent.end(), client.memory.bytes.begin() + kBase));
  EXPECT_EQ(runtime.packets.in_use(), 0);
  EXPECT_TRUE(calendar.idle());
}

INSTANTIATE_TEST_SUITE_P(
    Hca, UserPlatform,
    ::testing::Values(Platform{"Phased", UserMemory::Style::Phased, 10, 82.44},
                      Platform{"SlowPhased", UserMemory::Style::Phased, 300, 300},
                      Platform{"SlowAnnotated", UserMemory::Style::Annotated, 300, 300},
                      Platform{"Waiting", UserMemory::Style::Waiting, 10, 82.44},
                      Platform{"SlowWaiting", UserMemory::Style::Waiting, 300, 300}),
    ::testing::PrintToStringParamName());

}  // namespace
}  // namespace inflight::testing
