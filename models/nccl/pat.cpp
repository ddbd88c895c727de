// Parallel aggregated trees: NCCL's all-gather and reduce-scatter in a logarithmic number of steps.

#include <fmt/core.h>

#include <map>

#include "models/nccl/algorithm_parts.h"
#include "models/nccl/communicator.h"
#include "models/nccl/pat_schedule.h"
#include "models/nccl/slice.h"

namespace inflight {
namespace {

using Move = PatSchedule::Move;

/// Each takes one chunk of a slice at a time, between two barriers.
constexpr std::size_t kWarps = 16;

/// A loop's steps, which are the same for every member.
struct Program {
  Program(bool reduces, int members, std::int64_t fit, int slots)
      : schedule(reduces, members, fit, slots) {
    for (const Move& move : schedule.moves()) {
      if (move.moves_data) steps.insert(steps.end(), (move.chunks.size() - 1) / kWarps, nullptr);
      steps.push_back(&move);
    }
  }

  PatSchedule schedule;
  /// Null stands for a further barrier of the next move, which has more chunks than there are
  /// warps.
  std::vector<const Move*> steps;
};

/// One member's part in one channel.
class PatWorker {
 public:
  PatWorker(const CollectiveCall& call, const Loops& loops, std::shared_ptr<const Program> program,
            int member)
      : call_(call),
        loops_(loops),
        program_(std::move(program)),
        member_(member),
        reduces_(call.kind == CollectiveKind::ReduceScatter) {}

  std::int64_t steps() const { return loops_.count() * steps_of_loop(); }

  /// The offsets only say what the step loads and stores. compute() finds the real ones.
  void describe(std::int64_t index, Step& step) const {
    const Move* const move = move_at(index);
    if (move == nullptr) {
      step.input = 0;
      return;
    }
    step.bytes = place_at(index).bytes * static_cast<Bytes>(move->chunks.size());
    step.moves_data = move->moves_data;
    const int peer = move->sends == reduces_ ? move->reach : call_.members - move->reach;
    (move->sends ? step.targets : step.sources).push_back({(member_ + peer) % call_.members});
    if (!move->sends) {
      step.output = 0;
      if (reduces_) step.input = 0;
      const Move* const next = move_at(index + 1);
      step.synchronises = move->moves_data && (next == nullptr || !next->sends || next->moves_data);
    } else {
      step.input = 0;
      // A gathered chunk goes to the output as it is first passed on, which is to half its reach.
      const int parent = move->chunks.back() - move->reach;
      if (!reduces_ &&
          (parent == 0 ? index % steps_of_loop() == 0 : (parent & 2 * move->reach) != 0))
        step.output = 0;
    }
  }

  Slice compute(std::int64_t index, std::vector<Slice> operands, CallData& data) {
    const Move* const move = move_at(index);
    if (move == nullptr) return {};
    const ByteRange place = place_at(index);
    if (!reduces_ && index % steps_of_loop() == 0) {
      const ByteRange own = range_of(0, place);
      std::vector<std::byte> values(own.bytes);
      data.inputs[member_](place.offset, own.bytes, values.data());
      data.outputs.write(member_, own.offset, own.bytes, values.data());
    }
    if (move->sends) return pack(*move, place, data);
    unpack(*move, operands.front(), place, data);
    if (reduces_ && (index + 1) % steps_of_loop() == 0 && has_data(0, place))
      sum_of(0, place, data);
    return {};
  }

 private:
  std::int64_t steps_of_loop() const { return static_cast<std::int64_t>(program_->steps.size()); }
  const Move* move_at(std::int64_t index) const { return program_->steps[index % steps_of_loop()]; }
  /// Where the step's chunks lie in their shares, if those are of the longest.
  ByteRange place_at(std::int64_t index) const {
    return loops_.of({0, call_.segment(0).bytes}, index / steps_of_loop());
  }

  /// Where a chunk lies in the whole buffer.
  ByteRange range_of(int chunk, ByteRange place) const {
    const ByteRange share = call_.segment((member_ + chunk) % call_.members);
    const Bytes offset = std::min(place.offset, share.bytes);
    return {share.offset + offset, std::min(place.bytes, share.bytes - offset)};
  }

  bool has_data(int chunk, ByteRange place) const {
    return chunk < call_.members && range_of(chunk, place).bytes > 0;
  }

  Slice pack(const Move& move, ByteRange place, CallData& data) {
    const Bytes bytes = place.bytes * static_cast<Bytes>(move.chunks.size());
    auto packed = std::make_shared<std::vector<std::byte>>(bytes);
    Slice slice{bytes, packed};
    std::byte* next = packed->data();
    for (const int chunk : move.chunks) {
      if (!reduces_) {
        const ByteRange range = range_of(chunk - move.reach, place);
        data.outputs.read(member_, range.offset, range.bytes, next);
      } else if (has_data(chunk, place)) {
        const Slice sum = sum_of(chunk, place, data);
        std::copy(sum.data->begin(), sum.data->end(), next);
        slice.parts.push_back(sum.parts.front());
      }
      next += place.bytes;
    }
    return slice;
  }

  void unpack(const Move& move, const Slice& slice, ByteRange place, CallData& data) {
    const std::byte* next = slice.data->data();
    auto part = slice.parts.begin();
    for (const int chunk : move.chunks) {
      if (!reduces_) {
        const ByteRange range = range_of(chunk, place);
        data.outputs.write(member_, range.offset, range.bytes, next);
      } else if (chunk < call_.members && has_data(chunk - move.reach, place)) {
        sums_[chunk] = {part->bytes,
                        std::make_shared<std::vector<std::byte>>(next, next + part->bytes),
                        {*part}};
        ++part;
      }
      next += place.bytes;
    }
  }

  /// Adds what has come for a chunk to the member's own input. Chunk 0 goes to the output.
  Slice sum_of(int chunk, ByteRange place, CallData& data) {
    std::vector<Slice> operands;
    for (const int child : program_->schedule.children_of(chunk))
      operands.push_back(std::move(sums_.extract(child).mapped()));
    const ByteRange range = range_of(chunk, place);
    Step step;
    step.bytes = range.bytes;
    step.input = range.offset;
    if (chunk == 0) step.output = range.offset;
    return compute_step(call_, step, member_, std::move(operands), data);
  }

  const CollectiveCall& call_;
  Loops loops_;
  std::shared_ptr<const Program> program_;
  int member_;
  bool reduces_;
  std::map<int, Slice> sums_;  ///< In a payload run: what has come and is not yet added, by chunk.
};

class Pat final : public CollectiveAlgorithm {
 public:
  std::string name() const override { return "pat"; }

  std::string refusal(const CollectiveCall& call, const GroupLayout& layout) const override {
    const GpuConfig& config = layout.config();
    if (call.kind != CollectiveKind::AllGather && call.kind != CollectiveKind::ReduceScatter)
      return "PAT is only for all_gather and reduce_scatter";
    if (call.members == 1) return "the group has one rank";
    if (config.nccl_minor() <= 18) return fmt::format("NCCL {} has no PAT", config.nccl);
    if (layout.size() > layout.nodes()) return "PAT needs each rank on a node of its own";
    if (call.op == ReduceOp::Avg) return "NCCL's PAT does not average";
    if (config.protocol != "auto" && config.protocol != name_of(Protocol::Simple))
      return "PAT has only the simple protocol";
    return "";
  }

  Tuning tune(const CollectiveCall& call, const GroupLayout& layout, Protocol) const override {
    const int channels = channels_by_traffic(
        call, layout, Protocol::Simple, channels_for(call, layout, layout.channels(), 32 * kKiB));
    const double chunks = call.kind == CollectiveKind::AllGather ? 32 : 16;
    return {Protocol::Simple, channels,
            chunk_for(layout, step_payload(Protocol::Simple), call.whole_bytes() / channels,
                      {{chunks, 64 * kKiB}})};
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout&, const Tuning& tuning,
                              int member) const override {
    const ByteRange share{0, call.segment(0).bytes};
    std::vector<Worker> workers;
    for (int channel = 0; channel < tuning.channels; ++channel) {
      const Loops loops(call, tuning, channel, share.bytes, tuning.chunk);
      const Bytes own = loops.part(share, channel, tuning.channels).bytes;
      const auto worker = std::make_shared<PatWorker>(
          call, loops, program_for(call, tuning.chunk / std::max<Bytes>(own, 1), tuning.depth),
          member);
      Worker& added = workers.emplace_back(
          Worker{channel, worker->steps(),
                 [worker](std::int64_t index, Step& step) { worker->describe(index, step); }});
      added.rhythm.steps = static_cast<int>(worker->steps() / loops.count());
      added.compute = [worker](std::int64_t index, std::vector<Slice> operands, CallData& data) {
        return worker->compute(index, std::move(operands), data);
      };
    }
    return workers;
  }

 private:
  /// A program grows with the group, so all members that are running share one.
  std::shared_ptr<const Program> program_for(const CollectiveCall& call, std::int64_t fit,
                                             int slots) const {
    const bool reduces = call.kind == CollectiveKind::ReduceScatter;
    fit = std::min<std::int64_t>(fit, call.members);
    std::weak_ptr<const Program>& known = programs_[{reduces, call.members, fit, slots}];
    std::shared_ptr<const Program> program = known.lock();
    if (!program) known = program = std::make_shared<Program>(reduces, call.members, fit, slots);
    return program;
  }

  mutable std::map<std::tuple<bool, int, std::int64_t, int>, std::weak_ptr<const Program>>
      programs_;
};

}  // namespace

std::shared_ptr<const CollectiveAlgorithm> make_pat() { return std::make_shared<Pat>(); }

}  // namespace inflight
