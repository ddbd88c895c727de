#include <algorithm>
#include <map>

#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Request = ResponderBlock::Request;

constexpr std::uint32_t kHalfRange = kPsnRange / 2;

/// A whole message in one packet, which asks for an acknowledgement.
Request packet(std::uint32_t queue_pair, std::uint32_t psn) {
  return {{psn % kPsnRange, 1, true, true}, queue_pair};
}

Request with(Request request, bool Request::*flag) {
  request.*flag = true;
  return request;
}

/// One connection meets every verdict while its PSN wraps. It runs twice, since opening must
/// forget the first run.
void directed(Script<ResponderBlock>& script, const Shape& shape, RandomStream&) {
  constexpr std::uint32_t kWindow = 8;
  constexpr std::uint32_t kFirst = kPsnRange - 2;
  const auto last_pair = static_cast<std::uint32_t>(shape.queue_pairs - 1);
  script.begin({0, kWindow});
  for (const std::uint32_t pair : {0U, 0U, last_pair, last_pair}) {
    const auto at = [&](std::uint32_t offset) { return packet(pair, kFirst + offset); };
    Request opening = with(at(1), &Request::opens);
    opening.first_psn = kFirst;
    Request read = with(at(3), &Request::fetches);
    read.psns = 5;
    for (const Request& request :
         {opening, at(2), at(0), at(1), at(0), with(at(2), &Request::not_ready), at(3), at(2),
          with(at(3 + kWindow), &Request::adaptive), with(at(4 + kWindow), &Request::adaptive),
          read, read, at(1), at(8), at(8 + kHalfRange), at(9 + kHalfRange)}) {
      script.add(request);
    }
  }
}

/// How far a packet is ahead of the one expected: mostly not at all, or at an edge.
std::uint32_t draw_lead(std::uint32_t window, RandomStream& random) {
  if (random.below(2) == 0) return 0;
  const std::uint32_t leads[] = {1 + random.below(3),      kPsnRange - 1 - random.below(3),
                                 window + random.below(2), kHalfRange - random.below(2),
                                 1U << random.below(24),   random.below(kPsnRange)};
  return pick(leads, random);
}

void add_episode(Script<ResponderBlock>& script, std::uint32_t window,
                 const std::vector<std::uint32_t>& pairs, RandomStream& random) {
  const auto one_in = [&](std::uint32_t odds) { return random.below(odds) == 0; };
  ResponderBlock model({0, window});
  std::map<std::uint32_t, std::uint32_t> expected;
  script.begin({0, window});
  std::uint32_t pair = pairs.front();
  for (int count = 0; count < 800; ++count) {
    if (one_in(2)) pair = pick(pairs, random);
    Request request = packet(pair, 0);
    request.opens = one_in(40) || expected.count(pair) == 0;
    request.first_psn = one_in(3) ? kPsnRange - 1 - random.below(4) : random.below(kPsnRange);
    if (request.opens) expected[pair] = request.first_psn;
    request.psn = (expected[pair] + draw_lead(window, random)) % kPsnRange;
    request.fetches = one_in(10);
    if (request.fetches) request.psns = 1 + random.below(one_in(2) ? 4 : kHalfRange);
    request.ack_request = !one_in(3);
    request.ends_message = one_in(2);
    request.not_ready = one_in(6);
    request.adaptive = one_in(2);
    expected[pair] = model.step(request).expected;
    script.add(request);
  }
}

/// The queue pairs differ from one another in single bits, so that a lost address bit shows.
void constrained(Script<ResponderBlock>& script, const Shape& shape, RandomStream& random) {
  const auto count = static_cast<std::uint32_t>(shape.queue_pairs);
  for (const std::uint32_t window : {0U, kPsnRange - 1, 64U, random.below(kHalfRange)}) {
    std::vector<std::uint32_t> pairs{random.below(count)};
    for (std::uint32_t bit = 1; bit < count; bit *= 2) {
      pairs.push_back(std::min(pairs.front() ^ bit, count - 1));
    }
    pairs.push_back(count - 1 - pairs.front());
    add_episode(script, window, pairs, random);
  }
}

/// The message count cannot be preset, so only a long connection carries into its higher bits.
void stream(Script<ResponderBlock>& script, const Shape&, RandomStream&) {
  script.begin({0, 0});
  script.add(with(packet(0, 0), &Request::opens));
  for (std::uint32_t psn = 1; psn <= 4100; ++psn) script.add(packet(0, psn));
}

}  // namespace

std::vector<Stimulus> responder_stimuli() {
  return {{"directed", directed}, {"random", constrained}, {"stream", stream}};
}

}  // namespace inflight
