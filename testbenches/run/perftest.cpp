// Times RDMA between the first and the last node, as perftest's programs do.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/base/errors.h"
#include "models/base/percentile.h"
#include "models/base/text.h"
#include "models/stats/busy_time.h"
#include "testbenches/run/payload.h"
#include "testbenches/run/simulation.h"
#include "testbenches/run/usable_memory.h"
#include "testbenches/run/workload_driver.h"
#include "testbenches/system/archive.h"

namespace inflight {
namespace {

/// As in perftest, up to this size only one request in so many gets a completion.
constexpr Bytes kMaxModerated = 8 * kKiB;
constexpr std::int64_t kModeration = 100;

/// In the order of perftest_names().
constexpr std::array kVerbs{Verb::Write, Verb::Send, Verb::Read, Verb::FetchAdd};

/// The first HCA of the last node, or the last HCA of a lone node.
int server_hca(const Fabric& fabric) {
  return fabric.nodes() > 1 ? fabric.first_hca_of(fabric.nodes() - 1) : fabric.hcas() - 1;
}

std::int64_t iterations_for(const PerftestOptions& options, Bytes bytes) {
  constexpr std::int64_t kMin = 5;
  const std::int64_t in_all = options.times_latency
                                  ? std::min<std::int64_t>(64 * kMiB / bytes, 1000)
                                  : std::min<std::int64_t>(kGiB / bytes, 5000);
  return options.iterations.value_or(
      std::max({in_all / options.queue_pairs, kMin, options.post_list}));
}

class Perftest final : public Simulation::Driver {
 public:
  Perftest(Simulation& simulation, const PerftestOptions& options, Bytes size)
      : simulation_(simulation),
        options_(options),
        row_{size, iterations_for(options, size)},
        ping_pongs_(options.times_latency && !fetches(options.verb)),
        client_(*this, 0, is_on_gpu(PerftestOptions::Sides::Client)),
        server_(*this, server_hca(simulation.fabric()), is_on_gpu(PerftestOptions::Sides::Server)) {
    QueuePairOptions kind;
    kind.datagrams = options.datagrams;
    kind.service_level = options.service_level;
    for (std::int64_t index = 0; index < options.queue_pairs; ++index) {
      client_.add_queue_pair(kind);
      server_.add_queue_pair(kind);
      if (options.datagrams) continue;
      client_.hca.connect(client_.ends.back().queue_pair, server_.ends.back());
      server_.hca.connect(server_.ends.back().queue_pair, client_.ends.back());
    }
  }

  /// Adds its row and what it has checked, and returns when it ended.
  Time run(std::vector<PerftestRow>& rows, PayloadScore& payload) {
    client_.windows.assign(options_.queue_pairs, {});
    server_.windows = client_.windows;
    if (has_payload()) {
      fill_memory(client_, "client");
      fill_memory(server_, "server");
    }
    const Time start = end_ = simulation_.scheduler().now();
    // One call for each queue pair in turn, so that all of them are active.
    for (bool posted = true; posted;) {
      posted = false;
      for (std::size_t index = 0; index < client_.windows.size(); ++index) {
        posted = post_next(client_, index) || posted;
        if (options_.bidirectional) post_next(server_, index);
      }
    }
    simulation_.run(*this);
    if (!options_.times_latency)
      simulation_.add_count(client_.index, metric::kSendQueueFull, client_.queue_full.total(end_));
    row_.time_ns = to_nanoseconds(end_ - start) / static_cast<double>(messages());
    if (options_.times_latency) summarise_round_trips();
    if (has_payload()) check_memory(payload);
    rows.push_back(row_);
    return end_;
  }

  double progress() const override {
    return static_cast<double>(completed_) / static_cast<double>(messages());
  }

  std::vector<std::string> unfinished() const override {
    if (completed_ == messages() && options_.datagrams && received_ < messages()) {
      return {fmt::format("{} received {} of {} datagrams; nothing sends a lost one again",
                          options_.bidirectional ? "both ends have" : "the server has", received_,
                          messages())};
    }
    if (completed_ == messages()) return {};
    return {fmt::format("{} seen {} of {} iterations end{}",
                        options_.bidirectional ? "both ends have" : "the client has", completed_,
                        messages(),
                        options_.datagrams ? "; nothing sends a lost datagram again" : "")};
  }

 private:
  struct Window {
    std::int64_t posted = 0;
    std::int64_t signalled = 0;  ///< As far as the last request that will get a completion.
    std::int64_t completed = 0;
    bool is_full = false;  ///< And it has more to post.
  };

  struct Side final : CompletionHandler {
    Side(Perftest& owner, int its_index, bool on_gpu)
        : test(owner),
          index(its_index),
          hca(owner.fabric().hca(index)),
          source(hca, owner.fabric().memory(index), owner.row_.bytes, on_gpu),
          target(hca, owner.fabric().memory(index), owner.row_.bytes, on_gpu) {}

    void add_queue_pair(const QueuePairOptions& kind) {
      ends.push_back(hca.create_queue_pair(*this, kind));
      hca.post_receive(ends.back().queue_pair,
                       {0, target.at(), test.row_.bytes, ReceiveRequest::kEndless});
    }

    void on_completion(const Completion& completion) override {
      hca.require_success(completion);
      test.on_completion(*this, completion);
    }

    Perftest& test;
    int index;
    Verbs& hca;
    RegisteredBuffer source;
    RegisteredBuffer target;
    std::vector<Endpoint> ends;
    std::vector<Window> windows;
    BusyTime queue_full;
  };

  Fabric& fabric() const { return simulation_.fabric(); }
  bool has_payload() const { return simulation_.runtime().payload; }
  bool is_on_gpu(PerftestOptions::Sides side) const {
    return options_.on_gpu &&
           (options_.gpu_sides == side || options_.gpu_sides == PerftestOptions::Sides::Both);
  }
  std::int64_t posting_queue_pairs() const {
    return options_.queue_pairs * (options_.bidirectional ? 2 : 1);
  }
  std::int64_t messages() const { return row_.iterations * posting_queue_pairs(); }

  void fill_memory(Side& side, const std::string& name) {
    const Bytes bytes = row_.bytes;
    RandomStream random(simulation_.runtime().seed, fmt::format("perftest {} {}", name, bytes),
                        Chance::None);
    fill_with_noise(random, side.source.data(0, bytes), bytes);
    std::fill_n(side.target.data(0, bytes), bytes, std::byte{0});
  }

  WorkRequest request_from(const Side& from, std::size_t index) const {
    const Side& to = &from == &client_ ? server_ : client_;
    WorkRequest request;
    request.verb = options_.verb;
    request.local = (fetches(options_.verb) ? from.target : from.source).at();
    request.remote = (options_.verb == Verb::Read ? to.source : to.target).at();
    request.bytes = row_.bytes;
    request.operand = 1;
    request.destination = to.ends[index];
    request.signalled = false;
    // perftest polls a write's last byte. A completion right behind it stands for that.
    if (ping_pongs_ && options_.verb == Verb::Write) request.immediate = 0;
    return request;
  }

  /// Returns false if the queue pair is full, or has posted all.
  bool post_next(Side& side, std::size_t index) {
    Window& window = side.windows[index];
    const std::int64_t depth = options_.times_latency ? 1 : options_.tx_depth;
    const std::int64_t count = std::min(options_.post_list, row_.iterations - window.posted);
    side.queue_full.set(window.is_full,
                        count > 0 && window.posted + count - window.completed > depth,
                        simulation_.scheduler().now());
    if (count == 0 || window.is_full) return false;
    window.posted += count;
    list_.assign(count, request_from(side, index));
    // Most of the queue should stay in flight while a completion comes.
    const std::int64_t moderation =
        row_.bytes > kMaxModerated ? 1 : std::min(kModeration, depth / 4);
    if (!ping_pongs_ && (window.posted - window.signalled + count > moderation ||
                         window.posted == row_.iterations)) {
      list_.back().signalled = true;
      list_.back().id = window.signalled = window.posted;
    }
    side.hca.post_list(side.ends[index].queue_pair, list_.data(), list_.size(), Poster::Cpu);
    return true;
  }

  void on_completion(Side& side, const Completion& completion) {
    if (options_.bidirectional ? completion.received : &side == &server_) {
      ++received_;
      if (ping_pongs_) server_.hca.post(server_.ends[0].queue_pair, request_from(server_, 0));
      return;
    }
    const Time now = simulation_.scheduler().now();
    if (options_.times_latency) round_trips_.push_back(now - end_);
    end_ = now;
    const std::size_t index = completion.queue_pair - side.ends.front().queue_pair;
    Window& window = side.windows[index];
    const std::int64_t newly =
        ping_pongs_ ? 1 : static_cast<std::int64_t>(completion.id) - window.completed;
    window.completed += newly;
    completed_ += newly;
    while (post_next(side, index)) {
    }
  }

  void summarise_round_trips() {
    std::sort(round_trips_.begin(), round_trips_.end());
    const double share_timed = ping_pongs_ ? 0.5 : 1;
    const auto time_at = [&](double share) {
      return share_timed * to_nanoseconds(percentile(round_trips_, share));
    };
    row_.mean_ns = share_timed * row_.time_ns;
    row_.min_ns = time_at(0);
    row_.time_ns = time_at(0.5);
    row_.p99_ns = time_at(0.99);
    row_.p999_ns = time_at(0.999);
    row_.max_ns = time_at(1);
  }

  void check_memory(PayloadScore& payload) {
    const Bytes bytes = row_.bytes;
    const auto check = [&](const std::byte* expected, const Side& side) {
      payload.compare(expected, side.target.data(0, bytes), bytes, 1,
                      &side == &client_ ? "the client's" : "the server's", 0);
    };
    if (options_.verb == Verb::FetchAdd) {
      const std::int64_t additions = messages();
      return check(reinterpret_cast<const std::byte*>(&additions), server_);
    }
    if (options_.verb != Verb::Read || options_.bidirectional)
      check(client_.source.data(0, bytes), server_);
    if (options_.verb == Verb::Read || ping_pongs_ || options_.bidirectional)
      check(server_.source.data(0, bytes), client_);
  }

  Simulation& simulation_;
  const PerftestOptions& options_;
  PerftestRow row_;
  Time end_ = 0;  ///< Of the last completion so far.
  bool ping_pongs_;
  Side client_;
  Side server_;
  std::vector<WorkRequest> list_;
  std::int64_t completed_ = 0;
  std::int64_t received_ = 0;  ///< Sends, and writes with an immediate.
  std::vector<Time> round_trips_;
};

/// Throws InputError unless the test can run at that size.
void check_size(Simulation& simulation, const PerftestOptions& options, Bytes size) {
  if (simulation.fabric().hcas() < 2) {
    throw InputError("perftest needs two nodes; set fabric.nodes to 2 or more");
  }
  const Bytes largest = options.datagrams ? simulation.fabric().config().link.mtu : kMaxMessage;
  if (size < 1 || size > largest) {
    throw InputError(fmt::format("a {} of {} bytes is outside 1 B to {}; choose another size",
                                 options.datagrams ? "datagram" : "message", size,
                                 readable_bytes(largest)));
  }
  const std::int64_t iterations = iterations_for(options, size);
  if (options.times_latency) {
    // Every round trip is kept, in a vector that doubles.
    require_memory(3.0 * sizeof(Time) * static_cast<double>(iterations),
                   fmt::format("the times of {} iterations", iterations), "lower --iters");
  } else {
    const auto queue_pairs = static_cast<double>(options.queue_pairs);
    const auto depth = static_cast<double>(std::min(options.tx_depth, iterations));
    require_memory_for_requests(queue_pairs * depth * (options.bidirectional ? 2 : 1),
                                "lower --qp or --tx-depth", queue_pairs);
  }
  if (simulation.runtime().payload) {
    require_payload_memory(4.0 * static_cast<double>(size), readable_bytes(size) + " messages");
  }
}

class PerftestDriver final : public WorkloadDriver {
 public:
  PerftestDriver(RunContext& context, PerftestOptions& options)
      : context_(context),
        options_(options),
        result_(context.result.workload.emplace<PerftestResult>()) {
    context.warn_without({Feature::Jobs}, kNoJobs);
    const bool is_atomic = options.verb == Verb::FetchAdd;
    if (options.sizes.empty()) {
      options.sizes = {is_atomic               ? kAtomicBytes
                       : options.times_latency ? 2
                       : options.datagrams     ? context.scenario.fabric.link.mtu
                                               : 64 * kKiB};
    }
    require(!options.datagrams || options.verb == Verb::Send,
            "-c UD: a datagram can only be a send; use send_bw or send_lat");
    require(!options.bidirectional || !(options.times_latency || is_atomic),
            "--bidirectional: it is for write_bw, send_bw and read_bw; leave it out");
    require(options.post_list <= options.tx_depth,
            fmt::format("--post_list {} does not fit a queue of {}; raise --tx-depth",
                        options.post_list, options.tx_depth));
    require(!is_atomic || options.sizes == std::vector{kAtomicBytes},
            "-s: an atomic has 8 bytes; leave it out");
    require(options.verb != Verb::CompareSwap, "perftest's atomic is FetchAdd; use that");
    require(std::min({options.iterations.value_or(1), options.queue_pairs, options.post_list}) > 0,
            "perftest's iterations, queue_pairs and post_list must each be at least 1");
    require(!options.times_latency || (options.queue_pairs == 1 && options.post_list == 1),
            "a latency test has one message in flight; leave queue_pairs and post_list at 1");
    require(options.service_level < kServiceLevels, "a service level is from 0 to 15");
    context.warn_without({Feature::Collectives}, "perftest runs no collective");
    if (!options.on_gpu) context.warn_without({Feature::GpuMemory}, "--use_cuda is not given");
  }

  std::vector<Bytes> sizes() const override { return options_.sizes; }

  Time measure(Simulation& simulation, Bytes size) override {
    check_size(simulation, options_, size);
    return Perftest(simulation, options_, size).run(result_.rows, context_.result.payload);
  }

  void transfer(Archive& archive) override { archive(result_.rows); }

 private:
  static constexpr Bytes kAtomicBytes = 8;

  RunContext& context_;
  const PerftestOptions& options_;
  PerftestResult& result_;
};

}  // namespace

std::vector<std::string> perftest_names() {
  return {"write_bw", "write_lat", "send_bw",   "send_lat",
          "read_bw",  "read_lat",  "atomic_bw", "atomic_lat"};
}

PerftestOptions perftest_named(const std::string& name) {
  const std::size_t test = choose("test", name, perftest_names());
  PerftestOptions options;
  options.verb = kVerbs[test / 2];
  options.times_latency = test % 2 == 1;
  return options;
}

std::string name_of(const PerftestOptions& test) {
  const auto verb = std::find(kVerbs.begin(), kVerbs.end(), test.verb) - kVerbs.begin();
  return perftest_names().at(2 * verb + (test.times_latency ? 1 : 0));
}

std::unique_ptr<WorkloadDriver> perftest_driver(RunContext& context, PerftestOptions& options) {
  return std::make_unique<PerftestDriver>(context, options);
}

}  // namespace inflight
