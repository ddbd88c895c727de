#include "traces/training/program_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/base/containers.h"

namespace inflight::training {
namespace {

using Kind = Operation::Kind;

/// An operation and its list of dependencies take about as much memory as this many parts.
constexpr double kPartsPerOperation = 10;

SharedGraph::KnownGroup& group_of(SharedGraph& graph, const Axis& axis, int rank) {
  const auto [known, is_new] = graph.groups.try_emplace({axis.name, axis.group(rank)});
  if (is_new) {
    known->second.index = static_cast<int>(graph.workload.groups.size());
    Group& group = graph.workload.groups.emplace_back();
    group.name = fmt::format("{}/{}", axis.name, axis.group(rank));
    for (std::int64_t member = 0; member < axis.size; ++member) {
      group.ranks.push_back(static_cast<int>(rank + (member - axis.member(rank)) * axis.stride));
    }
  }
  return known->second;
}

}  // namespace

template <class Make>
ProgramWriter::Handle ProgramWriter::join(const Axis& axis, Handle after, const Make& make) {
  size_.operations += 1;
  if (graph_ == nullptr) return kNothing;
  Progress& progress = progress_[axis.name];
  if (progress.group == nullptr) progress.group = &group_of(*graph_, axis, rank_);
  std::vector<int>& calls = progress.group->collectives;
  if (progress.calls == calls.size()) {
    calls.push_back(static_cast<int>(graph_->workload.collectives.size()));
    Collective& collective = graph_->workload.collectives.emplace_back();
    collective.group = progress.group->index;
    make(collective);
  }
  // The order within a group is spelled out, for formats that do not imply it.
  progress.last = append(Kind::Collective, calls[progress.calls++], 0, after, progress.last);
  return progress.last;
}

void ProgramWriter::compute(double seconds) {
  if (seconds <= 0) return;
  size_.operations += 1;
  size_.seconds += seconds;
  if (graph_ == nullptr) return;
  stream_ = {append(Kind::Compute, 0, std::llround(seconds * kSecond), kNothing, kNothing)};
}

ProgramWriter::Handle ProgramWriter::start(const Axis& axis, CollectiveKind kind, DataType type,
                                           std::int64_t elements, Handle after) {
  if (axis.size == 1 || elements == 0) return after;
  size_.bytes += static_cast<double>(elements) * static_cast<double>(size_of(type));
  return join(axis, after, [&](Collective& collective) {
    collective.kind = kind;
    collective.type = type;
    collective.bytes = elements * size_of(type);
  });
}

ProgramWriter::Handle ProgramWriter::start_all_to_all(const Axis& axis, DataType type,
                                                      const std::vector<std::int64_t>& rows,
                                                      std::int64_t width, bool back) {
  if (axis.size == 1) return kNothing;
  const Bytes row = width * size_of(type);
  const auto extremes = std::minmax_element(rows.begin(), rows.end());
  const std::int64_t most = *extremes.second;
  const bool is_even = *extremes.first == most;
  const Bytes largest_input =
      row * (back ? most * axis.size : std::accumulate(rows.begin(), rows.end(), std::int64_t{0}));
  size_.bytes += static_cast<double>(largest_input);
  if (!is_even) size_.operations += static_cast<double>(axis.size) / kPartsPerOperation;
  return join(axis, kNothing, [&](Collective& collective) {
    collective.kind = CollectiveKind::AllToAll;
    collective.type = type;
    collective.bytes = largest_input;
    if (is_even) return;
    collective.parts.assign(rows.size(), std::vector<Bytes>(rows.size()));
    for (std::size_t from = 0; from < rows.size(); ++from) {
      for (std::size_t to = 0; to < rows.size(); ++to) {
        collective.parts[from][to] = row * rows[back ? from : to];
      }
    }
  });
}

ProgramWriter::Handle ProgramWriter::send(int to, Bytes bytes) {
  return transfer(Kind::Send, rank_, to, bytes);
}

ProgramWriter::Handle ProgramWriter::receive(int from, Bytes bytes) {
  return transfer(Kind::Receive, from, rank_, bytes);
}

void ProgramWriter::wait(Handle handle) {
  if (handle != kNothing) stream_.push_back(handle);
}

ProgramWriter::Handle ProgramWriter::transfer(Kind kind, int from, int to, Bytes bytes) {
  size_.operations += 1;
  size_.bytes += static_cast<double>(bytes);
  if (graph_ == nullptr) return kNothing;
  std::vector<int>& messages = graph_->messages[{from, to}];
  const std::size_t ordinal = transfers_[{from, to}]++;
  if (ordinal == messages.size()) {
    messages.push_back(static_cast<int>(graph_->workload.messages.size()));
    graph_->workload.messages.push_back({from, to, bytes});
  }
  return append(kind, messages[ordinal], 0, kNothing, kNothing);
}

ProgramWriter::Handle ProgramWriter::append(Kind kind, int index, Time duration, Handle after,
                                            Handle also_after) {
  std::vector<int> earlier = stream_;
  for (const Handle handle : {after, also_after}) {
    if (handle != kNothing) earlier.push_back(handle);
  }
  sort_unique(earlier);
  Program& program = graph_->workload.programs[rank_];
  program.push_back({kind, index, duration, std::move(earlier)});
  return static_cast<Handle>(program.size()) - 1;
}

}  // namespace inflight::training
