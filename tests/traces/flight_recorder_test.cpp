// Dumps as people have them: pickled, wrapped and empty.

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "tests/support/checks.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using namespace std::string_literals;
using Texts = std::vector<std::string>;
using ::testing::ElementsAre;

Trace load_dumps(const Texts& files) {
  const ScratchFolder folder;
  for (std::size_t rank = 0; rank < files.size(); ++rank)
    folder.write(fmt::format("nccl_trace_rank_{}", rank), files[rank]);
  Trace trace = load_trace(folder.path());
  check_workload(trace.workload);
  return trace;
}

std::string refusal(const Texts& files) {
  return message_of<InputError>([&] { load_dumps(files); });
}

std::string real_pickle(int rank) {
  return read_file(source_path(
      fmt::format("tests/data/pytorch_2.11/ddp/flight_recorder_pickle/nccl_trace_rank_{}", rank)));
}

std::string text(const std::string& letters) {
  return "\x8c"s + static_cast<char>(letters.size()) + letters;
}

std::string pickle_of(const std::string& entries) {
  return "\x80\x02}(" + text("entries") + entries + "u.";
}

TEST(Pickle, GivesTheDurationsOfTheJsonDumpAndMayLieBesideIt) {
  const std::filesystem::path root = source_path("tests/data/pytorch_2.11/ddp");
  const Workload json = load_trace(root / "flight_recorder").workload;
  const ScratchFolder folder;
  for (int rank = 0; rank < 4; ++rank) {
    folder.write(fmt::format("rank_{}", rank), real_pickle(rank));
    folder.write(fmt::format("rank_{}.json", rank),
                 read_file(root / fmt::format("flight_recorder/rank{}.json.gz", rank)));
  }
  const Workload pickled = load_trace(folder.path()).workload;
  ASSERT_EQ(pickled.collectives.size(), 18U);
  EXPECT_GT(pickled.collectives[0].captured, 0);
  for (std::size_t index = 0; index < 18; ++index)
    EXPECT_EQ(pickled.collectives[index].captured, json.collectives.at(index).captured);
}

TEST(Pickle, TheOpcodesOfLargeAndOfSavedAgainDumpsAreRead) {
  const std::string entry =
      "}(" + text("profiling_name") + text("nccl:all_reduce") + "\x94" + text("input_sizes") +
      "]K\x03M\x00\x01\x8a\x05\x00\x00\x00\x00\x01\x87"
      "a"s +
      text("input_dtypes") + "(" + text("Byte") + "tu" + text("record_id") + "J\xff\xff\xff\xffs";
  EXPECT_THAT(refusal({pickle_of("]" + entry + "a")}), Mentions("entries[0]", "impossible shape"));
  std::string small = entry;
  small.replace(small.find("M\x00\x01"s), 3, "K\x01");
  const std::string file = "\x80\x04\x95\0\0\0\0\0\0\0\0}"s + text("entries") + "](" + small +
                           "r\x00\x00\x01\x00j\x00\x00\x01\x00"
                           "es."s;
  const Workload workload = load_dumps({file, file}).workload;
  ASSERT_EQ(workload.collectives.size(), 2U);
  EXPECT_EQ(workload.collectives[1].bytes, 12 * kGiB);
}

TEST(Pickle, EveryOpcodeThatIsNotPlainDataIsRefused) {
  const std::string plain = "().GJKMNX]aehjqrstu}\x80\x85\x86\x87\x88\x89\x8a\x8c\x94\x95";
  for (int opcode = 0; opcode < 256; ++opcode) {
    const char letter = static_cast<char>(opcode);
    if (plain.find(letter) != std::string::npos) continue;
    EXPECT_THAT(refusal({pickle_of(letter + "builtins\nlist\n)R"s)}),
                Mentions("byte 13", fmt::format("0x{:02x}", opcode), "not plain data"));
  }
}

TEST(Pickle, CyclesBombsAndFalseLengthsAreRefused) {
  EXPECT_THAT(refusal({pickle_of("]q\x01h\x01"
                                 "a")}),
              Mentions("holds itself"));
  EXPECT_THAT(refusal({pickle_of("N" + std::string(100'000, '\x85'))}), Mentions("too deeply"));
  std::string doubling = "N";
  for (int level = 0; level < 30; ++level) doubling += "q\x01h\x01\x86";
  EXPECT_THAT(refusal({pickle_of(doubling)}), Mentions("repeats its parts"));
  EXPECT_THAT(refusal({pickle_of("X\xff\xff\xff\xff")}), Mentions("256 MiB"));
  EXPECT_THAT(refusal({pickle_of("h\x07")}), Mentions("damaged"));
  EXPECT_THAT(refusal({real_pickle(0).substr(0, 3000)}), Mentions("truncated"));
  EXPECT_THAT(refusal({real_pickle(0) + real_pickle(1)}), Mentions("more follows"));
}

TEST(Pickle, DamageGivesASoundWorkloadOrAMessage) {
  const std::string whole = real_pickle(0);
  std::mt19937 random(1);
  int loaded = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string changed = whole;
    changed[random() % whole.size()] = static_cast<char>(random());
    try {
      check_workload(load_text(changed, 4).workload);
      ++loaded;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), Mentions("trace.json"));
    }
  }
  EXPECT_GT(loaded, 30);
  EXPECT_LT(loaded, 270);
}

/// Writes one rank's entries, and numbers them as PyTorch does.
class Ring {
 public:
  Ring(int rank, int ranks) : rank_(rank), ranks_(ranks) {}

  void all_reduce(int elements, const std::string& group = "0") {
    ++numbers_[group].collective;
    add("all_reduce", group, fmt::format("[[{}]]", elements), true);
  }

  /// A collective that is captured into a CUDA graph.
  void capture() {
    ++numbers_["0"].collective;
    ++numbers_["0"].operation;
  }

  struct Message {
    bool sends = false;
    int peer = 0;
    int elements = 1;
  };

  void launch(const std::vector<Message>& messages, bool is_batch) {
    ++(is_batch && is_old_ ? numbers_["0"].collective : numbers_["0"].p2p);
    for (const Message& message : messages) {
      add(fmt::format(fmt::runtime(message.sends ? "send {}->{}" : "recv {}<-{}"), rank_,
                      message.peer),
          "0", fmt::format("[[{}]]", message.elements), !is_batch);
    }
    if (is_batch) add("coalesced", "0", "[]", true);
  }

  /// Of a version that counts a batch of messages as a collective.
  void make_old() { is_old_ = true; }
  void hang() { hangs_ = true; }
  int size() const { return static_cast<int>(entries_.size()); }

  std::string dump(int overwritten = 0) const {
    std::vector<int> all(ranks_);
    std::iota(all.begin(), all.end(), 0);
    return fmt::format(
        R"({{"version": "2.10", "pg_config": {{"0": {{"desc": "default_pg", "ranks": "[{}]"}}, )"
        R"("pair": {{"ranks": "[0, 1]"}}}}, "entries": [{}]}})",
        fmt::join(all, ", "), fmt::join(entries_.begin() + overwritten, entries_.end(), ",\n"));
  }

 private:
  struct Numbers {
    int collective = 0;
    int p2p = 0;
    int operation = 0;
  };

  void add(const std::string& name, const std::string& group, const std::string& sizes,
           bool is_watched) {
    Numbers& numbers = numbers_[group];
    const bool ended = is_watched && !hangs_;
    entries_.push_back(fmt::format(
        R"({{"record_id": {}, "process_group": ["{}", "{}"], "collective_seq_id": {}, )"
        R"("p2p_seq_id": {}, "op_id": {}, "profiling_name": "nccl:{}", "input_sizes": {}, )"
        R"("input_dtypes": ["Byte"], "state": "{}", "retired": {}, "is_p2p": {}}})",
        entries_.size(), group, group == "0" ? "default_pg" : "", numbers.collective, numbers.p2p,
        name == "coalesced" ? numbers.operation : ++numbers.operation, name, sizes,
        ended ? "completed" : "scheduled", ended, contains(name, "-")));
  }

  int rank_;
  int ranks_;
  bool hangs_ = false;
  bool is_old_ = false;
  std::map<std::string, Numbers> numbers_;
  Texts entries_;
};

TEST(WrappedDumps, BothRanksKeptTwoMessagesAndTwoAllReduces) {
  const Workload workload = load_trace(source_path("tests/data/recorder_wrapped")).workload;
  check_workload(workload);
  EXPECT_EQ(workload.collectives.size(), 2U);
  ASSERT_EQ(workload.messages.size(), 2U);
  EXPECT_EQ(workload.messages[0].bytes, kMiB);
  // The receiver's first two calls are those that the sender has overwritten.
  EXPECT_FALSE(workload.programs[1].at(2).communicates());
  EXPECT_EQ(workload.programs[1].at(3).kind, Operation::Kind::Receive);
}

/// A random job in which every call has a size of its own, and each rank's ring begins anywhere.
/// Exactly the calls that all their ranks kept must be replayed.
TEST(WrappedDumps, RandomJobsKeepWhatAllTheirRanksKept) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const int ranks = 2 + trial % 3;
    const bool has_collectives = trial % 2 == 0;
    std::vector<Ring> rings;
    rings.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank) rings.emplace_back(rank, ranks);
    std::vector<std::map<int, int>> entries(1);  // By size, each rank's entry.
    for (int size = 1; size <= 40; ++size) {
      std::map<int, int>& entry = entries.emplace_back();
      const int from = static_cast<int>(random() % ranks);
      const int to = (from + 1 + static_cast<int>(random() % (ranks - 1))) % ranks;
      if (has_collectives && random() % 3 == 0) {
        const bool is_pair = random() % 2 == 0;
        for (int rank = 0; rank < (is_pair ? 2 : ranks); ++rank) {
          entry[rank] = rings[rank].size();
          rings[rank].all_reduce(size, is_pair ? "pair" : "0");
        }
        continue;
      }
      entry = {{from, rings[from].size()}, {to, rings[to].size()}};
      rings[from].launch({{true, to, size}}, random() % 2 == 0);
      rings[to].launch({{false, from, size}}, random() % 2 == 0);
    }
    Texts files;
    std::vector<int> starts;
    for (Ring& ring : rings) {
      starts.push_back(static_cast<int>(random() % (ring.size() * 2 / 3)));
      if (trial % 5 == 0) {
        ring.hang();
        ring.launch({{false, static_cast<int>(starts.size()) % ranks, 99}}, true);
      }
      files.push_back(ring.dump(starts.back()));
    }
    std::multiset<Bytes> expected;
    for (int size = 1; size <= 40; ++size) {
      if (std::all_of(entries[size].begin(), entries[size].end(),
                      [&](const auto& each) { return each.second >= starts[each.first]; }))
        expected.insert(size);
    }
    const Workload workload = load_dumps(files).workload;
    std::multiset<Bytes> found;
    for (const Message& message : workload.messages) found.insert(message.bytes);
    for (const Collective& collective : workload.collectives) found.insert(collective.bytes);
    ASSERT_EQ(found, expected) << "trial " << trial;
  }
}

TEST(WrappedDumps, NumbersPairMessagesOfOneSizeWhoseDumpsEndApart) {
  Ring sender(0, 2);
  Ring receiver(1, 2);
  for (int message = 0; message < 7; ++message) sender.launch({{true, 1}}, false);
  for (int message = 0; message < 10; ++message) receiver.launch({{false, 0}}, false);
  EXPECT_EQ(load_dumps({sender.dump(2), receiver.dump(4)}).workload.messages.size(), 3U);
  EXPECT_THAT(refusal({sender.dump(2), receiver.dump(8)}), Mentions("no call in common"));
}

TEST(Dumps, UnbatchedMessagesRunInTurnUnlessThatWouldDeadlock) {
  for (const bool both_send_first : {false, true}) {
    Ring first(0, 2);
    Ring second(1, 2);
    for (const bool sends : {true, false}) {
      first.launch({{sends, 1}}, false);
      second.launch({{sends == both_send_first, 0}}, false);
    }
    const Trace trace = load_dumps({first.dump(), second.dump()});
    EXPECT_THAT(trace.workload.programs[0].at(2).after, ElementsAre(both_send_first ? 0 : 1));
    EXPECT_EQ(assumed(trace.summary, "deadlock"), both_send_first ? 2 : 0);
  }
}

TEST(Dumps, BatchesThatCountAsCollectivesDoNotMisalignThem) {
  Ring first(0, 2);
  Ring second(1, 2);
  first.make_old();
  second.make_old();
  for (const int size : {4, 8}) {
    first.all_reduce(size);
    second.all_reduce(size);
    first.launch({{true, 1}, {true, 1}}, true);
    second.launch({{false, 0}}, true);
    second.launch({{false, 0}}, true);
  }
  const Workload workload = load_dumps({first.dump(), second.dump()}).workload;
  EXPECT_EQ(workload.collectives.size(), 2U);
  EXPECT_EQ(workload.messages.size(), 4U);
}

TEST(Dumps, ACollectiveThatAGraphCapturedIsMissed) {
  Ring ring(0, 2);
  ring.all_reduce(8);
  ring.capture();
  ring.all_reduce(8);
  EXPECT_THAT(refusal({ring.dump(), ring.dump()}), Mentions("skips 1 collective", "CUDA graph"));
}

TEST(EmptyDumps, ARankWithoutEntriesIsIdle) {
  const Workload workload = load_trace(source_path("tests/data/recorder_empty_rank")).workload;
  EXPECT_EQ(workload.programs.size(), 3U);
  ASSERT_EQ(workload.collectives.size(), 1U);
  EXPECT_EQ(workload.collectives[0].bytes, kMiB);
  EXPECT_THAT(workload.groups[workload.collectives[0].group].ranks, ElementsAre(0, 1));
}

TEST(EmptyDumps, OthersMayWaitForSuchARankButCannotHaveFinishedWithIt) {
  // PyTorch's JSON has no key for no entries.
  const std::string empty = R"({"pg_config": {}, "version": "2.10"})";
  Ring ring(0, 3);
  ring.all_reduce(8, "pair");
  Ring finished = ring;
  finished.all_reduce(4);
  ring.hang();
  ring.all_reduce(4);
  EXPECT_EQ(load_dumps({ring.dump(), ring.dump(), empty}).workload.collectives.size(), 1U);
  for (const std::string& other :
       {pickle_of("]"), std::string(R"({"entries": [], "version": "1.0"})")})
    EXPECT_EQ(load_dumps({ring.dump(), ring.dump(), other}).workload.collectives.size(), 1U);
  EXPECT_THAT(refusal({finished.dump(), finished.dump(), empty}),
              Mentions("rank_2: the dump has no entries", "TORCH_FR_BUFFER_SIZE"));
  EXPECT_THAT(refusal({empty, empty}), Mentions("no entries", "TORCH_FR_BUFFER_SIZE"));
}

}  // namespace
}  // namespace inflight::testing
