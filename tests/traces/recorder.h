#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "models/base/text.h"
#include "tests/support/files.h"
#include "traces/trace.h"

namespace inflight::testing {

struct CallSpec {
  std::string name = "allreduce";
  std::int64_t elements = 1024;
  std::string arguments = R"("Process Group Name": "0")";  ///< Further ones, for the kernel.
  std::string type = "Float";
};

/// Runs one rank of an invented job on a toy GPU, and writes what the profiler would. Times are in
/// microseconds. A launch takes 10, and a kernel starts 2 after it is both launched and free to.
class Recorder {
 public:
  enum class Detail { Everything, NoWaits, KernelsOnly };

  explicit Recorder(int rank = 0, int world = 2) : rank_(rank), world_(world) {}

  Detail detail = Detail::Everything;
  bool old_style = false;          ///< Sizes are on the host's annotation, not on the kernel.
  bool blocking_launches = false;  ///< As under CUDA_LAUNCH_BLOCKING.
  std::int64_t clock = 1'700'000'000'000'000;
  std::string group_configs = "[]";

  void think(std::int64_t duration) { host_ += duration; }

  /// Ends the step that is open, if any, and opens this one.
  void step(std::optional<int> number) {
    if (step_) {
      add("user_annotation", fmt::format("ProfilerStep#{}", *step_), kThread, step_start_,
          host_ - step_start_, "");
    }
    step_ = number;
    step_start_ = host_;
  }

  void compute(std::int64_t duration, const std::string& kernel = "gemm") {
    compute_free_ = launch("kernel", kernel, kCompute, compute_free_, duration);
  }

  struct Work {
    std::string category;
    std::string name;
    std::int64_t duration;
  };

  /// A blocking call of recent PyTorch, whose work runs on the compute stream.
  void call_in_stream(const std::vector<Work>& parts, const CallSpec& spec = {}) {
    const std::int64_t start = host_;
    for (const Work& part : parts)
      compute_free_ = launch(part.category, part.name, kCompute, compute_free_, part.duration);
    annotate(start, spec);
  }

  /// One launch for all of them.
  void graph(const std::vector<Work>& parts) {
    for (const Work& part : parts) {
      const std::int64_t start = std::max(host_ + 10, compute_free_) + 2;
      compute_free_ = start + part.duration;
      add(part.category, part.name, kCompute, start, part.duration,
          fmt::format(R"("stream": {}, "correlation": {})", kCompute, correlation_));
    }
    runtime("cudaGraphLaunch", 10);
  }

  /// A call that is only recorded into a graph.
  void capture_graph_of_call() {
    runtime("cudaStreamBeginCapture", 1);
    call_without_kernel();
    runtime("cudaStreamEndCapture", 1);
  }

  /// The host waits for a barrier that one of gloo's threads carries out.
  void gloo_barrier(std::int64_t duration) {
    add("user_annotation", "gloo:barrier", kThread + 1, host_, duration, "");
    think(duration);
  }

  /// Asynchronous. Its kernel runs for `duration`, the wait for other ranks included.
  void call(std::int64_t duration, const CallSpec& spec = {}) {
    const std::string arguments = old_style ? "" : ", " + arguments_of(spec);
    const std::int64_t start = host_;
    runtime("cudaStreamWaitEvent", 1);
    nccl_free_ = launch("kernel", "ncclDevKernel_SendRecv(ncclWork*)", kNccl,
                        std::max(nccl_free_, compute_free_), duration, arguments);
    unawaited_.push_back(nccl_free_);
    annotate(start, spec);
  }

  /// A call of which only the host's side is recorded.
  void call_without_kernel(const CallSpec& spec = {}) {
    const std::int64_t start = host_;
    host_ += 10;
    annotate(start, spec);
  }

  /// The one kernel of the calls without a kernel before it.
  void end_batch(std::int64_t duration) {
    nccl_free_ = launch("kernel", "ncclDevKernel_SendRecv", kNccl,
                        std::max(nccl_free_, compute_free_), duration);
    unawaited_.push_back(nccl_free_);
  }

  /// A collective that was launched before the capture began.
  void early_kernel(std::int64_t duration) {
    nccl_free_ += duration;
    add("kernel", "ncclKernel_AllReduce", kNccl, nccl_free_ - duration, duration,
        fmt::format(R"("stream": {}, "correlation": 1)", kNccl));
  }

  /// Makes the compute stream wait for each outstanding call, or only for the oldest.
  void wait(bool all = true) {
    while (!unawaited_.empty()) {
      runtime("cudaStreamWaitEvent", 1);
      compute_free_ = std::max(compute_free_, unawaited_.front());
      unawaited_.erase(unawaited_.begin());
      if (!all) return;
    }
  }

  void sync_stream() { block("cudaStreamSynchronize", compute_free_); }
  void sync_device() { block("cudaDeviceSynchronize", end()); }
  /// Any runtime call that returns once the last collective has ended.
  void block_on_call(const std::string& name) { block(name, nccl_free_); }

  void poll_call() {
    while (host_ < nccl_free_) {
      runtime("cudaEventQuery", 1);
      think(4);
    }
    runtime("cudaEventQuery", 1);
  }

  void copy_to_host() {
    const std::int64_t start = std::max(host_, compute_free_) + 2;
    compute_free_ = start + 1;
    add("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", kCompute, start, 1,
        fmt::format(R"("stream": {}, "correlation": {})", kCompute, correlation_));
    block("cudaMemcpyAsync", compute_free_);
  }

  std::int64_t end() const { return std::max(compute_free_, nccl_free_); }

  /// When the host has finished too.
  std::int64_t end_with_host() const { return std::max(end(), host_); }

  /// The events stand in reverse, and the metadata after them.
  std::string text() const {
    return fmt::format(
        "{{\"traceEvents\": [\n{}\n],\n"
        R"("distributedInfo": {{"rank": {}, "world_size": {}, "pg_config": {}}}}})",
        join({events_.rbegin(), events_.rend()}, ",\n"), rank_, world_, group_configs);
  }

  void save(const ScratchFolder& folder) const {
    folder.write(fmt::format("rank{}.json", rank_), text());
  }

 private:
  static constexpr int kCompute = 7;
  static constexpr int kNccl = 20;
  static constexpr int kThread = 100;

  static std::string arguments_of(const CallSpec& spec) {
    return fmt::format(R"("Collective name": "{}", "In msg nelems": {}, "dtype": "{}", {})",
                       spec.name, spec.elements, spec.type, spec.arguments);
  }

  void add(const std::string& category, const std::string& name, int lane, std::int64_t start,
           std::int64_t duration, const std::string& arguments) {
    events_.push_back(fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 0, "tid": {}, "ts": {}, "dur": {}, )"
        R"("args": {{{}}}}})",
        category, name, lane, clock + start, duration, arguments));
  }

  void annotate(std::int64_t start, const CallSpec& spec) {
    if (detail == Detail::KernelsOnly) return;
    add("cpu_op", "record_param_comms", kThread, start, host_ - start,
        old_style ? "" : arguments_of(spec));
    add("user_annotation", "nccl:" + spec.name, kThread, start, host_ - start,
        fmt::format(R"("Input Dims": [[2, {}]], "Input type": ["float"])", spec.elements / 2));
    think(1);
  }

  void runtime(const std::string& name, std::int64_t duration) {
    if (detail == Detail::Everything || (detail == Detail::NoWaits && name == "cudaLaunchKernel")) {
      add("cuda_runtime", name, kThread, host_, duration,
          fmt::format(R"("correlation": {})", correlation_));
    }
    ++correlation_;
    host_ += duration;
  }

  void block(const std::string& name, std::int64_t until) {
    runtime(name, std::max(host_, until) + 3 - host_);
  }

  std::int64_t launch(const std::string& category, const std::string& name, int stream,
                      std::int64_t free, std::int64_t duration, const std::string& arguments = "") {
    const std::int64_t start = std::max(host_ + 10, free) + 2;
    add(category, name, stream, start, duration,
        fmt::format(R"("stream": {}, "correlation": {}{})", stream, correlation_, arguments));
    runtime("cudaLaunchKernel", blocking_launches ? start + duration + 3 - host_ : 10);
    return start + duration;
  }

  int rank_;
  int world_;
  std::vector<std::string> events_;
  std::vector<std::int64_t> unawaited_;
  std::int64_t correlation_ = 100;
  std::optional<int> step_;
  std::int64_t step_start_ = 0;
  std::int64_t host_ = 0;
  std::int64_t compute_free_ = 0;
  std::int64_t nccl_free_ = 0;
};

/// `text` with every `from` replaced. Throws if there is none.
inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  if (text.find(from) == std::string::npos) throw std::logic_error("the text has no " + from);
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline Trace load_text(const std::string& text, std::optional<int> mirror = 2) {
  const ScratchFolder folder;
  return load_trace(folder.write("trace.json", text), {mirror, {}});
}

/// How often the assumptions that mention `words` were made.
inline std::int64_t assumed(const TraceSummary& summary, const std::string& words) {
  std::int64_t count = 0;
  for (const Assumption& assumption : summary.assumptions) {
    if (assumption.text.find(words) != std::string::npos) count += assumption.count;
  }
  return count;
}

}  // namespace inflight::testing
