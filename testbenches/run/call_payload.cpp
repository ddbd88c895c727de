#include "testbenches/run/call_payload.h"

#include <fmt/core.h>
#include <zlib.h>

#include <cstring>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "testbenches/run/numbers/reference.h"

namespace inflight {
namespace {

/// Reduces the members' inputs again, in pieces that stay in the cache.
class Oracle {
 public:
  Oracle(const CollectiveCall& call, const CallData& data)
      : call_(call),
        data_(data),
        // An odd number of cache lines, so that the members' pieces fall in different sets.
        piece_(std::max<Bytes>(256 * kKiB / call.members / kLine, 64) / 2 * 2 * kLine + kLine),
        values_((call.members + 1) * piece_) {
    for (int member = 0; member < call.members; ++member) inputs_.push_back(piece_of(member));
  }

  /// Adds the result's error to `report`, and shows each piece of the result to `visitor`.
  void reduce(const ReductionOrder& order, ErrorReport& report,
              const CallOutputs::Visitor& visitor = {}) {
    std::byte* const result = piece_of(call_.members);
    ReductionOrder part{0, 0, order.steps};
    for (Bytes done = 0; done < order.bytes; done += piece_) {
      part.bytes = std::min(piece_, order.bytes - done);
      for (int member = 0; member < call_.members; ++member)
        data_.inputs[member](order.offset + done, part.bytes, piece_of(member));
      evaluate(part, call_.op, call_.type, inputs_, result);
      if (has_tolerance(part, call_.op, call_.type)) adopt_outputs(part, order.offset + done);
      report.measure(call_.op, call_.type, inputs_, 0, part.bytes, result);
      if (visitor) visitor(order.offset + done, part.bytes, result);
    }
  }

  /// Elements of the outputs that RTL has rounded otherwise, within its tolerance.
  std::int64_t tolerated() const { return tolerated_; }

 private:
  static constexpr Bytes kLine = 64;

  /// Where a member's element is one that the RTL may give, it becomes the result: the error is
  /// then that of the RTL, and all members must still have the same.
  void adopt_outputs(const ReductionOrder& part, Bytes offset) {
    std::byte* const result = piece_of(call_.members);
    const std::vector<std::byte> modelled(result, result + part.bytes);
    const ToleratedResults allowed(part, call_.op, call_.type, inputs_);
    const Bytes size = call_.element();
    for (int member = 0; member < call_.members; ++member) {
      const ByteRange own = call_.result(member);
      const Bytes from = std::max(own.offset, offset);
      const Bytes to = std::min(own.offset + own.bytes, offset + part.bytes);
      data_.outputs.visit(member, from, to - from,
                          [&](Bytes at, Bytes bytes, const std::byte* actual) {
                            allowed.adopt(at - offset, bytes, actual, result + (at - offset));
                          });
      for (Bytes at = from - offset; at < to - offset; at += size)
        tolerated_ += std::memcmp(&modelled[at], result + at, size) != 0 ? 1 : 0;
    }
  }

  std::byte* piece_of(int member) { return values_.data() + member * piece_; }

  const CollectiveCall& call_;
  const CallData& data_;
  Bytes piece_;
  std::vector<std::byte> values_;  ///< A piece of each input, and then of the result.
  std::vector<const std::byte*> inputs_;
  std::int64_t tolerated_ = 0;
};

std::string output_of(int member) { return fmt::format("member {}", member); }

void check_reduction(const CollectiveCall& call, const CallData& data, CallScore& score) {
  std::vector<std::string> names(call.members);
  for (int member = 0; member < call.members; ++member) names[member] = output_of(member);
  const auto compare = [&](Bytes offset, Bytes bytes, const std::byte* expected) {
    for (int member = 0; member < call.members; ++member) {
      const ByteRange result = call.result(member);
      const Bytes from = std::max(result.offset, offset);
      const Bytes to = std::min(result.offset + result.bytes, offset + bytes);
      data.outputs.visit(member, from, to - from,
                         [&](Bytes at, Bytes piece, const std::byte* actual) {
                           score.payload.compare(expected + (at - offset), actual, piece,
                                                 call.element(), names[member], at);
                         });
    }
  };
  Oracle oracle(call, data);
  Bytes covered = 0;
  for (const auto& [offset, order] : data.orders) {
    if (offset != covered || covered + order.bytes > call.bytes) break;
    oracle.reduce(order, score.error, compare);
    covered += order.bytes;
  }
  score.payload.tolerated = oracle.tolerated();
  if (covered != call.bytes) {
    throw MismatchError(fmt::format("nothing was reduced for byte {} of {}", covered, call.bytes));
  }
}

/// For a sum or an average of floats.
ErrorReport error_of_a_ring(const CollectiveCall& call, const CallData& data) {
  const bool scales = call.op == ReduceOp::Avg;
  Oracle oracle(call, data);
  ErrorReport report;
  for (int owner = 0; owner < call.members; ++owner) {
    const ByteRange segment = call.segment(owner);
    ReductionOrder order{segment.offset, segment.bytes, {}};
    for (int hop = 1; hop <= call.members; ++hop) {
      order.steps.push_back({ReductionStep::Kind::Input, (owner + hop) % call.members});
      if (scales) order.steps.push_back({ReductionStep::Kind::Scale});
      if (hop > 1) order.steps.push_back({ReductionStep::Kind::Combine});
    }
    oracle.reduce(order, report);
  }
  return report;
}

/// Each output should be pieces of the inputs, end to end.
PayloadScore check_copies(const CollectiveCall& call, const CallData& data) {
  PayloadScore score;
  std::vector<Bytes> taken(call.members);  // Of each input, by earlier members.
  std::vector<std::byte> expected;
  for (int member = 0; member < call.members; ++member) {
    const std::string name = output_of(member);
    Bytes offset = 0;
    const auto expect = [&](int from, Bytes bytes) {
      data.outputs.visit(member, offset, bytes,
                         [&](Bytes at, Bytes piece, const std::byte* actual) {
                           expected.resize(std::max<std::size_t>(expected.size(), piece));
                           data.inputs[from](taken[from] + at - offset, piece, expected.data());
                           score.compare(expected.data(), actual, piece, call.element(), name, at);
                         });
      offset += bytes;
    };
    if (call.kind == CollectiveKind::Broadcast) {
      expect(call.root, call.result(member).bytes);
    } else if (call.kind == CollectiveKind::SendRecv) {
      expect((member + call.members - 1) % call.members, call.bytes);
    } else if (call.kind == CollectiveKind::AllGather) {
      for (int from = 0; from < call.members; ++from) expect(from, call.bytes);
    } else {
      for (int from = 0; from < call.members; ++from) {
        const Bytes part = call.part_in_input(from, member).bytes;
        expect(from, part);
        taken[from] += part;
      }
    }
  }
  return score;
}

/// The CRC-32 of all members' results, end to end.
std::uint32_t checksum_of_results(const CollectiveCall& call, const CallOutputs& outputs) {
  uLong all = 0;
  uLong own = 0;
  ByteRange last;
  for (int member = 0; member < call.members; ++member) {
    const ByteRange range = call.result(member);
    if (member == 0 || range.offset != last.offset || range.bytes != last.bytes ||
        !outputs.share_all_pages(member, member - 1)) {
      own = 0;
      outputs.visit(member, range.offset, range.bytes,
                    [&](Bytes, Bytes piece, const std::byte* data) {
                      own = crc32_z(own, reinterpret_cast<const Bytef*>(data), piece);
                    });
    }
    all = crc32_combine(all, own, range.bytes);
    last = range;
  }
  return static_cast<std::uint32_t>(all);
}

}  // namespace

double bytes_of_outputs(const CollectiveCall& call) {
  double bytes = 0;
  for (int member = 0; member < call.members; ++member)
    bytes += static_cast<double>(call.result(member).bytes);
  const bool are_equal = call.kind == CollectiveKind::AllReduce ||
                         call.kind == CollectiveKind::AllGather ||
                         call.kind == CollectiveKind::Broadcast;
  // Equal outputs share a page only once it is whole.
  return are_equal ? std::min(bytes, 2 * bytes / call.members) : bytes;
}

void require_payload_support(const CollectiveCall& call) {
  // The connections' buffers are added once the call is planned: see require_memory_for_calls.
  require_payload_memory(bytes_of_outputs(call),
                         fmt::format("{} of {} on {} ranks", name_of(call.kind),
                                     readable_bytes(call.bytes), call.members));
}

CallInput make_input(const CollectiveCall& call, int member, std::uint64_t seed,
                     const std::optional<UserTensors>& tensors) {
  if (tensors) {
    const auto input = std::make_shared<std::vector<std::byte>>(call.input_bytes(member));
    tensors->fill(call.type, call.op, member, input->data(), call.input_bytes(member));
    return [input](Bytes offset, Bytes bytes, std::byte* data) {
      std::copy_n(input->begin() + offset, bytes, data);
    };
  }
  const RandomStream start(seed, fmt::format("payload {} {}", call.id, member), Chance::None);
  return
      [start, type = call.type, op = call.op, member](Bytes offset, Bytes bytes, std::byte* data) {
        RandomStream random = start;
        fill_tensor(random, type, op, member, data, bytes, offset);
      };
}

CallScore score_call(const CollectiveCall& call, const CallData& data, bool was_offloaded) {
  CallScore score;
  score.checksum = checksum_of_results(call, data.outputs);
  if (!reduces(call.kind)) {
    score.payload = check_copies(call, data);
    return score;
  }
  check_reduction(call, data, score);
  if (was_offloaded && score.error.elements > 0) score.ring_error = error_of_a_ring(call, data);
  return score;
}

}  // namespace inflight
