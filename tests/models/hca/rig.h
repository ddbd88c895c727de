#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "models/base/random.h"
#include "models/base/text.h"
#include "models/link/wire_observer.h"
#include "testbenches/run/scenario.h"
#include "testbenches/run/simulation.h"
#include "tests/support/action.h"
#include "tests/support/checks.h"

namespace inflight::testing {

using Data = std::vector<std::byte>;

/// Registered memory that starts out random.
struct Buffer : RegisteredBuffer {
  Buffer(Verbs& hca, Memory& memory, Bytes bytes, RandomStream& random)
      : RegisteredBuffer(hca, memory, bytes), size(bytes) {
    if (!memory.holds_bytes()) return;
    std::generate_n(data(0, bytes), bytes, [&] { return static_cast<std::byte>(random.next()); });
  }

  Data read(Bytes offset, Bytes bytes) const {
    return {data(offset, bytes), data(offset, bytes) + bytes};
  }
  Data all() const { return read(0, size); }

  std::uint64_t word(Bytes offset = 0) const {
    std::uint64_t value = 0;
    std::memcpy(&value, data(offset, sizeof value), sizeof value);
    return value;
  }
  void set_word(std::uint64_t value) const {
    std::memcpy(data(0, sizeof value), &value, sizeof value);
  }

  Bytes size;
};

/// One node's software, which keeps all its completions.
struct Host final : CompletionHandler {
  struct Seen : Completion {
    Time at;
  };

  Host(Simulation& simulation, int index)
      : hca(simulation.fabric().hca(index)),
        memory(simulation.fabric().memory(index)),
        clock(simulation.scheduler()),
        random(simulation.runtime().seed, std::to_string(index)) {}

  void on_completion(const Completion& completion) override {
    seen.push_back({completion, clock.now()});
    if (then) then(completion);
  }

  Buffer& buffer(Bytes bytes) { return buffers.emplace_back(hca, memory, bytes, random); }

  std::vector<Status> statuses() const {
    std::vector<Status> all;
    all.reserve(seen.size());
    for (const Seen& each : seen) all.push_back(each.status);
    return all;
  }

  Verbs& hca;
  Memory& memory;
  Scheduler& clock;
  RandomStream random;
  std::deque<Buffer> buffers;
  std::vector<Seen> seen;
  std::function<void(const Completion&)> then;
};

/// Notes what one port sends, and spoils the packets that it is told to.
struct Tap final : WireObserver {
  struct Sent : Packet {
    PacketBody headers;
  };

  void on_wire(const Packet& packet, LinkPhase phase) override {
    if (phase != LinkPhase::Head) return;
    // The packet is not constant, and the receiver has not seen it yet.
    if (loses && loses(sent.size())) const_cast<Packet&>(packet).damage = Damage::Body;
    sent.push_back({packet, *packet.body});
  }

  /// By their places among all that the port sends.
  void lose(const std::vector<std::size_t>& places) {
    loses = [places](std::size_t place) {
      return std::count(places.begin(), places.end(), place) > 0;
    };
  }

  std::vector<Opcode> opcodes() const {
    std::vector<Opcode> all;
    all.reserve(sent.size());
    for (const Sent& each : sent) all.push_back(each.opcode);
    return all;
  }

  std::vector<Sent> sent;
  std::function<bool(std::size_t place)> loses;
};

/// A fabric that a test drives through the verbs.
class Rig final : private Simulation::Driver {
 public:
  /// `settings` is "key=value key=value".
  explicit Rig(const std::string& settings, bool payload = true, std::uint64_t seed = 1)
      : simulation_(plan_of(settings), {seed, payload}) {
    for (int index = 0; index < fabric().hcas(); ++index) hosts_.emplace_back(simulation_, index);
  }

  Fabric& fabric() { return simulation_.fabric(); }
  Host& host(int index) { return hosts_.at(index); }
  Time now() { return simulation_.scheduler().now(); }

  QueuePairs connect(int first, int second, const QueuePairOptions& options = {}) {
    return connect_nodes(host(first).hca, host(first), host(second).hca, host(second), options);
  }

  Endpoint open_datagrams(int index) {
    QueuePairOptions options;
    options.datagrams = true;
    return host(index).hca.create_queue_pair(host(index), options);
  }

  Tap& tap(int index) {
    fabric().observe({index, 0}, taps_.emplace_back());
    return taps_.back();
  }

  void at(Time time, std::function<void()> action) {
    simulation_.scheduler().schedule(actions_.emplace_back(std::move(action)), time);
  }

  /// Until nothing more can happen. Throws unless Fabric::unfinished() is then empty.
  void run() { simulation_.run(*this); }

  std::int64_t counter(int index, const std::string& name) {
    return counter_value(list_counters(fabric().plan(), fabric().statistics()),
                         fabric().topology().devices.at(index).name, name)
        .value();
  }

 private:
  static FabricPlan plan_of(const std::string& settings) {
    Scenario scenario;
    scenario.settings.assign("fabric.check_links=true");
    for (const std::string& each : split(settings, " ")) scenario.settings.assign(each);
    return scenario.fit({});
  }

  double progress() const override { return 0; }
  std::vector<std::string> unfinished() const override { return {}; }

  Simulation simulation_;
  std::deque<Host> hosts_;
  std::deque<Tap> taps_;
  std::deque<Action> actions_;
};

inline WorkRequest work(Verb verb, MemoryAddress local, MemoryAddress remote, Bytes bytes,
                        std::optional<std::uint32_t> immediate = {}) {
  WorkRequest request;
  request.verb = verb;
  request.local = local;
  request.remote = remote;
  request.bytes = bytes;
  request.immediate = immediate;
  return request;
}

inline WorkRequest atomic(Verb verb, MemoryAddress local, MemoryAddress remote,
                          std::uint64_t operand, std::uint64_t compare = 0) {
  WorkRequest request = work(verb, local, remote, 8);
  request.operand = operand;
  request.compare = compare;
  return request;
}

inline WorkRequest datagram(MemoryAddress local, Bytes bytes, const Endpoint& destination,
                            std::optional<std::uint32_t> immediate = {}) {
  WorkRequest request = work(Verb::Send, local, {}, bytes, immediate);
  request.destination = destination;
  return request;
}

/// A client and a server on one switch, with a connection, a buffer each, and packets of 1 KiB.
struct Pair {
  static constexpr Bytes kMtu = kKiB;

  explicit Pair(const std::string& settings = "", const QueuePairOptions& options = {})
      : rig("fabric.nodes=3 link.mtu=1KiB " + settings), ends(rig.connect(0, 1, options)) {}

  /// Numbers the requests from 0.
  void post(WorkRequest request) {
    request.id = posted++;
    client.hca.post(ends.first, request);
  }
  /// Between the same places in the two buffers.
  void post(Verb verb, Bytes offset, Bytes bytes, std::optional<std::uint32_t> immediate = {}) {
    post(work(verb, local.at(offset), remote.at(offset), bytes, immediate));
  }
  void receive(Bytes offset, Bytes bytes, std::uint64_t id = 0) const {
    server.hca.post_receive(ends.second, {id, remote.at(offset), bytes});
  }

  Rig rig;
  QueuePairs ends;
  Host& client = rig.host(0);
  Host& server = rig.host(1);
  Buffer& local = client.buffer(64 * kKiB);
  Buffer& remote = server.buffer(64 * kKiB);
  Tap& requests = rig.tap(0);
  Tap& replies = rig.tap(1);
  std::uint64_t posted = 0;
};

}  // namespace inflight::testing
