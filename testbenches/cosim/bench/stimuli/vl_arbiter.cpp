
#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Request = VlArbiterBlock::Request;

constexpr Bytes kMaxSize = 8191;
constexpr int kNoLimit = 255;

/// Entries beyond the build's are left out.
VlArbiterBlock::Config config(ArbitrationTable high, ArbitrationTable low, int limit, bool carry) {
  return {0, std::make_shared<LaneTables>(std::move(high), std::move(low), limit, carry)};
}

void repeat(Script<VlArbiterBlock>& script, int count, unsigned contenders, Bytes size) {
  Request request{contenders, {}};
  request.sizes.fill(size);
  for (; count > 0; --count) script.add(request);
}

/// No lane, and each alone, with weight and without; then debts from none to the longest.
void directed(Script<VlArbiterBlock>& script, const Shape&, RandomStream&) {
  for (const bool carry : {true, false}) {
    const ArbitrationTable light{{0, 1}, {14, 1}, {7, 0}, {3, 2}};
    const ArbitrationTable heavy{{8, 255}, {5, 128}, {8, 3}};
    for (const bool is_light_high : {true, false}) {
      script.begin(config(is_light_high ? light : heavy, is_light_high ? heavy : light, 0, carry));
      repeat(script, 1, 0, 64);
      for (int lane = 0; lane < kMaxLanes; ++lane) repeat(script, 1, 1U << lane, 4096);
      for (const Bytes size : {kMaxSize, Bytes{0}, Bytes{1}, Bytes{64}, Bytes{65}}) {
        for (const unsigned contenders : {0x4001, 0x0120, 0x7fff}) {
          repeat(script, 8, contenders, size);
        }
      }
    }
  }
}

/// The high table sends up to each limit, exactly and to one byte short, and then without one.
void limits(Script<VlArbiterBlock>& script, const Shape&, RandomStream&) {
  for (const int limit : {0, 1, 2, 127, 128, 254, kNoLimit}) {
    script.begin(config({{1, 200}}, {{2, 4}}, limit, true));
    repeat(script, limit + 2, 0b110, 4096);
    repeat(script, 1, 0b110, 4095);
    repeat(script, limit + 4, 0b110, 4096);
  }
}

/// Unused entries are anywhere, and a lane may have several.
ArbitrationTable draw_table(int entries, const std::vector<VirtualLane>& lanes,
                            RandomStream& random) {
  const std::uint32_t used_in_eight = 1 + random.below(8);
  const std::uint32_t heaviest = random.below(2) == 0 ? 255 : 1U << random.below(8);
  ArbitrationTable table(random.below(8) == 0 ? random.below(entries) : entries);
  for (ArbitrationEntry& entry : table) {
    entry.lane = pick(lanes, random);
    entry.weight =
        random.below(8) < used_in_eight ? 1 + static_cast<int>(random.below(heaviest)) : 0;
  }
  return table;
}

Request draw_request(RandomStream& random) {
  const unsigned some = random.below(1U << kMaxLanes);
  const unsigned most = some | random.below(1U << kMaxLanes);
  const unsigned choices[] = {1U << random.below(kMaxLanes), some, some, most};
  Request request{pick(choices, random), {}};
  const std::uint32_t bound = random.below(2) == 0 ? kMaxSize + 1 : 64U << random.below(7);
  for (Bytes& size : request.sizes) size = random.below(bound);
  return request;
}

void random_tables(Script<VlArbiterBlock>& script, const Shape& shape, RandomStream& random) {
  for (int episode = 0; episode < 32; ++episode) {
    std::vector<VirtualLane> lanes(2 + random.below(kMaxLanes));
    for (VirtualLane& lane : lanes) lane = static_cast<VirtualLane>(random.below(kMaxLanes));
    ArbitrationTable high = draw_table(shape.entries, lanes, random);
    ArbitrationTable low = draw_table(shape.entries, lanes, random);
    const std::uint32_t limit = random.below(episode % 4 == 0 ? kNoLimit + 1 : 4);
    script.begin(
        config(std::move(high), std::move(low), static_cast<int>(limit), episode % 5 != 0));
    for (int count = 0; count < 60 + 2 * shape.entries; ++count) script.add(draw_request(random));
  }
}

/// The same contenders for long enough that their shares show: by weight, and by the high limit.
void standing(Script<VlArbiterBlock>& script, const Shape&, RandomStream&) {
  for (const auto& [first, second] : {std::pair<VirtualLane, VirtualLane>{1, 2}, {2, 1}}) {
    script.begin(config({}, {{first, 48}, {second, 16}}, 0, true));
    repeat(script, 300, 0b110, 1024);
    script.begin(config({{first, 16}}, {{second, 16}}, 1, true));
    repeat(script, 300, 0b110, 1024);
  }
}

}  // namespace

std::vector<Stimulus> vl_arbiter_stimuli() {
  return {{"directed", directed},
          {"limits", limits},
          {"random", random_tables},
          {"standing", standing}};
}

}  // namespace inflight
