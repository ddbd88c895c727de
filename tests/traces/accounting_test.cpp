// A replay of a profiler trace accounts for all of the capture's time, once.

#include <functional>
#include <map>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "tests/support/checks.h"
#include "tests/support/property.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/recorder.h"
#include "traces/replay_config.h"
#include "traces/workload/communication_kernels.h"
#include "traces/workload/workload_check.h"
#include "traces/workload/workload_summary.h"

namespace inflight::testing {
namespace {

using Detail = Recorder::Detail;
using Kind = Operation::Kind;
using Times = std::map<std::string, std::int64_t>;
/// One step of a job in which each collective takes this many microseconds.
using Step = std::function<void(Recorder&, std::int64_t)>;

const std::string kNcclKernel = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgs)";

Recorder run_steps(const Step& step, int steps, std::int64_t network,
                   Detail detail = Detail::Everything, int rank = 0) {
  Recorder gpu(rank);
  gpu.detail = detail;
  for (int number = 1; number <= steps; ++number) {
    gpu.step(number);
    step(gpu, network);
  }
  gpu.step(std::nullopt);
  return gpu;
}

Trace load_steps(const Recorder& gpu, Range steps) {
  const ScratchFolder folder;
  TraceOptions options{2, {}};
  options.steps = steps;
  Trace trace = load_trace(folder.write("trace.json", gpu.text()), options);
  check_workload(trace.workload);
  return trace;
}

std::int64_t replayed(const Trace& trace, std::int64_t network) {
  return evaluate(trace.workload, each_takes(network * kMicrosecond)) / kMicrosecond;
}

/// How much longer the job takes with a fourth step than with three.
std::int64_t fourth_step(const Step& step, std::int64_t network) {
  return run_steps(step, 4, network).end_with_host() - run_steps(step, 3, network).end_with_host();
}

std::int64_t compute_of(const Trace& trace) {
  Time sum = 0;
  for (const Operation& operation : trace.workload.programs[0])
    sum += operation.kind == Kind::Compute ? operation.duration : 0;
  return sum / kMicrosecond;
}

Times unsimulated_of(const Trace& trace, int rank = 0) {
  Times times;
  for (const auto& [name, total] :
       unsimulated_totals(trace.workload.programs[rank], trace.workload.unsimulated))
    times[name] = total.time / kMicrosecond;
  return times;
}

void slow_host(Recorder& gpu, std::int64_t network) {
  for (int layer = 0; layer < 10; ++layer) {
    gpu.think(990);
    gpu.compute(200);
  }
  gpu.call(network);
  gpu.wait();
}

TEST(ChosenSteps, AHostThatRanAheadOfASlowNetworkKeepsItsTime) {
  for (const Detail detail : {Detail::Everything, Detail::NoWaits}) {
    const Trace trace = load_steps(run_steps(slow_host, 6, 18'000, detail), {4, 4});
    // Alone, the step has no next one behind which to hide its call.
    EXPECT_NEAR(replayed(trace, 30), fourth_step(slow_host, 30) + 30, 5);
    EXPECT_EQ(compute_of(trace), 2000);
  }
}

TEST(ChosenSteps, SoDoesOneThatNeverWaitsAndHasOneStream) {
  const Step step = [](Recorder& gpu, std::int64_t network) {
    gpu.think(5000);
    gpu.compute(10);
    gpu.call_in_stream({{"kernel", kNcclKernel, network}});
    gpu.think(5000);
  };
  EXPECT_EQ(replayed(load_steps(run_steps(step, 6, 30'000), {4, 4}), 30), fourth_step(step, 30));
}

TEST(ChosenSteps, AHostThatRunsAheadOfTheComputeHidesItsTimeUntilTheGpuIsFaster) {
  const Step step = [](Recorder& gpu, std::int64_t network) {
    gpu.think(6000);
    gpu.compute(10'000);
    gpu.call(network);
    gpu.wait();
    gpu.compute(100);
  };
  Trace trace = load_steps(run_steps(step, 6, 7000), {4, 4});
  EXPECT_EQ(replayed(trace, 500), fourth_step(step, 500));

  Settings settings;
  ReplayConfig config;
  config.declare(settings);
  settings.apply_defaults();
  config.compute_scale = 0.1;
  reshape(trace, config);
  EXPECT_EQ(replayed(trace, 500), 6000 + 10 + 12 + 1 + 10) << "the host's own time";
}

TEST(ChosenSteps, AWaitForTheStepBeforeIsNotThisStepsTime) {
  const Step step = [](Recorder& gpu, std::int64_t network) {
    gpu.sync_device();
    gpu.think(3000);
    gpu.compute(1000);
    gpu.call(network);
  };
  EXPECT_EQ(replayed(load_steps(run_steps(step, 6, 50'000), {4, 4}), 200), fourth_step(step, 200));
}

TEST(ChosenSteps, TheStepsOfAnyJobThatDrainsItsGpuAddUpToItsTimeOnAnotherNetwork) {
  check_property([] {
    const auto script = *rc::gen::container<std::vector<int>>(
        8, rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 6 * 900)));
    const Step step = [&](Recorder& gpu, std::int64_t network) {
      gpu.think(script.front());
      gpu.compute(50);
      gpu.call(network);
      for (const int draw : script) {
        const int action = draw % 6;
        if (action == 0) gpu.compute(5 + draw / 6);
        if (action == 1) gpu.think(draw / 6);
        if (action == 2) gpu.call(network);
        if (action == 3) gpu.wait();
        if (action == 4) gpu.sync_stream();
        if (action == 5) gpu.compute(5 + draw / 6, "deep_ep::intranode::dispatch");
      }
      gpu.wait();
      gpu.sync_device();
      gpu.think(script.back());
    };
    const auto network = rc::gen::resize(rc::kNominalSize, rc::gen::inRange(5, 3000));
    const Recorder capture = run_steps(step, 3, *network);
    const int simulated = *network;
    const std::int64_t truth = run_steps(step, 3, simulated).end_with_host();
    RC_ASSERT(replayed(load_text(capture.text()), simulated) == truth);
    RC_ASSERT(replayed(load_steps(capture, {1, 1}), simulated) +
                  replayed(load_steps(capture, {2, 3}), simulated) ==
              truth);
  });
}

TEST(ChosenSteps, ARankThatEndsAStepLateIsNotAlsoLateForTheNext) {
  // After each step rank 0 logs for 5 ms, so rank 1 waits that long in the next call.
  const ScratchFolder folder;
  for (const int rank : {0, 1}) {
    int number = 0;
    const Step step = [&](Recorder& gpu, std::int64_t network) {
      gpu.compute(1000);
      gpu.call(network + (rank == 1 && number++ > 0 ? 5000 : 0));
      gpu.sync_device();
      if (rank == 0) gpu.think(5000);
    };
    run_steps(step, 3, 100, Detail::Everything, rank).save(folder);
  }
  const auto time_of = [&](Range steps) {
    TraceOptions options;
    options.steps = steps;
    return replayed(load_trace(folder.path(), options), 100);
  };
  EXPECT_EQ(time_of({2, 2}), 12 + 1000 + 2 + 100 + 3 + 5000);
  EXPECT_EQ(time_of({1, 3}), 3 * time_of({2, 2}));
}

TEST(CommunicationKernels, AreKnownByName) {
  for (const char* kernel :
       {"void deep_ep::internode::dispatch<false, 2, false, 8>(int4*)",
        "void dpsk::ep::internode::combine_ll<3, 10, 7168>(void*)",
        "_ZN7deep_ep9intranode7combineI13__nv_bfloat16Li8ELi768EEEvPT_",
        "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>(vllm::RankData*)",
        "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(float*)",
        "void c10d::symmetric_memory::barrier_kernel(unsigned int**, int)",
        "void tensorrt_llm::kernels::twoShotAllReduceKernel<half, 8>(Params)",
        "void userbuffers_fp16_sum_inplace_gpu_mc_rs<8>(int)", "nvshmemi_proxy_rma_entrypoint",
        "void (anonymous namespace)::dispatchKernel<10u, true, true>(int*)",
        "kuserbuffers_pushrecv",
        "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)",
        "ONESHOT_ALLREDUCE", "allToAllv"})
    EXPECT_TRUE(communication_kernel(kernel)) << kernel;
  for (const char* kernel :
       {"void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float>>(AllReduce)",
        "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
        "triton_poi_fused_all_gather_into_tensor_3", "deepep_permute_triton_kernel",
        "deepep_post_reorder_triton_kernel", "small_reduce_kernel", "SmallGather", "step_combine",
        "multi_memcpy_kernel", "void deep_gemm::fp8_gemm_kernel<7168>(int)",
        "void at::native::vectorized_gather_kernel<16, long>(char*)",
        "void flash::flash_fwd_splitkv_combine_kernel<Traits>(Params)"})
    EXPECT_FALSE(communication_kernel(kernel)) << kernel;
  EXPECT_FALSE(is_nccl_kernel("ApplyFuncClamp"));
  EXPECT_TRUE(is_nccl_kernel("void (anonymous namespace)::ncclSymDevKernel_AllGather_LL(Args)"));
}

TEST(Unsimulated, KernelsKeepTheirTimeAndTheirNamesThroughEveryChange) {
  Recorder gpu;
  gpu.compute(100);
  gpu.compute(900, "void deep_ep::internode::dispatch<false, 2>(int4*)");
  gpu.call(10);
  gpu.wait();
  gpu.graph({{"kernel", "gemm", 200},
             {"kernel", kNcclKernel, 4000},
             {"gpu_memcpy", "Memcpy PtoP (Device -> Device)", 300}});
  gpu.end_batch(70);
  Trace trace = load_text(gpu.text());
  Times expected{{"deep_ep::internode::dispatch", 900},
                 {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL in a CUDA graph", 4000},
                 {"Memcpy PtoP", 300},
                 {"ncclDevKernel_SendRecv without a recorded call", 70}};
  EXPECT_EQ(unsimulated_of(trace), expected);
  EXPECT_EQ(compute_of(trace), 300);
  EXPECT_EQ(replayed(trace, 10), gpu.end());
  EXPECT_LT(time_with_free_communication(trace.workload), 350 * kMicrosecond);

  Settings settings;
  ReplayConfig config;
  config.declare(settings);
  settings.apply_defaults();
  config.compute_scale = 0.5;
  config.host_gaps = "drop";
  config.data_parallel = 4;
  config.repeat = 2;
  reshape(trace, config);
  check_workload(trace.workload);
  for (auto& [name, time] : expected) time *= 2;
  EXPECT_EQ(unsimulated_of(trace, 3), expected);
}

TEST(Unsimulated, AGlooCallBesideNcclIsNotTakenForTheHostsWork) {
  Recorder gpu;
  gpu.compute(100);
  gpu.call(10);
  gpu.sync_device();
  gpu.gloo_barrier(8000);
  gpu.compute(100);
  const Trace trace = load_text(gpu.text());
  EXPECT_EQ(unsimulated_of(trace), (Times{{"gloo barrier", 8000}}));
  EXPECT_EQ(replayed(trace, 10), gpu.end());
}

TEST(Unsimulated, ACallThatAnotherRankDidNotCaptureKeepsItsTime) {
  const ScratchFolder folder;
  for (const int rank : {0, 1}) {
    Recorder gpu(rank);
    gpu.compute(100);
    for (const int number : {7, 8}) {
      if (rank == 1 && number == 7) continue;
      gpu.call(number == 7 ? 3000 : 50, {"allreduce", 8, fmt::format(R"("Seq": {})", number)});
    }
    gpu.save(folder);
  }
  const Trace trace = load_trace(folder.path());
  EXPECT_EQ(unsimulated_of(trace), (Times{{"a call that some rank did not capture", 3000}}));
  EXPECT_EQ(unsimulated_of(trace, 1), Times{});
}

TEST(Unsimulated, CallsThatRanOnlyInAGraphAreRefusedWithTheCause) {
  Recorder graphs;
  graphs.capture_graph_of_call();
  graphs.graph({{"kernel", "gemm", 200}, {"kernel", kNcclKernel, 4000}});
  EXPECT_THAT(message_of<InputError>([&] { load_text(graphs.text()); }),
              ::testing::AllOf(Mentions("CUDA graphs turned off"),
                               ::testing::Not(Mentions("record_shapes"))));
}

TEST(CallWork, AllThatACallLaunchesIsTheCall) {
  const Recorder::Work copy{"gpu_memcpy", "Memcpy PtoP (Device -> Device)", 2500};
  const Recorder::Work nccl{"kernel", kNcclKernel, 5000};
  for (const std::vector<Recorder::Work>& parts : std::vector<std::vector<Recorder::Work>>{
           {copy, copy},
           {{"kernel", "a_plugins_kernel", 5000}},
           {{"gpu_memset", "Memset (Device)", 40}, nccl, {"gpu_memcpy", "Memcpy DtoD", 900}},
           {nccl, nccl}}) {
    Recorder gpu;
    gpu.compute(500);
    gpu.call_in_stream(parts);
    gpu.compute(500);
    gpu.sync_stream();
    const Trace trace = load_text(gpu.text());
    EXPECT_EQ(trace.workload.collectives.size(), 1U);
    EXPECT_EQ(compute_of(trace), 1000);
    EXPECT_EQ(unsimulated_of(trace), Times{});
    EXPECT_EQ(replayed(trace, 300), 12 + 500 + 2 + 300 + 2 + 500) << parts.front().name;
  }
}

TEST(CallWork, InAGroupOfOneItIsALocalCopy) {
  Recorder gpu;
  gpu.call_in_stream({{"gpu_memcpy", "Memcpy DtoD", 700}}, {"allgather", 8, R"("Group size": 1)"});
  gpu.call(10);
  EXPECT_EQ(compute_of(load_text(gpu.text())), 700);
}

}  // namespace
}  // namespace inflight::testing
