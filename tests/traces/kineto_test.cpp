#include "models/base/errors.h"
#include "tests/support/checks.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using Parts = std::vector<std::vector<Bytes>>;

Trace load_steps(const std::string& text, Range steps) {
  const ScratchFolder folder;
  TraceOptions options{2, {}};
  options.steps = steps;
  return load_trace(folder.write("trace.json", text), options);
}

std::string one_call(const CallSpec& spec = {}, int rank = 0, int world = 2) {
  Recorder gpu(rank, world);
  gpu.compute(100);
  gpu.call(50, spec);
  gpu.wait();
  gpu.compute(100);
  return gpu.text();
}

std::string event(const std::string& category, const std::string& name, int thread, int start,
                  int duration, const std::string& arguments = "") {
  return fmt::format(R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 1, "tid": {}, "ts": {}, )"
                     R"("dur": {}, "args": {{{}}}}})",
                     category, name, thread, start, duration, arguments);
}

std::string file_of(const std::vector<std::string>& events, const std::string& groups = "[]") {
  return fmt::format(R"({{"distributedInfo": {{"rank": 0, "world_size": 2, "pg_config": {}}}, )"
                     R"("traceEvents": [{}]}})",
                     groups, join(events));
}

Time total(const Program& program, Operation::Kind kind) {
  Time sum = 0;
  for (const Operation& operation : program) sum += operation.kind == kind ? operation.duration : 0;
  return sum;
}

TEST(Steps, WorkBelongsToTheStepThatLaunchedIt) {
  // The host has launched all three steps before the GPU ends the first.
  Recorder gpu;
  for (const int number : {3, 4, 5}) {
    gpu.step(number);
    gpu.compute(1000 * number);
    gpu.call(500, {"allreduce", 100 * number});
    gpu.wait();
    gpu.compute(100);
  }
  gpu.step(std::nullopt);
  EXPECT_THAT(load_text(gpu.text()).summary.ranks[0].steps, ::testing::ElementsAre(3, 4, 5));

  const Trace fourth = load_steps(gpu.text(), {4, 4});
  check_workload(fourth.workload);
  EXPECT_THAT(fourth.summary.ranks[0].steps, ::testing::ElementsAre(4));
  ASSERT_EQ(fourth.workload.collectives.size(), 1U);
  EXPECT_EQ(fourth.workload.collectives[0].bytes, 4 * 400);
  // Each of the three kernels starts 2 us late, and nothing of step 3 is left.
  EXPECT_EQ(evaluate(fourth.workload, as_captured), (4000 + 500 + 100 + 6) * kMicrosecond);
  EXPECT_EQ(evaluate(fourth.workload, each_takes(0)), (4000 + 100 + 6) * kMicrosecond);
  EXPECT_EQ(evaluate(load_steps(gpu.text(), {4, 5}).workload, each_takes(0)),
            (9000 + 200 + 12) * kMicrosecond);

  EXPECT_THAT(message_of<InputError>([&] {
                load_steps(gpu.text(), {4, 7});
              }),
              Mentions("no step 6", "3-5"));
  EXPECT_THAT(message_of<InputError>([&] {
                load_steps(one_call(), {1, 1});
              }),
              Mentions("marks no steps"));
}

TEST(Hosts, ComeFromNamesOrElseFromTheGpuOfEachRank) {
  const auto summary = [](int gpus, int per_host, bool named) {
    const ScratchFolder folder;
    for (int rank = 0; rank < 8; ++rank) {
      const std::string header = fmt::format(R"({{"deviceProperties": [{}], "host_name": "{}", )",
                                             join(std::vector<std::string>(gpus, "{}")),
                                             named ? std::to_string(rank % 2) : "");
      folder.write(fmt::format("{}.json", rank),
                   header + replaced(one_call({}, rank, 8).substr(1), R"("stream")",
                                     fmt::format(R"("device": {}, "stream")", rank % per_host)));
    }
    return summarize_trace(folder.path());
  };
  EXPECT_EQ(summary(8, 8, false).ranks_per_host, 8);
  EXPECT_EQ(summary(8, 2, false).ranks_per_host, 2);
  EXPECT_EQ(summary(8, 1, false).ranks_per_host, 1);
  EXPECT_EQ(summary(1, 1, false).ranks_per_host, 0);
  EXPECT_THAT(summary(1, 1, true).hosts, ::testing::ElementsAre(0, 1, 0, 1, 0, 1, 0, 1));
}

TEST(Kineto, RcclOnHipGivesWhatNcclOnCudaDoes) {
  std::string text = replaced(one_call(), "cudaLaunchKernel", "hipExtLaunchKernel");
  text = replaced(text, "cudaStreamWaitEvent", "hipStreamWaitEvent");
  const Time step = evaluate(load_text(one_call()).workload, each_takes(kMillisecond));
  for (const char* kernel : {"ncclDevKernel_Generic", "rccl_main_kernel"}) {
    const Trace trace = load_text(replaced(text, "ncclDevKernel_SendRecv", kernel));
    EXPECT_EQ(trace.workload.collectives.at(0).kind, CollectiveKind::AllReduce);
    EXPECT_EQ(evaluate(trace.workload, each_takes(kMillisecond)), step);
  }
}

TEST(Kineto, OnlyAKernelNameOtherThanSumTellsTheOperator) {
  const auto load = [](const char* kernel) {
    return load_text(replaced(one_call(), "ncclDevKernel_SendRecv", kernel));
  };
  EXPECT_EQ(load("mscclKernel_Max_float_LL").workload.collectives.at(0).op, ReduceOp::Max);
  EXPECT_EQ(assumed(load("mscclKernel_Max_float_LL").summary, "operator"), 0);
  EXPECT_EQ(assumed(load("ncclDevKernel_AllReduce_Sum_f32").summary, "operator"), 1);
}

TEST(Kineto, GatherAndScatterMoveOneShareToOrFromTheRoot) {
  const Parts gathered{{0, 40, 0}, {0, 40, 0}, {0, 40, 0}};
  const Parts scattered{{0, 0, 0}, {40, 40, 40}, {0, 0, 0}};
  // Versions differ in which side of a scatter they call the input.
  for (const auto& [name, in, out] :
       {std::tuple{"gather", 10, 30}, {"scatter", 30, 10}, {"scatter", 10, 30}}) {
    const CallSpec spec{name, in, fmt::format(R"("Rank": 1, "Out msg nelems": {})", out)};
    const ScratchFolder folder;
    for (int rank = 0; rank < 3; ++rank) {
      folder.write(fmt::format("{}.json", rank), one_call(spec, rank, 3));
    }
    for (const Trace& trace : {load_trace(folder.path()), load_text(one_call(spec, 0, 3), 3)}) {
      check_workload(trace.workload);
      EXPECT_EQ(trace.workload.collectives.at(0).parts,
                spec.name == "gather" ? gathered : scattered);
      EXPECT_EQ(trace.summary.ranks[0].collectives.at(name).bytes, 40);
    }
  }
}

TEST(Kineto, TheUsersGroupsGiveRanksByNameOrBySize) {
  for (const char* group : {R"("Group size": 2)", R"("Process Group Name": "even")"}) {
    const ScratchFolder folder;
    const std::string path = folder.write("t.json", one_call({"allreduce", 8, group}, 0, 4));
    TraceOptions options{4, {}};
    options.groups = folder.write("g.json", R"({"even": [0, 2], "odd": [1, 3], "all": [0,1,2,3]})");
    EXPECT_THAT(load_trace(path, options).workload.groups.at(0).ranks,
                ::testing::ElementsAre(0, 2));
    folder.write("g.json", R"({"other": [1, 3]})");
    EXPECT_THAT(message_of<InputError>([&] { load_trace(path, options); }),
                Mentions("g.json", "none of its groups"));
  }
}

TEST(Kineto, AnUnevenAllGatherIsItsBroadcastsAlone) {
  const auto arguments = [](const char* name, int elements, int root) {
    return fmt::format(
        R"("Collective name": "{}", "dtype": "Float", "In msg nelems": {}, "Rank": {})", name,
        elements, root);
  };
  const Trace trace = load_text(
      file_of({event("cpu_op", "record_param_comms", 1, 0, 100, arguments("all_gather", 3, 0)),
               event("cpu_op", "record_param_comms", 1, 10, 10, arguments("_broadcast_oop", 3, 0)),
               event("cpu_op", "record_param_comms", 1, 30, 10, arguments("_broadcast_oop", 5, 1)),
               event("cuda_runtime", "cudaLaunchKernel", 1, 50, 10, R"("correlation": 9)"),
               event("kernel", "ncclDevKernel_Broadcast", 20, 70, 10,
                     R"("correlation": 9, )" + arguments("all_gather", 3, 0))}));
  ASSERT_EQ(trace.workload.collectives.size(), 2U);
  EXPECT_EQ(trace.workload.collectives[1].bytes, 20);
  EXPECT_EQ(trace.workload.collectives[1].root, 1);
}

TEST(KnownTrap, AKernelIsFoundWhateverItsPrefixOrCase) {
  for (const char* kernel : {"ncclKernel_AllReduce", "ncclDevKernel_Generic", "nccldevkernel"}) {
    const Trace trace = load_text(replaced(one_call(), "ncclDevKernel_SendRecv", kernel));
    EXPECT_EQ(trace.workload.collectives.at(0).captured, 50 * kMicrosecond) << kernel;
  }
  Recorder silent;
  silent.compute(10);
  EXPECT_THAT(message_of<InputError>([&] { load_text(silent.text()); }),
              Mentions("no communication"));
}

TEST(KnownTrap, AKernelWithoutMetadataHasItsSizeFromTheHostOrKeepsItsTime) {
  Recorder gpu;
  gpu.compute(10);
  gpu.call_without_kernel({"allgather_into_tensor_coalesced", 300});
  gpu.end_batch(40);
  gpu.end_batch(70);
  const Trace trace = load_text(gpu.text());
  ASSERT_EQ(trace.workload.collectives.size(), 1U);
  EXPECT_EQ(trace.workload.collectives[0].kind, CollectiveKind::AllGather);
  EXPECT_EQ(trace.workload.collectives[0].bytes, 1200);
  EXPECT_EQ(trace.workload.collectives[0].captured, 40 * kMicrosecond);
  EXPECT_EQ(total(trace.workload.programs[0], Operation::Kind::Unsimulated), 70 * kMicrosecond);
}

/// A call made at `made` that one of gloo's threads carries out until `ended`.
std::string gloo_call(int made, int ended, const char* is_async, int elements = 100) {
  return event("cpu_op", "c10d::allreduce_", 1, made - 10, 10,
               fmt::format(R"("Concrete Inputs": ["", "", "", "", "{}"], "Input Dims": [[[{}]]])",
                           is_async, elements)) +
         ", " +
         event("user_annotation", "gloo:all_reduce", 2, made, ended - made,
               fmt::format(R"("Input type": ["float"], "Input Dims": [[{}]])", elements));
}

Time step_with(const Trace& trace, Time microseconds) {
  check_workload(trace.workload);
  return evaluate(trace.workload, each_takes(microseconds * kMicrosecond)) / kMicrosecond;
}

TEST(Gloo, TheWaitForABlockingCallIsDroppedEvenInsideAnOperator) {
  for (const char* is_async : {"False", ""}) {
    const Trace trace = load_text(file_of(
        {event("cpu_op", "aten::mm", 1, 0, 990), event("cpu_op", "AllReduceFunction", 1, 990, 5010),
         gloo_call(1000, 6000, is_async), event("cpu_op", "aten::copy_", 2, 5000, 500),
         event("cpu_op", "aten::mm", 1, 6000, 2000)}));
    EXPECT_EQ(step_with(trace, 0), 3000);
    EXPECT_EQ(step_with(trace, 700), 3700);
    EXPECT_EQ(total(trace.workload.programs[0], Operation::Kind::Compute), 2990 * kMicrosecond);
    EXPECT_EQ(trace.workload.collectives.at(0).captured, 5 * kMillisecond);
  }
}

TEST(Gloo, AnAsynchronousCallOverlapsUntilItsResultIsNeeded) {
  // It ends in an operator, in a pause between two, or while the host waits.
  for (const int ended : {2000, 2510, 9000}) {
    const int needed = std::max(ended, 4000);
    const Trace trace = load_text(file_of(
        {event("cpu_op", "aten::mm", 1, 0, 990), gloo_call(1000, ended, "True"),
         event("cpu_op", "aten::mm", 1, 1000, 1500), event("cpu_op", "aten::mm", 1, 2520, 1480),
         event("user_annotation", "Optimizer.step#SGD.step", 1, needed, 500),
         event("cpu_op", "aten::add_", 1, needed, 500)}));
    EXPECT_EQ(step_with(trace, 0), 4500) << ended;
    EXPECT_EQ(step_with(trace, 3000), 4500) << ended;
    EXPECT_EQ(step_with(trace, 10'000), 11'500) << ended;
  }
}

TEST(Gloo, CallsKeepTheirOrderWhenALaterOneStartsFirst) {
  const std::string first =
      replaced(gloo_call(100, 900, "True", 1), R"("ts": 100)", R"("ts": 300)");
  const Trace trace = load_text(file_of({first, gloo_call(200, 800, "True", 2)}));
  ASSERT_EQ(trace.workload.collectives.size(), 2U);
  EXPECT_EQ(trace.workload.collectives[0].bytes, 4);
  EXPECT_EQ(trace.workload.collectives[1].bytes, 8);
}

TEST(Gloo, AJobWithSubgroupsIsNotReplayedOnAGuess) {
  const std::string text =
      file_of({gloo_call(100, 200, "False")},
              R"([{"pg_name": "0", "pg_size": 2}, {"pg_name": "1", "pg_size": 1}])");
  EXPECT_THAT(message_of<InputError>([&] { load_text(text); }), Mentions("gloo", "--groups"));
}

TEST(CpuSample, EachStepReducesEveryParameterOnce) {
  // The model of examples/capture/ddp_cpu.py: three layers, with biases.
  constexpr Bytes kGradients = 4 * (257 * 1024 + 1025 * 1024 + 1025 * 16);
  const std::filesystem::path sample = source_path("traces/samples/cpu_ddp");
  const auto reduced = [](const std::string& path, std::optional<Range> steps) {
    TraceOptions options;
    options.steps = steps;
    const Workload workload = load_trace(path, options).workload;
    check_workload(workload);
    EXPECT_EQ(workload.programs.size(), 2U);
    Bytes bytes = 0;
    for (const Collective& each : workload.collectives) {
      if (each.kind == CollectiveKind::AllReduce) bytes += each.bytes;
    }
    return bytes;
  };
  for (const std::filesystem::path& path : {sample, sample / "execution_trace"}) {
    EXPECT_EQ(reduced(path, std::nullopt), 2 * kGradients);
    EXPECT_EQ(reduced(path, Range{3, 3}), kGradients);
    EXPECT_EQ(reduced(path, Range{4, 4}), kGradients);
  }
  // The recorder also saw the three steps before those.
  EXPECT_EQ(reduced(sample / "flight_recorder", std::nullopt), 5 * kGradients);
}

TEST(CpuSample, EachStepWaitsForItsLastBucket) {
  const Trace trace = load_trace(source_path("traces/samples/cpu_ddp"));
  EXPECT_EQ(step_with(trace, 2'000'000) - step_with(trace, 1'000'000), 2 * 1'000'000);
  EXPECT_LT(step_with(trace, 0) * kMicrosecond, trace.summary.ranks[0].span);
  EXPECT_THAT(trace.summary.hosts, ::testing::ElementsAre(0, 0));
}

}  // namespace
}  // namespace inflight::testing
