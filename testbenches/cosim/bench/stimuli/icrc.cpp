// Packets for the ICRC block: with and without a GRH, cut into beats of every length.

#include "models/link/wire_format.h"
#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Request = IcrcBlock::Request;
using Beats = std::vector<Request>;

/// Makes random packets. The bytes past the words that count are random too.
class Packets {
 public:
  Packets(const Shape& shape, RandomStream& random)
      : bytes_(static_cast<std::uint32_t>(shape.bytes)), random_(random) {}

  std::uint32_t beat_words() const { return bytes_ / 4; }

  /// With a beat of each of these numbers of words.
  Beats make(bool has_grh, const std::vector<std::uint32_t>& lengths) {
    Beats beats;
    for (const std::uint32_t words : lengths) {
      beats.push_back({false, words, std::vector<std::uint8_t>(bytes_)});
      for (std::uint8_t& byte : beats.back().data) byte = static_cast<std::uint8_t>(random_.next());
    }
    std::uint8_t& next_header = beats.front().data[1];
    next_header = static_cast<std::uint8_t>((next_header & ~3U) | (has_grh ? 3 : random_.below(3)));
    beats.back().last = true;
    return beats;
  }

 private:
  std::uint32_t bytes_;
  RandomStream& random_;
};

/// Replaces the last word with the CRC of the rest, XORed with `error`.
void seal(Beats& beats, std::uint32_t error = 0) {
  IcrcBlock model({});
  std::uint32_t crc = 0;
  for (Request beat : beats) {
    if (beat.last) --beat.words;
    if (beat.words > 0) crc = model.step(beat).crc;
  }
  Request& last = beats.back();
  for (std::uint32_t byte = 0; byte < kIcrcBytes; ++byte) {
    last.data[4 * (last.words - 1) + byte] = static_cast<std::uint8_t>((crc ^ error) >> 8 * byte);
  }
}

void add(Script<IcrcBlock>& script, const Beats& beats) {
  for (const Request& beat : beats) script.add(beat);
}

void directed(Script<IcrcBlock>& script, const Shape& shape, RandomStream& random) {
  Packets packets(shape, random);
  const std::uint32_t full = packets.beat_words();
  for (const bool has_grh : {false, true}) {
    script.begin({});
    for (std::uint32_t words = 1; words <= full; ++words) {
      for (const auto& lengths : {std::vector{words}, {full, words}, {full, words, full}}) {
        Beats beats = packets.make(has_grh, lengths);
        seal(beats);
        add(script, beats);
      }
    }
    for (int bit = 0; bit < 32; ++bit) {
      Beats beats = packets.make(has_grh, {full, 1});
      seal(beats, 1U << bit);
      add(script, beats);
    }
    // A right CRC that is not at the end, and then a packet that the reset cuts short.
    Beats beats = packets.make(has_grh, {full});
    seal(beats);
    beats.back().last = false;
    add(script, beats);
  }
  script.begin({});
  add(script, packets.make(false, {full}));
}

void random_packets(Script<IcrcBlock>& script, const Shape& shape, RandomStream& random) {
  Packets packets(shape, random);
  const std::uint32_t full = packets.beat_words();
  for (int episode = 0; episode < 4; ++episode) {
    script.begin({});
    for (int packet = 0; packet < 120; ++packet) {
      std::vector<std::uint32_t> lengths(1 + random.below(random.below(8) == 0 ? 33 : 4), full);
      for (std::uint32_t& words : lengths) {
        if (&words == &lengths.back() || random.below(4) == 0) words = 1 + random.below(full);
      }
      Beats beats = packets.make(random.below(2) == 0, lengths);
      seal(beats);
      if (random.below(3) == 0) {
        Request& beat = beats[random.below(static_cast<std::uint32_t>(beats.size()))];
        beat.data[random.below(4 * beat.words)] ^= static_cast<std::uint8_t>(1 << random.below(8));
      }
      add(script, beats);
    }
  }
}

}  // namespace

std::vector<Stimulus> icrc_stimuli() {
  return {{"directed", directed}, {"random", random_packets}};
}

}  // namespace inflight
