#include <algorithm>

#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Request = AllocatorBlock::Request;

/// Asks for the pairs that `wants` names, all on lane 0.
template <class Predicate>
Request request_where(int ports, Predicate wants) {
  Request request{std::vector<std::bitset<AllocatorBlock::kMaxPorts>>(ports),
                  std::vector<VirtualLane>(ports)};
  for (int input = 0; input < ports; ++input) {
    for (int output = 0; output < ports; ++output) {
      request.wanted[input][output] = wants(input, output);
    }
  }
  return request;
}

/// Each policy with each number of iterations.
std::vector<AllocatorBlock::Config> all_configs(const Shape& shape) {
  std::vector<AllocatorBlock::Config> configs;
  for (int iterations = 1; iterations <= shape.iterations; ++iterations) {
    for (const char* policy : {"islip", "round_robin"})
      configs.push_back({0, shape.ports, iterations, policy});
  }
  return configs;
}

/// Saturation from pointers in step needs every round. Then one output and one input are wanted by
/// all, until their pointers wrap.
void directed(Script<AllocatorBlock>& script, const Shape& shape, RandomStream&) {
  const int last = shape.ports - 1;
  const Request nothing = request_where(shape.ports, [](int, int) { return false; });
  const Request all = request_where(shape.ports, [](int, int) { return true; });
  const Request cross = request_where(
      shape.ports, [&](int input, int output) { return input == last || output == 0; });
  const Request mirror =
      request_where(shape.ports, [&](int input, int output) { return input + output == last; });
  for (const AllocatorBlock::Config& config : all_configs(shape)) {
    script.begin(config);
    for (int count = 0; count < std::min(shape.ports + 1, 12); ++count) script.add(all);
    script.add(nothing);
    script.add(mirror);
    for (int count = 0; count <= shape.ports; ++count) script.add(cross);
  }
}

/// From one pair to many, among a few ports so that they collide, or among all.
Request draw_request(int ports, std::uint32_t lanes, RandomStream& random) {
  Request request{std::vector<std::bitset<AllocatorBlock::kMaxPorts>>(ports), {}};
  const std::uint32_t span = random.below(4) == 0 ? ports : 1 + random.below(std::min(ports, 8));
  const std::uint32_t first_input = random.below(ports);
  const std::uint32_t first_output = random.below(ports);
  for (std::uint32_t pairs = 1 + random.below(span * std::min(span, 6U)); pairs > 0; --pairs) {
    const std::uint32_t input = (first_input + random.below(span)) % ports;
    request.wanted[input].set((first_output + random.below(span)) % ports);
  }
  for (int output = 0; output < ports; ++output) {
    request.lanes.push_back(static_cast<VirtualLane>(random.below(lanes)));
  }
  return request;
}

void random_requests(Script<AllocatorBlock>& script, const Shape& shape, RandomStream& random) {
  const int each = 300 / shape.iterations;
  for (const AllocatorBlock::Config& config : all_configs(shape)) {
    script.begin(config);
    for (const std::uint32_t lanes : {1, 2, kMaxLanes, kMaxLanes}) {
      for (int count = 0; count < each; ++count) {
        script.add(draw_request(shape.ports, lanes, random));
      }
    }
  }
}

/// A few ports all want each other, so their pointers stay in step and even the last round has a
/// choice to make.
void crowded(Script<AllocatorBlock>& script, const Shape& shape, RandomStream& random) {
  for (const AllocatorBlock::Config& config : all_configs(shape)) {
    script.begin(config);
    for (int count = 0; count < 100; ++count) {
      const int absent = static_cast<int>(random.below(12));
      script.add(request_where(shape.ports, [&](int input, int output) {
        return input < 6 && output < 6 && input != absent;
      }));
    }
  }
}

/// The same requests for longer than a fair allocator may pass any of them over.
void standing(Script<AllocatorBlock>& script, const Shape& shape, RandomStream&) {
  script.begin({0, shape.ports, shape.iterations, "islip"});
  const Request request =
      request_where(shape.ports, [](int input, int output) { return input < 3 && output < 2; });
  for (int count = 0; count < shape.ports * shape.ports + 8; ++count) script.add(request);
}

}  // namespace

std::vector<Stimulus> allocator_stimuli() {
  return {{"directed", directed},
          {"random", random_requests},
          {"crowded", crowded},
          {"standing", standing}};
}

}  // namespace inflight
