#include <fmt/core.h>
#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>
#include <cmath>
#include <random>

#include "models/base/containers.h"
#include "testbenches/analysis/explore/command_words.h"
#include "testbenches/analysis/explore/curves.h"
#include "testbenches/analysis/explore/draws.h"
#include "testbenches/analysis/explore/json_reading.h"
#include "testbenches/analysis/explore/ladder.h"
#include "testbenches/analysis/explore/search.h"

namespace inflight::explore {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

struct SomeSettings {
  SomeSettings() {
    settings.add(size, Unit::Size, {"a.size", "100B", "64B", "1KiB", Origin::Assumed, ""});
    settings.add(count, Unit::Count, {"a.count", "auto", "1", "16", Origin::Assumed, ""});
    settings.add(rate, Unit::Rate,
                 {"a.rate", "400Gb/s", "100Gb/s", "800Gb/s", Origin::Assumed, ""});
    settings.add_power_of_two(word, Unit::Size,
                              {"a.word", "64B", "64B", "256B", Origin::Assumed, ""});
    settings.add(share, {"a.share", "1", "0", "1", Origin::Assumed, ""});
    settings.add(name, {}, {"a.name", "", "", "", Origin::Assumed, ""});
    settings.apply_defaults();
  }
  Strings labels(const std::string& text) const { return parse_axis(text, settings).labels; }

  std::int64_t size = 0;
  std::int64_t count = 0;
  std::int64_t rate = 0;
  std::int64_t word = 0;
  double share = 0;
  std::string name;
  Settings settings;
};

TEST(Axis, RangesDoubleOrAddAndEndAtTheirTop) {
  const SomeSettings some;
  EXPECT_THAT(some.labels("a.size=128B..1KiB"), ElementsAre("128B", "256B", "512B", "1KiB"));
  EXPECT_THAT(some.labels(" A.Count = auto, 3..8 "), ElementsAre("auto", "3", "6", "8"));
  EXPECT_THAT(some.labels("a.share=0.1..0.4+0.1"), ElementsAre("0.1", "0.2", "0.3", "0.4"));
  EXPECT_THAT(some.labels("a.name=0,1;1..2"), ElementsAre("0,1", "1..2"));
  EXPECT_THAT(some.labels("--size=1K..4K"), ElementsAre("1KiB", "2KiB", "4KiB"));
  EXPECT_THAT(some.labels("calls=1..4,5..8"), ElementsAre("1..4", "5..8"));
}

std::vector<std::int64_t> coarse_values(const Ladder& ladder) {
  return transformed(ladder.coarse, [&](int step) { return ladder.values[step]; });
}

TEST(Ladder, HasFourCoarseStepsToADoublingAndTheGivenValue) {
  const SomeSettings some;
  EXPECT_THAT(coarse_values(parse_ladder("a.count", some.settings)),
              ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16));
  const Ladder ladder = parse_ladder("a.size=70B..200B", some.settings);
  EXPECT_THAT(coarse_values(ladder), ElementsAre(70, 80, 96, 100, 112, 128, 160, 192, 200));
  EXPECT_EQ(ladder.values.at(ladder.given.value_or(0)), 100);
}

TEST(Ladder, FineStepsAreRoundAndAtMostFivePercentApart) {
  const SomeSettings some;
  EXPECT_THAT(parse_ladder("a.size=256B..448B", some.settings).values,
              ElementsAre(256, 264, 272, 280, 288, 296, 304, 312, 320, 336, 352, 368, 384, 400, 416,
                          432, 448));
  EXPECT_THAT(parse_ladder("a.count=8..12", some.settings).values, ElementsAre(8, 9, 10, 11, 12));
  for (const char* key : {"a.size", "a.count", "a.rate"}) {
    const std::vector<std::int64_t> values = parse_ladder(key, some.settings).values;
    for (std::size_t step = 1; step < values.size(); ++step) {
      EXPECT_GT(values[step], values[step - 1]);
      EXPECT_LE(values[step], std::max(values[step - 1] + 1, values[step - 1] * 105 / 100));
    }
  }
  for (const std::int64_t rate : parse_ladder("a.rate", some.settings).values)
    EXPECT_EQ(rate % 1'000'000'000, 0) << rate;
}

TEST(Ladder, AListOrAPowerOfTwoHasNoFineSteps) {
  const SomeSettings some;
  EXPECT_THAT(parse_ladder("a.count=9,3", some.settings).values, ElementsAre(3, 9));
  EXPECT_THAT(parse_ladder("a.count=4..12+4", some.settings).values, ElementsAre(4, 8, 12));
  EXPECT_THAT(parse_ladder("a.word", some.settings).values, ElementsAre(64, 128, 256));
}

TEST(ExactJson, GivesBackEveryDoubleAndRefusesAPart) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const double value = std::ldexp(std::generate_canonical<double, 64>(random), trial % 60 - 30);
    const json::object read =
        parse_object(fmt::format(R"({{"x": {}}})", value)).value_or(json::object());
    ASSERT_EQ(read.at("x").to_number<double>(), value);
    ASSERT_EQ(parse_object(json::serialize(read)), read);
  }
  for (const char* text : {"", R"({"x": 1)", R"({"x": 1} {})", "[]"})
    EXPECT_FALSE(parse_object(text)) << text;
}

TEST(Confidence, IsStudentsAsTabulated) {
  EXPECT_NEAR(confidence_half_width({1, 3}), 12.706, 0.001);
  EXPECT_NEAR(confidence_half_width({1, 2, 3, 4, 5}), 2.776 * std::sqrt(2.5 / 5), 0.001);
  EXPECT_EQ(confidence_half_width({0.1, 0.1, 0.1}), 0);
}

std::vector<std::size_t> knees_of(const std::vector<double>& times) {
  Axis axis{"a.size", {}, {}};
  std::vector<Sample> samples;
  for (const double time : times) {
    axis.values.emplace_back(samples.size());
    samples.push_back({{static_cast<int>(samples.size())}, time});
  }
  std::vector<std::size_t> places;
  for (const Knee& knee : find_knees({axis}, samples)) places.push_back(knee.sample);
  return places;
}

TEST(Knee, IsWhereASlopeMeetsALevelStretch) {
  EXPECT_THAT(knees_of({400, 200, 101, 100, 100}), ElementsAre(2));
  EXPECT_THAT(knees_of({100, 101, 150, 300}), ElementsAre(1));
  EXPECT_THAT(knees_of({400, 100, 150, 100, 100}), ElementsAre(3));
  EXPECT_THAT(knees_of({400, 200, 100, 50}), IsEmpty());
  EXPECT_THAT(knees_of({100, 101, 100}), IsEmpty());
}

TEST(ParetoFront, HoldsExactlyThePointsThatNoneBeats) {
  std::mt19937 random(2);
  std::vector<Sample> samples(200);
  for (Sample& each : samples) {
    each.area_mm2 = 1 + std::generate_canonical<double, 32>(random);
    each.time_ns = 1 / each.area_mm2 + std::generate_canonical<double, 32>(random) / 10;
  }
  std::vector<std::size_t> unbeaten;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    if (std::none_of(samples.begin(), samples.end(), [&](const Sample& other) {
          return other.area_mm2 < samples[index].area_mm2 && other.time_ns < samples[index].time_ns;
        }))
      unbeaten.push_back(index);
  }
  EXPECT_THAT(pareto_front(samples), ::testing::UnorderedElementsAreArray(unbeaten));
}

/// A search whose simulations are a formula.
struct Oracle {
  Oracle(const Steps& tops, std::function<bool(const Steps&)> its_rule, const Search::Cost& cost)
      : rule(std::move(its_rule)),
        search(
            tops,
            [this](const std::vector<Steps>& candidates) {
              std::vector<bool> verdicts;
              for (const Steps& each : candidates) {
                EXPECT_TRUE(seen.insert(each).second) << "simulated twice";
                verdicts.push_back(rule(each));
              }
              return verdicts;
            },
            cost) {}

  void expect_confirmed(const Steps& answer) const {
    EXPECT_TRUE(rule(answer) && seen.count(answer) == 1);
    for (std::size_t key = 0; key < answer.size(); ++key) {
      Steps below = answer;
      if (--below[key] < 0) continue;
      EXPECT_TRUE(!rule(below) && seen.count(below) == 1);
    }
  }

  std::function<bool(const Steps&)> rule;
  std::set<Steps> seen;
  Search search;
};

double first_step(const Steps& steps) { return steps[0]; }

TEST(Search, FindsEveryThresholdInAFewLooks) {
  for (int needed = 0; needed <= 96; ++needed) {
    const auto rule = [&](const Steps& steps) { return steps[0] >= needed; };
    Oracle fresh({96}, rule, first_step);
    EXPECT_EQ(fresh.search.find({}), Steps{needed});
    EXPECT_LE(fresh.seen.size(), 13);
    Oracle guided({96}, rule, first_step);
    EXPECT_EQ(guided.search.refine({40}), Steps{needed});
  }
}

TEST(Search, CopesWithACurveThatIsNotSmooth) {
  Oracle too_much(
      {96}, [](const Steps& steps) { return steps[0] >= 20 && steps[0] < 30; }, first_step);
  EXPECT_EQ(too_much.search.find({}), Steps{20});
  for (int hole = 21; hole < 96; ++hole) {
    Oracle holed(
        {96}, [&](const Steps& steps) { return steps[0] >= 20 && steps[0] != hole; }, first_step);
    EXPECT_EQ(holed.search.find({}), Steps{20}) << hole;
  }
  Oracle never(
      {96}, [](const Steps&) { return false; }, first_step);
  EXPECT_FALSE(never.search.find({}));
}

TEST(Search, ConfirmsItsAnswerWhateverTheVerdicts) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Steps tops(1 + seed % 3, 30);
    const auto rule = [&](const Steps& steps) {
      std::seed_seq mixed(steps.begin(), steps.end());
      return steps == tops || (std::minstd_rand(mixed)() / 7 + seed) % 5 < 2;
    };
    Oracle oracle(tops, rule,
                  [](const Steps& steps) { return steps.front() + 0.3 * steps.back(); });
    oracle.expect_confirmed(oracle.search.look_around(oracle.search.find({}).value_or(tops)));
  }
}

TEST(Search, NarrowsTheDearestKeyFirstAndConfirmsEach) {
  // There is slack for three steps, on either key.
  const auto rule = [](const Steps& steps) { return steps[0] + steps[1] >= 29; };
  Oracle oracle({30, 30}, rule, [](const Steps& steps) { return steps[0] + 2.0 * steps[1]; });
  const Steps answer = oracle.search.narrow({16, 16}, {12, 12});
  EXPECT_EQ(answer, (Steps{16, 13}));
  oracle.expect_confirmed(answer);
}

TEST(Search, ComesNearTheCheapestOfAGridWhereKeysTradeOff) {
  std::mt19937 random(3);
  const auto size = [](int step) { return std::exp2(step / 4.0); };
  for (int trial = 0; trial < 100; ++trial) {
    const int product = 20 + static_cast<int>(random() % 50);
    const int floor = static_cast<int>(random() % 20);
    const double weight = size(static_cast<int>(random() % 40) - 20);
    const auto rule = [&](const Steps& steps) {
      return steps[0] + steps[1] >= product && steps[1] >= floor;
    };
    const auto cost = [&](const Steps& steps) { return size(steps[0]) + weight * size(steps[1]); };
    double cheapest = cost({48, 48});
    for (int place = 0; place < 49 * 49; ++place) {
      if (const Steps steps{place / 49, place % 49}; rule(steps))
        cheapest = std::min(cheapest, cost(steps));
    }
    Oracle oracle({48, 48}, rule, cost);
    const Steps answer = oracle.search.find({}).value_or(Steps{0, 0});
    oracle.expect_confirmed(answer);
    EXPECT_LE(cost(answer), 1.01 * cheapest);
    EXPECT_LT(oracle.seen.size(), 49 * 49 / 25);
  }
}

}  // namespace
}  // namespace inflight::explore
