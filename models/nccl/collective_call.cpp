#include "models/nccl/collective_call.h"

#include <algorithm>

namespace inflight {

ByteRange part_of(ByteRange whole, Bytes element, std::int64_t index, std::int64_t count) {
  const std::int64_t each = whole.bytes / element / count;
  const std::int64_t longer = whole.bytes / element % count;
  return {whole.offset + (index * each + std::min(index, longer)) * element,
          (each + (index < longer ? 1 : 0)) * element};
}

Bytes CollectiveCall::input_bytes(int member) const {
  if (parts == nullptr) return bytes;
  const ByteRange last = part_in_input(member, members - 1);
  return last.offset + last.bytes;
}

Bytes CollectiveCall::output_bytes(int member) const {
  if (kind == CollectiveKind::AllGather) return members * bytes;
  if (kind != CollectiveKind::AllToAll) return bytes;
  const ByteRange last = part_in_output(members - 1, member);
  return last.offset + last.bytes;
}

ByteRange CollectiveCall::result(int member) const {
  if (kind == CollectiveKind::ReduceScatter) return segment(member);
  if (kind == CollectiveKind::Reduce && member != root) return {};
  if (is_message && member == root) return {};
  return {0, output_bytes(member)};
}

ByteRange CollectiveCall::segment(int index) const {
  return part_of({0, output_bytes(0)}, element(), index, members);
}

ByteRange CollectiveCall::part_in_input(int from, int to) const {
  if (parts == nullptr) return part_of({0, bytes}, element(), to, members);
  ByteRange range{0, (*parts)[from][to]};
  for (int earlier = 0; earlier < to; ++earlier) range.offset += (*parts)[from][earlier];
  return range;
}

ByteRange CollectiveCall::part_in_output(int from, int to) const {
  if (parts == nullptr) {
    const Bytes each = part_in_input(from, to).bytes;
    return {from * each, each};
  }
  ByteRange range{0, (*parts)[from][to]};
  for (int earlier = 0; earlier < from; ++earlier) range.offset += (*parts)[earlier][to];
  return range;
}

}  // namespace inflight
