#include <functional>

#include "tests/support/checks.h"
#include "tests/support/property.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using Detail = Recorder::Detail;
/// Runs a job in which each collective takes this many microseconds.
using Job = std::function<void(Recorder&, std::int64_t)>;

Recorder run(const Job& job, std::int64_t network, Detail detail = Detail::Everything) {
  Recorder recorder;
  recorder.detail = detail;
  job(recorder, network);
  return recorder;
}

/// How many microseconds a replay of the capture is off from running the job on the other network.
double prediction_error(const Job& job, std::int64_t captured, std::int64_t simulated,
                        Detail detail = Detail::Everything) {
  const Workload workload = load_text(run(job, captured, detail).text()).workload;
  check_workload(workload);
  // Without launches, time zero is the first kernel's start.
  const std::int64_t truth = run(job, simulated).end() - (detail == Detail::KernelsOnly ? 12 : 0);
  const Time replayed = evaluate(workload, each_takes(simulated * kMicrosecond));
  return static_cast<double>(replayed - truth * kMicrosecond) / kMicrosecond;
}

void blocking_layers(Recorder& gpu, std::int64_t network) {
  for (int layer = 0; layer < 4; ++layer) {
    gpu.compute(500);
    gpu.call(network);
    gpu.wait();
  }
  gpu.compute(100);
}

void gradient_buckets(Recorder& gpu, std::int64_t network) {
  for (int bucket = 0; bucket < 4; ++bucket) {
    gpu.compute(1000);
    gpu.call(network);
  }
  gpu.wait();
  gpu.compute(300);
}

TEST(Dependencies, CapturedWaitingIsNotReplayed) {
  for (const Detail detail : {Detail::Everything, Detail::NoWaits, Detail::KernelsOnly}) {
    for (const std::int64_t captured : {3, 200, 50'000}) {
      for (const std::int64_t simulated : {10, 400, 3000}) {
        EXPECT_EQ(prediction_error(blocking_layers, captured, simulated, detail), 0)
            << static_cast<int>(detail) << ": " << captured << " to " << simulated;
      }
    }
  }
}

TEST(Dependencies, WhatOverlappedStillOverlaps) {
  for (const Detail detail : {Detail::Everything, Detail::NoWaits, Detail::KernelsOnly}) {
    for (const std::int64_t simulated : {10, 900, 5000}) {
      EXPECT_EQ(prediction_error(gradient_buckets, 400, simulated, detail), 0);
    }
  }
}

TEST(Dependencies, ABacklogInTheCaptureDoesNotTieABucketToLaterCompute) {
  for (const Detail detail : {Detail::Everything, Detail::NoWaits}) {
    EXPECT_EQ(prediction_error(gradient_buckets, 9000, 800, detail), 0);
  }
}

TEST(Dependencies, TimingAloneIsCountedAsAnAssumption) {
  const auto count = [](Detail detail) {
    return assumed(load_text(run(blocking_layers, 100, detail).text()).summary, "GPU timing");
  };
  EXPECT_EQ(count(Detail::Everything), 0);
  EXPECT_EQ(count(Detail::NoWaits), 1);
  EXPECT_EQ(count(Detail::KernelsOnly), 1);
}

TEST(Dependencies, EachWaitIsForItsOwnBucket) {
  const Job job = [](Recorder& gpu, std::int64_t network) {
    for (int bucket = 0; bucket < 3; ++bucket) {
      gpu.compute(1000);
      gpu.call(network);
    }
    for (int bucket = 0; bucket < 3; ++bucket) {
      gpu.wait(false);
      gpu.compute(700);
    }
  };
  EXPECT_EQ(prediction_error(job, 50, 4000), 0);
}

TEST(Dependencies, ACollectiveThatNobodyAwaitsDelaysNoCompute) {
  const Job job = [](Recorder& gpu, std::int64_t network) {
    gpu.compute(100);
    gpu.call(network);
    gpu.think(2000);
    gpu.compute(9000);
  };
  EXPECT_EQ(prediction_error(job, 100, 8000), 0);
}

/// The host waits for a collective in some way, and then works for a long time.
Job host_waits(const std::function<void(Recorder&)>& how) {
  return [how](Recorder& gpu, std::int64_t network) {
    gpu.compute(100);
    gpu.call(network);
    gpu.think(1000);
    how(gpu);
    gpu.think(3000);
    gpu.compute(100);
    gpu.sync_device();
    gpu.think(99'000);
  };
}

TEST(Dependencies, TheHostWaitsAsLongAsTheSimulatedNetworkMakesIt) {
  const std::vector<std::function<void(Recorder&)>> ways{[](Recorder& gpu) { gpu.sync_device(); },
                                                         [](Recorder& gpu) {
                                                           gpu.wait();
                                                           gpu.sync_stream();
                                                         },
                                                         [](Recorder& gpu) {
                                                           gpu.wait();
                                                           gpu.copy_to_host();
                                                         }};
  for (const auto& how : ways) {
    EXPECT_EQ(prediction_error(host_waits(how), 20'000, 10), 0);
    EXPECT_EQ(prediction_error(host_waits(how), 10, 20'000), 0) << "it did not wait when captured";
  }
}

TEST(Dependencies, OtherCallsThatBlockedLoseTheirWaiting) {
  for (const char* name : {"cudaEventSynchronize", "cudaLaunchKernel", "cudaFree"}) {
    const Job job = host_waits([&](Recorder& gpu) { gpu.block_on_call(name); });
    EXPECT_EQ(prediction_error(job, 20'000, 10), 0) << name;
    EXPECT_EQ(prediction_error(job, 20'000, 50'000), 0) << name;
  }
}

TEST(Dependencies, ALaunchThatWaitsForItsOwnCollectiveLosesItsWaiting) {
  const Job job = [](Recorder& gpu, std::int64_t network) {
    gpu.blocking_launches = true;
    blocking_layers(gpu, network);
  };
  EXPECT_EQ(prediction_error(job, 20'000, 10), 0);
}

TEST(Dependencies, PollingIsWaiting) {
  const Job job = host_waits([](Recorder& gpu) { gpu.poll_call(); });
  EXPECT_NEAR(prediction_error(job, 3000, 10), 0, 5);
  EXPECT_NEAR(prediction_error(job, 3000, 9000), 0, 5);
}

TEST(Dependencies, AReplayOfAnyJobPredictsItsTimeOnAnotherNetwork) {
  check_property([] {
    const auto script = *rc::gen::container<std::vector<int>>(
        rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 7 * 900)));
    const Job job = [&](Recorder& gpu, std::int64_t network) {
      gpu.compute(50);
      gpu.call(network);
      for (const int step : script) {
        const int action = step % 7;
        if (action == 0) gpu.compute(5 + step / 7);
        if (action == 1) gpu.think(step / 7);
        if (action == 2) gpu.call(network);
        if (action == 3) gpu.wait();
        if (action == 4) gpu.sync_stream();
        if (action == 5) gpu.sync_device();
        if (action == 6) gpu.copy_to_host();
      }
      gpu.compute(50);
    };
    const auto network = rc::gen::resize(rc::kNominalSize, rc::gen::inRange(5, 3000));
    const int captured = *network;
    const int simulated = *network;
    RC_ASSERT(prediction_error(job, captured, simulated) == 0);
  });
}

TEST(Sample, AssumesOnlyMirroringAndSumsAndRewardsAFasterAllReduce) {
  const Trace trace = load_trace(source_path("traces/samples/ddp_gradients.json"), {16, {}});
  check_workload(trace.workload);
  ASSERT_EQ(trace.summary.assumptions.size(), 2U);
  EXPECT_EQ(assumed(trace.summary, "is a sum"), 5);
  EXPECT_EQ(assumed(trace.summary, "mirror"), 16);
  EXPECT_EQ(trace.summary.ranks[0].collectives.at("all_reduce").bytes, 100 * kMiB);
  const auto step = [&](Time per_byte) {
    return evaluate(trace.workload,
                    [&](const Collective& bucket) { return bucket.bytes * per_byte; });
  };
  // At 400 Gb/s a byte takes 20 ps, and a ring sends each nearly twice.
  EXPECT_GT(step(20), step(0));
  EXPECT_GT(step(38) - step(0), 3 * (step(20) - step(0)));
}

}  // namespace
}  // namespace inflight::testing
