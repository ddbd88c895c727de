inflight_library(replay
  SOURCES call_payload.cpp collective_plan.cpp collective_sweep.cpp critical_path.cpp job_runner.cpp
          jobs.cpp memory_estimates.cpp payload.cpp perftest.cpp placement.cpp program_runner.cpp rdma_messages.cpp
          replayer.cpp run_limits.cpp scenario.cpp simulation.cpp supervisor.cpp traffic.cpp
          traffic_sources.cpp usable_memory.cpp
  PUBLIC inflight::area inflight::gpu inflight::numbers inflight::presets inflight::traces)
