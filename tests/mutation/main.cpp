// Plants faults in the RTL, one at a time, and counts those that "inflight verify" catches.

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "models/base/text.h"
#include "tests/mutation/equivalents.h"
#include "tests/mutation/workshop.h"

namespace inflight::mutation {
namespace {

constexpr int kMinMutants = 200;
constexpr int kMinPercentCaught = 95;

struct Block {
  std::string name;
  std::vector<std::string> file_prefixes;
  int sample;  ///< Of mutants that compile.
};

// The names are those of workshop/CMakeLists.txt.
const std::vector<Block> kBlocks{{"pipe", {"ifl_pipe"}, 12},
                                 {"credit.sender", {"ifl_credit_sender"}, 16},
                                 {"credit.receiver", {"ifl_credit_receiver"}, 16},
                                 {"vl_arbiter", {"ifl_vl_"}, 32},
                                 {"allocator", {"ifl_allocator"}, 32},
                                 {"voq", {"ifl_voq", "ifl_sram"}, 32},
                                 {"alu", {"ifl_alu"}, 48},
                                 {"aggregator", {"ifl_aggregator"}, 32},
                                 {"icrc", {"ifl_icrc", "ifl_stages"}, 24},
                                 {"responder", {"ifl_responder"}, 32},
                                 {"admission", {"ifl_admission"}, 32},
                                 {"switch", {"ifl_switch", "ifl_fifo", "ifl_round_robin"}, 60},
                                 {"reducer", {"ifl_reducer"}, 40}};

struct Options {
  std::uint64_t seed = 1;
  bool takes_all = false;
  std::vector<Block> blocks;
};

struct Score {
  int possible = 0;
  std::map<Fate, int> fates;

  int count(Fate fate) const { return fates.count(fate) > 0 ? fates.at(fate) : 0; }
  int caught() const { return count(Fate::Mismatch) + count(Fate::Assertion); }
  int planted() const { return caught() + count(Fate::Survived) + count(Fate::TimedOut); }
};

Options parse(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  names.reserve(kBlocks.size());
  for (const Block& block : kBlocks) names.push_back(block.name);
  Options options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--seed" && word + 1 != words.end()) {
      options.seed = std::stoull(*++word);
    } else if (*word == "--all") {
      options.takes_all = true;
    } else if (word->rfind('-', 0) == 0) {
      throw std::runtime_error("usage: inflight_mutate [--seed N] [--all] [BLOCK...]");
    } else {
      options.blocks.push_back(kBlocks[choose("block", *word, names)]);
    }
  }
  return options;
}

class MutationRun {
 public:
  explicit MutationRun(Options options) : options_(std::move(options)) {}

  bool passes() {
    const bool is_whole = options_.blocks.empty();
    print_row("block", "possible", "planted", "caught", "by assertion", "survived", "timed out",
              "did not compile");
    for (const Block& block : is_whole ? kBlocks : options_.blocks) print(block.name, run(block));
    print("total", total_);
    fmt::print("Caught {:.1f}% with seed {}.\n", 100.0 * total_.caught() / total_.planted(),
               options_.seed);
    if (is_whole && (total_.planted() < kMinMutants ||
                     100 * total_.caught() < kMinPercentCaught * total_.planted())) {
      complaints_ +=
          fmt::format("The goal is {}% of at least {}.\n", kMinPercentCaught, kMinMutants);
    }
    fmt::print("{}", complaints_);
    return complaints_.empty();
  }

 private:
  std::vector<Mutant> candidates_for(const Block& block) const {
    std::vector<Mutant> mutants;
    for (const std::string& file : split(workshop_.source_of("inflight.f"), "\n")) {
      const auto starts_it = [&](const std::string& prefix) {
        return file.find("/" + prefix) != std::string::npos;
      };
      if (std::none_of(block.file_prefixes.begin(), block.file_prefixes.end(), starts_it)) continue;
      const std::vector<Mutant> more = mutants_of(file, workshop_.source_of(file));
      mutants.insert(mutants.end(), more.begin(), more.end());
    }
    shuffle(mutants, options_.seed);
    return mutants;
  }

  Score run(const Block& block) {
    workshop_.require_sound(block.name);
    const std::vector<Mutant> mutants = candidates_for(block);
    Score score{static_cast<int>(mutants.size()), {}};
    total_.possible += score.possible;
    for (const Mutant& mutant : mutants) {
      if (!options_.takes_all && score.planted() == block.sample) break;
      const Fate fate = workshop_.try_mutant(block.name, mutant);
      ++score.fates[fate];
      ++total_.fates[fate];
      judge(mutant, fate);
    }
    return score;
  }

  void judge(const Mutant& mutant, Fate fate) {
    constexpr const char* kFates[] = {"was caught", "was caught by an assertion", "survived",
                                      "timed out", "did not compile"};
    const std::string entry =
        fmt::format("- file: {}  # line {}, {}\n  from: \"{}\"\n  to: \"{}\"\n", mutant.file,
                    mutant.line, kFates[static_cast<int>(fate)], mutant.from, mutant.to);
    log_ << entry << std::flush;
    const bool is_explained = equivalents_.count(mutant.key()) > 0;
    if (fate == Fate::TimedOut || (fate == Fate::Survived && !is_explained)) {
      complaints_ += "Add stimulus for this, or explain it in equivalents.yaml:\n" + entry;
    } else if (fate != Fate::Survived && is_explained) {
      complaints_ += "equivalents.yaml is wrong to list this:\n" + entry;
    }
  }

  template <class... Cells>
  static void print_row(const Cells&... cells) {
    fmt::print("{:<16}{:>9}{:>9}{:>8}{:>14}{:>10}{:>11}{:>17}\n", cells...);
    std::fflush(stdout);
  }

  static void print(const std::string& name, const Score& score) {
    print_row(name, score.possible, score.planted(), score.caught(), score.count(Fate::Assertion),
              score.count(Fate::Survived), score.count(Fate::TimedOut),
              score.count(Fate::DidNotCompile));
  }

  Options options_;
  Workshop workshop_{INFLIGHT_RTL_DIR, INFLIGHT_WORK_DIR};
  std::map<std::string, std::string> equivalents_ = load_equivalents(INFLIGHT_EQUIVALENTS);
  std::ofstream log_{INFLIGHT_WORK_DIR "/mutants.yaml"};
  Score total_;
  std::string complaints_;
};

}  // namespace
}  // namespace inflight::mutation

int main(int argc, char** argv) {
  using namespace inflight::mutation;
  try {
    return MutationRun(parse({argv + 1, argv + argc})).passes() ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
