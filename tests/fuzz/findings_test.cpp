// What the fuzzers have found, each cut down to its cause, with the answer that it should get.

#include "models/base/errors.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

std::string refusal(const std::string& parser, const std::string& input) {
  return message_of<InputError>([&] { parsers().find(parser)(input); });
}

// Otherwise a target might fuzz nothing.
TEST(FuzzTargets, EachReadsItsInput) {
  const Registry<Parser> all = parsers();
  for (const std::string& parser : all.names()) {
    // These two take any text.
    if (parser == "words" || parser == "encodings") continue;
    EXPECT_THAT(refusal(parser, "{not a file of any format\n"),
                ::testing::Not(::testing::IsEmpty()))
        << parser;
  }
}

}  // namespace
}  // namespace inflight::testing
