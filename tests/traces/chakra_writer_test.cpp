#include <fmt/format.h>

#include <numeric>
#include <random>

#include "models/base/errors.h"
#include "tests/support/checks.h"
#include "tests/traces/recorder.h"
#include "traces/formats/chakra/writer.h"

namespace inflight::testing {
namespace {

using Kind = Operation::Kind;

class RandomTrace {
 public:
  explicit RandomTrace(unsigned seed) : random_(seed) {}

  Trace make() {
    const int ranks = 2 + below(5);
    workload_.programs.resize(ranks);
    for (int group = 0; group < 3; ++group) {
      std::vector<int> members(ranks);
      std::iota(members.begin(), members.end(), 0);
      std::shuffle(members.begin(), members.end(), random_);
      members.resize(2 + below(ranks - 1));
      workload_.groups.push_back({fmt::format("\"grüppe\", {}", group), members});
    }
    for (int round = 0; round < 12; ++round) {
      add_collective();
      const int from = below(ranks);
      const int to = (from + 1 + below(ranks - 1)) % ranks;
      // Listed in any order, so that the list's order is not just the programs'.
      add(from, {Kind::Send, 11 - round, 0, {}});
      add(to, {Kind::Receive, 11 - round, 0, {}});
      workload_.messages.insert(workload_.messages.begin(),
                                {from, to, below(5000), static_cast<Message::Mode>(below(3))});
      add(below(ranks), {Kind::Gap, 0, below(5'000'000), {}});
      add(below(ranks), {Kind::Compute, 0, has_times_ ? below(5'000'000) : 0, {}, below(3) - 1});
    }
    Trace trace{{}, workload_};
    trace.summary.gpu = "H100";
    trace.summary.has_times = has_times_;
    trace.summary.ranks_per_host = 2;
    for (int rank = 0; rank < ranks; ++rank) trace.summary.hosts.push_back(rank / 2);
    trace.summary.assumptions = {{"an earlier guess", 3}};

    return trace;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  void add(int rank, Operation operation) {
    Program& program = workload_.programs[rank];
    for (int earlier = 0; earlier < static_cast<int>(program.size()); ++earlier) {
      if (below(6) == 0) operation.after.push_back(earlier);
    }
    program.push_back(operation);
  }

  void add_collective() {
    Collective collective;
    collective.kind = static_cast<CollectiveKind>(below(8));
    collective.type = static_cast<DataType>(below(14));
    collective.op = static_cast<ReduceOp>(below(4));
    collective.group = below(3);
    const std::vector<int>& members = workload_.groups[collective.group].ranks;
    collective.root = below(static_cast<int>(members.size()));
    if (below(2) == 0) collective.captured = below(1'000'000'000);
    if (collective.kind == CollectiveKind::AllToAll && below(3) > 0) {
      for (std::size_t from = 0; from < members.size(); ++from) {
        std::vector<Bytes>& row = collective.parts.emplace_back(members.size());
        for (Bytes& part : row) part = Bytes{8} * below(1 << 30);
        collective.bytes =
            std::max(collective.bytes, std::accumulate(row.begin(), row.end(), Bytes{0}));
      }
    } else if (collective.kind != CollectiveKind::Barrier) {
      collective.bytes = Bytes{8} * (1 + below(1 << 30));
    }
    for (const int rank : members)
      add(rank, {Kind::Collective, static_cast<int>(workload_.collectives.size()), 0, {}});
    workload_.collectives.push_back(collective);
  }

  std::mt19937 random_;
  Workload workload_;
  bool has_times_ = below(2) == 0;
};

/// All that a replay depends on, free of indices. A reader puts `skipped` operations in front.
std::vector<std::string> spell_out(const Workload& workload, int skipped) {
  std::vector<std::string> lines;
  for (const Program& program : workload.programs) {
    lines.emplace_back("rank");
    for (auto operation = program.begin() + skipped; operation != program.end(); ++operation) {
      std::string line = fmt::format("{} {} {} after", static_cast<int>(operation->kind),
                                     operation->duration, operation->unit);
      for (const int earlier : operation->after) {
        if (earlier >= skipped) line += fmt::format(" {}", earlier - skipped);
      }
      if (operation->kind == Kind::Collective) {
        const Collective& call = workload.collectives[operation->index];
        const Group& group = workload.groups[call.group];
        line += fmt::format(": {} {} {} {} {} {} {} {}", name_of(call.kind), name_of(call.type),
                            name_of(call.op), call.bytes, call.root, call.captured.value_or(-1),
                            group.name, fmt::join(group.ranks, ","));
        for (const std::vector<Bytes>& row : call.parts)
          line += fmt::format(" {}", fmt::join(row, ","));
      } else if (operation->communicates()) {
        const auto message = workload.messages.begin() + operation->index;
        const auto ordinal =
            std::count_if(workload.messages.begin(), message, [&](const Message& other) {
              return other.from == message->from && other.to == message->to;
            });
        line += fmt::format(": {}>{} #{} {} {}", message->from, message->to, ordinal,
                            message->bytes, static_cast<int>(message->mode));
      }
      lines.push_back(line);
    }
  }
  return lines;
}

Trace all_reduce_on(int ranks) {
  Trace trace;
  trace.workload.programs.assign(
      ranks, {{Kind::Compute, 0, 1500 * kNanosecond, {}, 0}, {Kind::Collective, 0, 0, {0}}});
  trace.workload.groups = {{"world", std::vector<int>(ranks)}};
  std::iota(trace.workload.groups[0].ranks.begin(), trace.workload.groups[0].ranks.end(), 0);
  trace.workload.collectives.emplace_back().bytes = 1024;
  return trace;
}

TEST(ChakraWriter, ARoundTripKeepsAllThatAReplayNeeds) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const ScratchFolder folder;
    const Trace trace = RandomTrace(seed).make();
    chakra::write(trace, folder.path() / "new" / "job");
    const Trace back = load_trace(folder.path() / "new");
    ASSERT_EQ(spell_out(back.workload, 1), spell_out(trace.workload, 0));
    for (const Program& program : back.workload.programs) EXPECT_EQ(program[0].duration, 0);
    EXPECT_EQ(back.summary.gpu, "H100");
    EXPECT_EQ(back.summary.has_times, trace.summary.has_times);
    EXPECT_EQ(back.summary.hosts, trace.summary.hosts);
    EXPECT_EQ(assumed(back.summary, "an earlier guess"), 3);
    EXPECT_EQ(assumed(back.summary, "not recorded"), 0);
  }
}

TEST(ChakraWriter, SaysWhatOtherReadersMiss) {
  const ScratchFolder folder;
  TraceSummary losses;
  losses.assumptions = chakra::write(all_reduce_on(3), folder.path() / "job");
  EXPECT_EQ(assumed(losses, "fraction of a microsecond"), 3);
  EXPECT_EQ(assumed(losses, "data type"), 1);
  EXPECT_EQ(losses.assumptions.size(), 2U);
}

TEST(ChakraWriter, ARefusalLeavesTheOldFilesAlone) {
  const ScratchFolder folder;
  const std::string prefix = folder.path() / "job";
  chakra::write(all_reduce_on(2), prefix);
  chakra::write(all_reduce_on(3), prefix);
  const auto refusal = [&](const Trace& trace) {
    return message_of<InputError>([&] { chakra::write(trace, prefix); });
  };
  EXPECT_THAT(refusal(all_reduce_on(2)), Mentions("job.2.et", "another prefix"));
  Trace triggered = all_reduce_on(3);
  triggered.workload.triggers.push_back({{{0, 0}}, 1, {1, 0}});
  EXPECT_THAT(refusal(triggered), Mentions("triggers"));
  std::filesystem::create_directory(prefix + ".3.et");
  EXPECT_THAT(refusal(all_reduce_on(4)), Mentions("job.3.et", "cannot be written"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 5);
  std::filesystem::remove(prefix + ".3.et");
  EXPECT_EQ(load_trace(prefix).summary.world_size, 3);

  std::filesystem::remove(prefix + ".2.et");
  EXPECT_THAT(message_of<InputError>([&] { load_trace(prefix); }),
              Mentions("rank 2 of 3 is missing"));
}

}  // namespace
}  // namespace inflight::testing
