#include "testbenches/run/usable_memory.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"

namespace inflight::testing {
namespace {

TEST(UsableMemory, AControlGroupsLimitIsTheLeastOnItsPath) {
  const ScratchFolder folder;
  const auto limit = [&](const std::string& membership) {
    return cgroup_memory_limit(folder.write("cgroup", membership), folder.path());
  };
  for (const char* group : {"job/step", "memory/job"})
    std::filesystem::create_directories(folder.path() / group);
  folder.write("job/step/memory.max", "max\n");
  EXPECT_EQ(limit("0::/job/step\n"), std::nullopt);
  folder.write("job/memory.max", "3000\n");
  EXPECT_EQ(limit("0::/job/step\n"), 3000);
  // A container sees its own group as the root, whatever its path on the host.
  folder.write("memory.max", "2000\n");
  EXPECT_EQ(limit("0::/\n"), 2000);
  EXPECT_EQ(limit("0::/elsewhere/container\n"), 2000);

  folder.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  folder.write("memory/job/memory.limit_in_bytes", "5000\n");
  EXPECT_EQ(limit("5:cpu:/\n4:memory:/job\n"), 5000);
}

}  // namespace
}  // namespace inflight::testing
