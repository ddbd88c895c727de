#include "testbenches/run/call_payload.h"

#include <fmt/core.h>

#include <boost/crc.hpp>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "testbenches/run/numbers/reference.h"

namespace inflight {
namespace {

using Buffers = std::vector<const std::byte*>;

Buffers starts_of(const std::vector<std::vector<std::byte>>& buffers) {
  return transformed(buffers, [](const std::vector<std::byte>& buffer) { return buffer.data(); });
}

std::string output_of(int member) { return fmt::format("member {}", member); }

void check_reduction(const CollectiveCall& call, const CallData& data, CallScore& score) {
  const Buffers inputs = starts_of(data.inputs);
  std::vector<std::byte> expected;
  Bytes covered = 0;
  for (const auto& [offset, order] : data.orders) {
    if (offset != covered || covered + order.bytes > call.bytes) break;
    expected.resize(order.bytes);
    evaluate(order, call.op, call.type, inputs, expected.data());
    score.error.measure(call.op, call.type, inputs, offset, order.bytes, expected.data());
    for (int member = 0; member < call.members; ++member) {
      const ByteRange result = call.result(member);
      const Bytes from = std::max(result.offset, offset);
      const Bytes to = std::min(result.offset + result.bytes, offset + order.bytes);
      if (from >= to) continue;
      score.payload.compare(expected.data() + (from - offset), data.outputs[member].data() + from,
                            to - from, call.element(), output_of(member), from);
    }
    covered += order.bytes;
  }
  if (covered != call.bytes) {
    throw MismatchError(fmt::format("nothing was reduced for byte {} of {}", covered, call.bytes));
  }
}

/// For a sum or an average of floats.
ErrorReport error_of_a_ring(const CollectiveCall& call, const Buffers& inputs) {
  const bool scales = call.op == ReduceOp::Avg;
  ErrorReport report;
  for (int owner = 0; owner < call.members; ++owner) {
    const ByteRange segment = call.segment(owner);
    ReductionOrder order{segment.offset, segment.bytes, {}};
    for (int hop = 1; hop <= call.members; ++hop) {
      order.steps.push_back({ReductionStep::Kind::Input, (owner + hop) % call.members});
      if (scales) order.steps.push_back({ReductionStep::Kind::Scale});
      if (hop > 1) order.steps.push_back({ReductionStep::Kind::Combine});
    }
    std::vector<std::byte> result(segment.bytes);
    evaluate(order, call.op, call.type, inputs, result.data());
    report.measure(call.op, call.type, inputs, segment.offset, segment.bytes, result.data());
  }
  return report;
}

/// Each output should be pieces of the inputs, end to end.
PayloadScore check_copies(const CollectiveCall& call, Buffers inputs, const Buffers& outputs) {
  PayloadScore score;
  for (int member = 0; member < call.members; ++member) {
    Bytes offset = 0;
    const auto expect = [&](int from, Bytes bytes) {
      score.compare(inputs[from], outputs[member] + offset, bytes, call.element(),
                    output_of(member), offset);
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
        inputs[from] += part;
      }
    }
  }
  return score;
}

}  // namespace

void require_payload_support(const CollectiveCall& call) {
  double bytes = 0;
  for (int member = 0; member < call.members; ++member) {
    bytes += static_cast<double>(call.input_bytes(member) + call.output_bytes(member));
  }
  // The connections' buffers are added once the call is planned: see require_memory_for_calls.
  require_payload_memory(bytes, fmt::format("{} of {} on {} ranks", name_of(call.kind),
                                            readable_bytes(call.bytes), call.members));
}

std::vector<std::byte> make_input(const CollectiveCall& call, int member, std::uint64_t seed,
                                  const std::optional<UserTensors>& tensors) {
  const Bytes bytes = call.input_bytes(member);
  std::vector<std::byte> input(bytes);
  if (tensors) {
    tensors->fill(call.type, call.op, member, input.data(), bytes);
  } else {
    RandomStream random(seed, fmt::format("payload {} {}", call.id, member), Chance::None);
    fill_tensor(random, call.type, call.op, member, input.data(), bytes);
  }
  return input;
}

CallScore score_call(const CollectiveCall& call, const CallData& data, bool was_offloaded) {
  CallScore score;
  boost::crc_32_type crc;
  for (int member = 0; member < call.members; ++member) {
    const ByteRange result = call.result(member);
    crc.process_bytes(data.outputs[member].data() + result.offset, result.bytes);
  }
  score.checksum = crc.checksum();
  if (!reduces(call.kind)) {
    score.payload = check_copies(call, starts_of(data.inputs), starts_of(data.outputs));
    return score;
  }
  check_reduction(call, data, score);
  if (was_offloaded && score.error.elements > 0)
    score.ring_error = error_of_a_ring(call, starts_of(data.inputs));
  return score;
}

}  // namespace inflight
