#pragma once

#include <map>

#include "models/transport/sequence_check.h"

namespace inflight {

/// The SequenceCheck of each of an HCA's queue pairs, as a block with an RTL twin (see Twin):
/// rtl/hca/ifl_responder.sv. It does not check keys or bounds, and sees no payload.
class ResponderBlock {
 public:
  using Verdict = SequenceCheck::Verdict;
  using Reply = SequenceCheck::Reply;

  struct Config {
    Frequency clock;
    std::uint32_t reorder_window;
  };

  struct Request : SequenceCheck::Request {
    std::uint32_t queue_pair = 0;  ///< Counted from 0. Its first request must open it.
    bool opens = false;            ///< It starts afresh, expecting `first_psn`, before this packet.
    std::uint32_t first_psn = 0;
  };

  struct Result {
    Verdict verdict;
    Reply reply;
    std::uint32_t reply_psn;  ///< 0 without a reply.
    std::uint32_t msn;        ///< After the request.
    std::uint32_t expected;   ///< The PSN that is due after the request.
  };

  static int latency(const Config&) { return 2; }

  explicit ResponderBlock(const Config& config) : window_(config.reorder_window) {}

  Result step(const Request& request) {
    SequenceCheck& check = checks_[request.queue_pair];
    if (request.opens) check = SequenceCheck(request.first_psn);
    const SequenceCheck::Decision decision = check.judge(request, window_);
    if (decision.verdict == Verdict::Accept) check.accept(request);
    return {decision.verdict, decision.reply,
            decision.reply == Reply::None ? 0 : check.psn_of(decision.reply_sequence), check.msn(),
            check.psn_of(check.expected())};
  }

 private:
  std::uint32_t window_;
  std::map<std::uint32_t, SequenceCheck> checks_;
};

}  // namespace inflight
