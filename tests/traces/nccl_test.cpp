#include <array>
#include <random>
#include <regex>

#include "models/base/errors.h"
#include "tests/support/checks.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/manifest_rows.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using ::testing::ElementsAre;

/// The lines of one process, with two to a host. All have the same pid and addresses on each host.
struct LogOf {
  int gpu = 0;

  std::string line(const std::string& text) const {
    return fmt::format("node{}:{}:7 [0] NCCL INFO {}\n", gpu / 2, 100 + gpu % 2, text);
  }
  std::string init(int address, int rank, int size,
                   const std::string& identity = "commId 0xabc") const {
    const std::string text = fmt::format(
        "ncclCommInitRank comm 0x{} rank {} nranks {} cudaDev 0 nvmlDev 0 busId {}b000 {}", address,
        rank, size, gpu % 2 + 1, identity);
    return line(text + " - Init START") + line(text + " - Init COMPLETE");
  }
  std::string destroy(int address) const {
    return line(fmt::format("comm 0x{} rank 0 - Destroy COMPLETE", address));
  }
  std::string call(const std::string& name, std::int64_t count, int size = 2, int root = 0,
                   int address = 1, int op_count = 0) const {
    return line(
        fmt::format("{}: opCount {:x} sendbuff (nil) recvbuff 0x9 count {} datatype 9 op 2 root {} "
                    "comm 0x{} [nranks={}] stream 0x5",
                    name, op_count, count, root, address, size));
  }
};

Trace load_logs(const std::vector<std::string>& files, const TraceOptions& options = {}) {
  const ScratchFolder folder;
  for (std::size_t index = 0; index < files.size(); ++index)
    folder.write(fmt::format("{}.log", index), files[index]);
  Trace trace = load_trace(folder.path().string(), options);
  check_workload(trace.workload);
  return trace;
}

template <class Lines>
std::vector<std::string> logs(int gpus, const Lines& lines) {
  std::vector<std::string> files(gpus);
  for (int gpu = 0; gpu < gpus; ++gpu) files[gpu] = lines(LogOf{gpu}, gpu);
  return files;
}

std::string refusal(const std::vector<std::string>& files) {
  return message_of<InputError>([&] { load_logs(files); });
}

/// "all_reduce 64 0,1", for each collective, sorted.
std::vector<std::string> collectives_of(const Trace& trace) {
  std::vector<std::string> found;
  for (const Collective& collective : trace.workload.collectives) {
    std::string text = fmt::format("{} {} ", name_of(collective.kind), collective.bytes);
    for (const int rank : trace.workload.groups[collective.group].ranks)
      text += std::to_string(rank) + ",";
    found.push_back(text.substr(0, text.size() - 1));
  }
  std::sort(found.begin(), found.end());
  return found;
}

TEST(KnownTrap, NcclLogUsesLineOrderAndInitLines) {
  const std::vector<std::string> files = logs(4, [](LogOf log, int gpu) {
    return log.init(1, 3 - gpu, 4) + log.call("AllReduce", 8, 4) +
           log.line("AllReduce: 16 Bytes -> Algo RING proto LL") + log.call("AllReduce", 4, 4);
  });
  for (const Trace& trace : {load_logs(files), load_logs({join(files, "")})}) {
    ASSERT_EQ(trace.workload.collectives.size(), 2U);
    EXPECT_EQ(trace.workload.collectives[0].bytes, 16);
    EXPECT_EQ(trace.workload.collectives[0].op, ReduceOp::Max);
    EXPECT_EQ(trace.workload.collectives[1].type, DataType::Bf16);
    EXPECT_THAT(trace.summary.hosts, ElementsAre(0, 0, 1, 1));
    EXPECT_FALSE(trace.summary.has_times);
    EXPECT_EQ(evaluate(trace.workload, each_takes(5)), 10);
  }
  EXPECT_THAT(load_logs(files).summary.ranks[0].file, ::testing::EndsWith("3.log"));
}

TEST(KnownTrap, NcclLogPeersAreTranslatedThroughTheirGroup) {
  const Trace trace = load_logs(logs(4, [](LogOf log, int gpu) {
    std::string start = log.init(1, gpu, 4);
    if (gpu % 2 == 0) return start;
    return start + log.init(2, gpu / 2, 2, "commId 0xdef") +
           log.call(gpu == 1 ? "Send" : "Recv", 8, 2, 1 - gpu / 2, 2);
  }));
  ASSERT_EQ(trace.workload.messages.size(), 1U);
  EXPECT_EQ(trace.workload.messages[0].from, 1);
  EXPECT_EQ(trace.workload.messages[0].to, 3);
  EXPECT_EQ(trace.workload.groups.at(trace.workload.messages[0].group.value_or(-1)).ranks,
            (std::vector{1, 3}));
}

TEST(NcclLog, CountsBecomeARanksInput) {
  const Trace trace = load_logs(logs(2, [](LogOf log, int gpu) {
    return log.init(1, gpu, 2) + log.call("AllGather", 10) + log.call("ReduceScatter", 1LL << 31) +
           log.call("AlltoAll", 10) + log.call("Broadcast", 10, 2, 1) +
           log.call("Gather", 10, 2, 1) + log.call("Scatter", 10, 2, 1) + log.call("PutSignal", 10);
  }));
  using Parts = std::vector<std::vector<Bytes>>;
  const std::vector<Collective>& calls = trace.workload.collectives;
  ASSERT_EQ(calls.size(), 6U);
  EXPECT_EQ(calls[0].bytes, 20);
  EXPECT_EQ(calls[1].bytes, 8 * kGiB);
  EXPECT_EQ(calls[2].bytes, 40);
  EXPECT_EQ(calls[3].root, 1);
  EXPECT_EQ(calls[4].parts, (Parts{{0, 20}, {0, 20}}));
  EXPECT_EQ(calls[5].parts, (Parts{{0, 0}, {20, 20}}));
  EXPECT_EQ(assumed(trace.summary, "PutSignal"), 2);
}

TEST(NcclLog, RcclsOwnAlgorithmsAreTheCallsThatTheyCarryOut) {
  const Trace trace = load_trace(source_path("tests/data/rccl_msccl"));
  EXPECT_THAT(collectives_of(trace),
              ElementsAre("all_gather 1048576 0,1,2,3", "all_reduce 1048576 0,1,2,3",
                          "all_reduce 32 0,1,2,3", "alltoall 4194304 0,1,2,3"));
  const auto job = [](const std::string& name, int count) {
    return logs(2, [&](LogOf log, int gpu) {
      // MSCCL does not advance opCount, so these are not coalesced.
      return log.init(1, gpu, 2) + log.call("AllReduce", 8) + log.call(name, count, 2, 0, 1, 1) +
             log.call(name, count, 2, 0, 1, 1);
    });
  };
  EXPECT_EQ(load_logs(job("mscclpp_ncclAllReduce", 8)).workload.collectives.size(), 3U);
  EXPECT_THAT(collectives_of(load_logs(job("AllToAllGda", 100))),
              ElementsAre("all_reduce 16 0,1", "alltoall 400 0,1", "alltoall 400 0,1"));
  EXPECT_EQ(collectives_of(load_logs(job("AllReduceWithBias", 100))),
            collectives_of(load_logs(job("AllReduce", 100))));
  EXPECT_THAT(refusal(job("mscclFuncAllToAllv", 0)), Mentions("mscclFuncAllToAllv", "sizes"));
  EXPECT_THAT(refusal(job("PutSignal", 8)), Mentions("PutSignal", "not modelled"));
}

/// Every process is pid 1 on device 0 of the host "pod", with the same addresses.
std::string in_containers(std::string log) {
  for (const auto& [before, after] :
       {std::pair{"node\\d+:\\d+:", "pod:1:"}, {"busId \\w+", "busId 6"}})
    log = std::regex_replace(log, std::regex(before), after);
  return log;
}

TEST(NcclLog, ContainersWithSubgroupsAreToldApartAndPlacedByTheirLocalRanks) {
  for (const bool is_cyclic : {false, true}) {
    const std::vector<std::string> files = logs(4, [&](LogOf log, int gpu) {
      return in_containers(
          log.line("cudaDriverVersion 13000") +
          log.init(2, gpu % 2, 2, fmt::format("commId 0xd{}", gpu / 2)) +
          log.line(
              fmt::format("comm 0x1 rank {} nRanks 4 nNodes 2 localRanks 2 localRank {} MNNVL 0",
                          gpu, is_cyclic ? gpu / 2 : gpu % 2)) +
          log.init(1, gpu, 4) +
          log.init(3, gpu / 2, 2, fmt::format("parent 0x1 splitCount 1 color {} key 0", gpu % 2)) +
          log.call("AllGather", 8, 2, 0, 2) + log.call("AllReduce", 8, 2, 0, 3));
    });
    for (const Trace& trace : {load_logs(files), load_logs({join(files, "")})}) {
      EXPECT_THAT(collectives_of(trace), ElementsAre("all_gather 16 0,1", "all_gather 16 2,3",
                                                     "all_reduce 16 0,2", "all_reduce 16 1,3"));
      EXPECT_THAT(trace.summary.hosts, ElementsAre(0, is_cyclic ? 1 : 0, is_cyclic ? 0 : 1, 1));
    }
  }
}

TEST(NcclLog, JoinedLogsOfContainersKeepTheirSubgroups) {
  // Ranks 0 and 2 look alike, and each is the first of a pair.
  const std::vector<std::string> files = logs(4, [](LogOf, int rank) {
    const LogOf log{rank % 2};
    return log.init(1, rank, 4) + log.init(2, rank % 2, 2, fmt::format("commId 0x{}", rank / 2)) +
           log.call("AllReduce", 8, 4) + log.call("AllReduce", 100 * (1 + rank / 2), 2, 0, 2);
  });
  for (const std::string& text : {join(files, ""), join({files.rbegin(), files.rend()}, "")}) {
    EXPECT_THAT(collectives_of(load_logs({text})),
                ElementsAre("all_reduce 16 0,1,2,3", "all_reduce 200 0,1", "all_reduce 400 2,3"));
  }
}

TEST(NcclLog, IsFoundAfterMuchOtherOutput) {
  const std::vector<std::string> files = logs(2, [](LogOf log, int gpu) {
    return join(std::vector<std::string>(gpu == 0 ? 9000 : 0, "loading a shard\n"), "") +
           log.init(1, gpu, 2) + log.call("AllReduce", 8);
  });
  const ScratchFolder folder;
  for (const Trace& trace : {load_logs(files), load_trace(folder.write("out", join(files, "")))})
    EXPECT_THAT(collectives_of(trace), ElementsAre("all_reduce 16 0,1"));
}

TEST(NcclLog, RanksWithOneHostNameAndBusIdAreOnDifferentHosts) {
  const Trace trace = load_logs(logs(4, [](LogOf, int gpu) {
    const LogOf log{gpu % 2};
    return log.init(1, gpu, 4) + log.call("AllReduce", 8, 4);
  }));
  EXPECT_THAT(trace.summary.hosts, ElementsAre(0, 0, 1, 1));
}

TEST(NcclLog, AMirroredLogIsPlacedByItsLocalRanks) {
  const LogOf log;
  TraceOptions options;
  options.mirror = 16;
  const Trace trace =
      load_logs({log.line("comm 0x1 rank 0 nRanks 16 nNodes 2 localRanks 8 localRank 0 MNNVL 0") +
                 log.init(1, 0, 16) + log.call("AllReduce", 8, 16)},
                options);
  EXPECT_EQ(trace.summary.ranks_per_host, 8);
}

TEST(NcclLog, ARestartAndALogsSecondFileContinueTheSameRanks) {
  for (const bool shares_device : {false, true}) {
    std::vector<std::string> files;
    for (const char* identity : {"commId 0xa", "commId 0xb"}) {
      for (const int gpu : {0, 1}) {
        const LogOf log{shares_device ? 0 : gpu};
        files.push_back(log.init(1, gpu, 2, identity) + log.call("AllReduce", 8));
        files.push_back(log.call("AllGather", 8));
      }
    }
    const Trace trace = load_logs(files);
    EXPECT_EQ(trace.summary.world_size, 2);
    EXPECT_EQ(trace.workload.collectives.size(), 4U);
  }
}

TEST(NcclLog, CallsThatAreNotModelledCountInEveryRunOfARestartedJob) {
  const auto job = [](int first_count, int second_count) {
    std::vector<std::string> files;
    for (const auto& [identity, count] :
         {std::pair{"commId 0xa", first_count}, {"commId 0xb", second_count}}) {
      for (const int gpu : {0, 1}) {
        const LogOf log{gpu};
        files.push_back(log.init(1, gpu, 2, identity) + log.call("AllReduce", 1000) +
                        log.call("PutSignal", count));
      }
    }
    return files;
  };
  // Up to a twentieth of the 2000 elements that are replayed may be left out.
  EXPECT_EQ(load_logs(job(50, 50)).workload.collectives.size(), 2U);
  EXPECT_THAT(refusal(job(1, 1000)), Mentions("PutSignal", "not modelled"));
  EXPECT_THAT(refusal(job(60, 60)), Mentions("PutSignal", "not modelled"));
}

TEST(NcclLog, LaunchesThatStayOnAHostNeedNotAdvanceOpCount) {
  // A chain 0, 1, 2, 3 over two hosts. From NCCL 2.27, rank 1's receive does not count.
  const Trace trace = load_logs(logs(4, [](LogOf log, int gpu) {
    std::string text = log.init(1, gpu, 4);
    for (int round = 0; round < 2; ++round) {
      if (gpu > 0) text += log.call("Recv", 8, 4, gpu - 1, 1, gpu < 3 ? round : 0);
      if (gpu < 3) text += log.call("Send", 8, 4, gpu + 1, 1, gpu == 2 ? round + 1 : gpu * round);
    }
    return text;
  }));
  EXPECT_THAT(trace.workload.programs[0].at(2).after, ElementsAre(1));
  EXPECT_THAT(trace.workload.programs[1].at(2).after, ElementsAre(1));
  EXPECT_THAT(trace.workload.programs[2].at(2).after, ElementsAre(1));
}

/// Each rank makes its messages in any order, as it can if they are all asynchronous.
TEST(NcclLog, NoOrderOfMessagesDeadlocks) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<std::vector<std::tuple<const char*, int, int>>> calls(4);
    for (int message = 0; message < 20; ++message) {
      const int from = static_cast<int>(random() % 4);
      const int to = (from + 1 + static_cast<int>(random() % 3)) % 4;
      const int address = 1 + static_cast<int>(random() % 2);
      calls[from].emplace_back("Send", to, address);
      calls[to].emplace_back("Recv", from, address);
    }
    const Trace trace = load_logs(logs(4, [&](LogOf log, int gpu) {
      std::shuffle(calls[gpu].begin(), calls[gpu].end(), random);
      std::string text = log.init(1, gpu, 4) + log.init(2, gpu, 4, "commId 0xdef");
      std::array<int, 3> launches{};
      for (const auto& [name, peer, address] : calls[gpu])
        text += log.call(name, 8, 4, peer, address, launches[address] += trial % 2);
      return text + log.call("AllReduce", 8, 4, 0, 1, launches[1] + 1);
    }));
    // A gather or scatter stands for three.
    EXPECT_EQ(trace.workload.messages.size() + 3 * (trace.workload.collectives.size() - 1), 20U);
  }
}

TEST(NcclLog, SendsAndReceivesInARunDoNotBlockEachOther) {
  const Trace trace = load_logs(logs(2, [](LogOf log, int gpu) {
    return log.init(1, gpu, 2) + log.call("Send", 8, 2, 1 - gpu) + log.call("Recv", 8, 2, 1 - gpu) +
           log.call("AllReduce", 8);
  }));
  EXPECT_EQ(trace.workload.messages.size(), 2U);
  EXPECT_THAT(trace.workload.programs[0].back().after, ElementsAre(1, 2));
}

TEST(NcclLog, SplitsOfEveryVersionAreJoined) {
  for (const char* form :
       {"parent 0x1 color {1} key 0 commId 0xf{1}", "parent 0x1 color {1} key 0",
        "parent 0x1 splitCount {0} color {1} key 0", "parent 0x1 childCount {0} color {1} key 0"}) {
    const Trace trace = load_logs(logs(4, [&](LogOf log, int gpu) {
      // The second split gets the address of the first.
      return log.init(1, gpu, 4) +
             log.init(2, gpu % 2, 2, fmt::format(fmt::runtime(form), 1, gpu / 2)) +
             log.call("AllGather", 8, 2, 0, 2) + log.destroy(2) +
             log.init(2, gpu / 2, 2, fmt::format(fmt::runtime(form), 2, gpu % 2)) +
             log.call("AllReduce", 8, 2, 0, 2);
    }));
    EXPECT_THAT(collectives_of(trace), ElementsAre("all_gather 16 0,1", "all_gather 16 2,3",
                                                   "all_reduce 16 0,2", "all_reduce 16 1,3"))
        << form;
  }
}

TEST(NcclLog, OldVersionsAreJoinedOnlyWhereThatIsUnambiguous) {
  const auto job = [](LogOf log, int gpu) {
    return log.line(fmt::format(
               "comm 0x1 rank {0} nranks 2 cudaDev {0} nvmlDev {0} - Init COMPLETE", gpu % 2)) +
           log.call("AllReduce", 8);
  };
  EXPECT_EQ(assumed(load_logs(logs(2, job)).summary, "by order and size"), 1);
  EXPECT_THAT(refusal(logs(4, job)), Mentions("two GPUs are rank", "2.16.2"));
}

TEST(NcclLog, PrefixesGluedOutputAndRcclAreRead) {
  const std::string rccl =
      "AllReduce: opCount 1f sendbuff 0x1 recvbuff 0x2 acc (nil) count 8 datatype 7 op 0 root 0 "
      "comm 0x1 [nranks=2] stream 0x5 task 0 globalrank 1";
  const Trace trace = load_logs(logs(2, [&](LogOf log, int gpu) {
    const std::string call = log.line(rccl);
    return "a banner\r\n[1,3]<stdout>:\x1b[0m" + log.init(1, gpu, 2) + "3: \x1b[32m" + call +
           "[2025-01-02 10:11:12] " + call + "  float  sum  -1" + call + "done" + call +
           call.substr(0, call.size() - 1) + call +
           fmt::format("node0:{}:7 [1] 12.5 NCCL INFO [2] {}\r\n", 100 + gpu, rccl);
  }));
  EXPECT_EQ(trace.summary.world_size, 2);
  EXPECT_EQ(collectives_of(trace), std::vector<std::string>(7, "all_reduce 32 0,1"));
}

TEST(NcclLog, WhatIsMissingIsNamed) {
  const LogOf log;
  EXPECT_THAT(refusal({log.init(1, 0, 2)}), Mentions("no calls", "INIT,COLL"));
  EXPECT_THAT(refusal({log.call("AllReduce", 8)}), Mentions("Init COMPLETE", "INIT,COLL"));
  const std::string alone = log.init(1, 0, 2) + log.call("AllReduce", 8);
  EXPECT_THAT(refusal({alone}), Mentions("rank 1 of 2 is missing"));
  EXPECT_THAT(refusal({alone + log.line("AllReduce: opCount 0 sendbuff 0x1") + alone}),
              Mentions("line 4", "count"));
  EXPECT_THAT(refusal({alone + log.call("ReduceScatter", 1LL << 39)}), Mentions("line 4", "1 TiB"));
  TraceOptions options;
  options.mirror = 3;
  EXPECT_THAT(collectives_of(load_logs({alone}, options)), ElementsAre("all_reduce 16 0,1,2"));
}

TEST(NcclLog, ARaggedEndIsTrimmedOnlyIfTheJobWasKilled) {
  const auto job = [](bool ends) {
    return logs(2, [=](LogOf log, int gpu) {
      return log.init(1, gpu, 2) + log.call("AllReduce", 8) +
             (gpu == 0 ? log.call("AllReduce", 8) : "") + (ends ? log.destroy(1) : "");
    });
  };
  EXPECT_EQ(assumed(load_logs(job(false)).summary, "capture ended"), 1);
  EXPECT_THAT(message_of<StallError>([&] { load_logs(job(true)); }), Mentions("rank 0 waits"));
}

std::string inspected(int gpu, const std::string& sort, const std::string& name, int number,
                      int start) {
  return fmt::format(
      R"({{"header":{{"id":"0xabc","rank":{0},"n_ranks":2,"nnodes":1}},"metadata":{{"inspector_output_format_version":"v4.0",)"
      R"("dump_timestamp_us":9,"hostname":"node","pid":1{0}}},"{1}_perf":{{"{1}":"{2}","{1}_sn":{3},"p2p_peer":{5},)"
      R"("{1}_msg_size_bytes":8192,"{1}_exec_time_us":2{0},"event_trace_ts":{{"{1}_start_ts":{4}}}}}}})"
      "\n",
      gpu, sort, name, number, start, 1 - gpu);
}

std::vector<std::string> inspector_logs() {
  return logs(2, [](LogOf, int gpu) {
    return inspected(gpu, "coll", "AllReduce", 0, 50) +
           inspected(gpu, "coll", "ReduceScatter", 0, 10) +
           (gpu == 0 ? inspected(gpu, "coll", "AllReduce", 1, 60) : "") +
           inspected(gpu, "coll", "AllReduce", 4, 70) + "{\"dump_stats\":{}}\n" +
           inspected(gpu, "p2p", gpu == 0 ? "Recv" : "Send", 1, 20);
  });
}

TEST(NcclInspector, RecordsAreMatchedByFunctionAndNumberAndGapsAreCounted) {
  TraceOptions options;
  options.type = DataType::Bf16;
  const Trace trace = load_logs(inspector_logs(), options);
  EXPECT_EQ(trace.summary.format, "nccl_inspector");
  EXPECT_FALSE(trace.summary.has_times);
  EXPECT_THAT(collectives_of(trace), ElementsAre("all_reduce 8192 0,1", "all_reduce 8192 0,1",
                                                 "reduce_scatter 16384 0,1"));
  const Collective& first = trace.workload.collectives[0];
  EXPECT_EQ(first.kind, CollectiveKind::ReduceScatter);
  EXPECT_EQ(first.type, DataType::Bf16);
  EXPECT_EQ(first.captured, 20 * kMicrosecond);
  EXPECT_EQ(trace.workload.programs[1].at(2).kind, Operation::Kind::Send);
  EXPECT_EQ(assumed(trace.summary, "gap in coll_sn"), 2 + 3);
  EXPECT_EQ(assumed(trace.summary, "did not log"), 1);
}

TEST(NcclInspector, ContainersThatShareAHostNameAndAPidAreToldApart) {
  const Trace trace = load_logs(logs(2, [](LogOf, int gpu) {
    return std::regex_replace(inspected(gpu, "coll", "AllReduce", 0, 50),
                              std::regex(R"("pid":\d+)"), R"("pid":1)");
  }));
  EXPECT_THAT(collectives_of(trace), ElementsAre("all_reduce 8192 0,1"));
  EXPECT_THAT(trace.summary.hosts, ElementsAre(0, 0));
}

TEST(NcclLog, DamagedLogsOfBothKindsAreReadOrRefused) {
  const std::vector<std::string> debug = logs(2, [](LogOf log, int gpu) {
    return log.init(1, gpu, 2) + log.call("Scatter", 8) +
           log.call(gpu == 0 ? "Send" : "Recv", 8, 2, 1 - gpu) + log.destroy(1);
  });
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 600; ++round) {
    std::vector<std::string> files = round % 2 == 0 ? debug : inspector_logs();
    std::string& file = files[random() % 2];
    if (round % 5 == 0) file.resize(1 + random() % file.size());
    file[random() % file.size()] = "0129- \n\"x"[random() % 9];
    try {
      load_logs(files);
    } catch (const Error& error) {
      EXPECT_NE(error.code(), ExitCode::Internal);
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(Captures, NcclLogsAgreeWithTheManifest) {
  SKIP_WITHOUT_CAPTURES();
  const auto rows = manifest_rows("nccl_log");
  EXPECT_FALSE(rows.empty());
  for (const std::vector<std::string>& row : rows) {
    const Trace trace = load_trace(capture_path(row[0]));
    check_workload(trace.workload);
    std::map<std::string, std::int64_t> counts;
    std::map<std::string, std::int64_t> bytes;
    for (const RankSummary& rank : trace.summary.ranks) {
      for (const auto& [name, total] : rank.collectives) {
        counts[name] += total.count;
        bytes[name] += total.bytes;
      }
    }
    EXPECT_EQ(std::to_string(trace.summary.world_size), row.at(7));
    EXPECT_EQ(counts, manifest_totals(row.at(8)));
    EXPECT_EQ(bytes, manifest_totals(row.at(9)));
  }
}

}  // namespace
}  // namespace inflight::testing
