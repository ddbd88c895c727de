#include "models/sharp/reducer_feed.h"

#include <algorithm>

namespace inflight {

ReducerFeed::ReducerFeed(Reducer& reducer, const Reducer::Sum& whole, Bytes mtu, bool keeps_order)
    : reducer_(reducer), piece_(mtu), keeps_order_(keeps_order || whole.bytes > mtu) {
  struct Gathered {
    Reducer::Data data;
    std::int64_t missing;
  };
  const Bytes narrowing = size_of(whole.accumulator) / size_of(whole.result);
  const std::int64_t pieces = std::max<Bytes>(divide_up(whole.bytes, piece_), 1);
  const auto result =
      std::make_shared<Gathered>(Gathered{Reducer::Data(whole.bytes / narrowing), pieces});
  for (Bytes offset = 0; offset < pieces * piece_; offset += piece_) {
    auto sum = std::make_shared<Reducer::Sum>(whole);
    sum->bytes = std::min(piece_, whole.bytes - offset);
    if (whole.on_result) {
      sum->on_result = [result, at = offset / narrowing,
                        done = whole.on_result](const Reducer::Data& data) {
        std::copy(data.begin(), data.end(), result->data.begin() + at);
        if (--result->missing == 0) done(result->data);
      };
    }
    sums_.push_back(std::move(sum));
  }
}

void ReducerFeed::add(const Contribution& contribution) {
  const Packet& packet = contribution.packet;
  std::optional<std::size_t> turn;
  if (keeps_order_) {
    if (contribution.offset == 0) turns_.push_back(contribution.port);
    turn = std::find(turns_.begin(), turns_.end(), contribution.port) - turns_.begin();
  }
  const Bytes widening = size_of(sums_.front()->accumulator) / size_of(contribution.type);
  Bytes done = 0;
  do {
    const Bytes offset = contribution.offset + done * widening;
    const auto& sum = sums_[offset / piece_];
    Reducer::Data operand(sum->bytes / widening);
    if (contribution.has_data)
      std::copy_n(packet.body->data.begin() + done, operand.size(), operand.begin());
    done += sum->bytes / widening;
    reducer_.add({sum, contribution.port, contribution.type, std::move(operand), turn,
                  label_of(packet), offset == 0 ? contribution.on_start : nullptr,
                  done == packet.payload_bytes ? contribution.on_read : nullptr});
  } while (done < packet.payload_bytes);
}

}  // namespace inflight
