#include <gtest/gtest.h>

#include "models/base/random.h"
#include "models/switch/shared_buffer/admission_block.h"
#include "tests/rtl/clocked_rtl.h"

namespace inflight::testing {
namespace {

using Block = AdmissionBlock;
constexpr std::uint32_t kPool = 100000;

Block::Config config(int alpha) {
  return {0, 16, {kPool, alpha}, {kPool, alpha}, 10, 100, 1000, 3000, Block::kCertain / 4};
}

struct Rtl : ClockedRtl<Block> {
  explicit Rtl(const Block::Config& config) : ClockedRtl("admission", config) {}
};

template <class>
class Admission : public ::testing::Test {};
using ModelAndRtl = ::testing::Types<Block, Rtl>;
TYPED_TEST_SUITE(Admission, ModelAndRtl, );

TYPED_TEST(Admission, CongestedQueuesSettleAtTheClosedForm) {
  for (const auto& [code, alpha] : {std::pair(4, 0.125), {7, 1.0}, {10, 8.0}}) {
    for (const std::uint32_t queues : {1, 2, 7, 16}) {
      for (const bool lossless : {false, true}) {
        TypeParam block(config(code));
        std::uint32_t depth = 0;
        for (std::uint32_t turn = 0; turn < kPool + 1000; ++turn) {
          depth =
              block.step({false, lossless, turn % queues, turn % queues, 1, 0, false, 0}).queued;
        }
        EXPECT_NEAR(depth, 10 + kPool * alpha / (1 + queues * alpha), 10) << alpha << " " << queues;
      }
    }
  }
}

TYPED_TEST(Admission, MarksRiseEvenlyToPmaxAndThenJumpToAll) {
  RandomStream random(1, "marks");
  for (const auto& [depth, share] :
       {std::pair(1000U, 0.0), {2000U, 0.125}, {3000U, 0.25}, {3001U, 1.0}}) {
    TypeParam block(config(Block::kEndlessAlpha));
    for (std::uint32_t cell = 0; cell < depth; ++cell)
      block.step({false, false, 0, 0, 1, 0, false, 0});
    double marked = 0;
    for (int count = 0; count < 20000; ++count) {
      marked += block.step({false, false, 0, 0, 1, 0, true, random.below(Block::kCertain)}).marked;
      block.step({true, false, 0, 0, 1, 0, false, 0});
    }
    EXPECT_NEAR(marked / 20000, share, share == 0 || share == 1 ? 0 : 0.01);
  }
}

TYPED_TEST(Admission, APauseEndsAnOffsetUnderTheThreshold) {
  TypeParam block(config(Block::kAlphaOne));
  const Block::Request packet{false, true, 0, 0, 1, 50, false, 0};
  Block::Request release = packet;
  release.releases = true;
  Block::Result result{};
  while (!result.xoff) result = block.step(packet);
  EXPECT_EQ(result.queued, 10 + kPool / 2 + 1);
  while (!result.dropped) result = block.step(packet);
  EXPECT_EQ(result.queued, 10 + kPool / 2 + 50);
  while (!result.xon) result = block.step(release);
  // Each cell that leaves also raises the threshold by one.
  EXPECT_EQ(result.queued, 10 + kPool / 2 - 100 / 2);
}

}  // namespace
}  // namespace inflight::testing
