#include <gtest/gtest.h>

#include "models/switch/shared_buffer/shared_buffer_datapath.h"

namespace inflight::testing {
namespace {

// SONiC's profile for the SN5600. It allows for 9 KB frames and 3 cells' waste in 1, and we for a
// longer pipeline.
TEST(Headroom, IsNearWhatARealSwitchIsGiven) {
  for (const auto& [gbits, metres, bytes] : {std::tuple(400, 5, 231424),
                                             {400, 40, 283648},
                                             {400, 300, 677888},
                                             {800, 5, 257024},
                                             {800, 40, 362496},
                                             {800, 300, 1150976}}) {
    LinkConfig link;
    link.layer = "ethernet";
    link.rate = gbits * BitRate{1'000'000'000};
    link.length = metres * 1000;
    SwitchConfig chip;
    chip.stages = {130, 170, 50, 100, 100, 50};
    EXPECT_NEAR(192.0 * headroom_of(chip, link), bytes, 0.3 * bytes) << gbits << " " << metres;
  }
}

}  // namespace
}  // namespace inflight::testing
