#pragma once

#include <map>

#include "models/transport/connection.h"

namespace inflight {

/// The sequence check of an HCA's responder, for all its queue pairs, as a block with an RTL twin
/// (see Twin): rtl/hca/ifl_responder.sv. Keys, bounds and payload are not its business.
class ResponderBlock {
 public:
  struct Config {
    Frequency clock;
    std::uint32_t reorder_window;  ///< How far ahead an adaptively routed request may be.
  };

  struct Request {
    std::uint32_t queue_pair;  ///< Counted from 0. Its first request must open it.
    bool opens;                ///< It starts afresh, expecting `first_psn`, before this packet.
    std::uint32_t first_psn;
    std::uint32_t psn;
    std::uint32_t psns;  ///< That the packet uses up: more than 1 only for a read.
    bool ack_request;
    bool ends_message;
    bool fetches;    ///< A read or an atomic, which its response acknowledges.
    bool not_ready;  ///< It needs a receive request, and none is posted.
    bool adaptive;
  };

  enum class Verdict : std::uint8_t {
    Accept,
    Duplicate,
    Early,  ///< To be kept, and offered again in its turn.
    Gap,
    NotReady,
  };

  enum class Reply : std::uint8_t { None, Ack, SequenceNak, NotReadyNak };

  struct Result {
    Verdict verdict;
    Reply reply;
    std::uint32_t reply_psn;  ///< 0 without a reply.
    std::uint32_t msn;        ///< This and the next: after the request.
    std::uint32_t expected;
  };

  static int latency(const Config&) { return 2; }

  explicit ResponderBlock(const Config& config) : window_(config.reorder_window) {}

  Result step(const Request& request) {
    Context& context = contexts_[request.queue_pair];
    if (request.opens) context = {request.first_psn};
    const std::uint32_t lead = (request.psn - context.expected) % kPsnRange;
    const Reply ack = request.ack_request && !request.fetches ? Reply::Ack : Reply::None;
    if (lead >= kPsnRange / 2) {
      // Naming the duplicate itself keeps this from passing for an answer to a later read.
      return context.answer(Verdict::Duplicate, ack,
                            context.has_fetched ? request.psn : context.expected - 1);
    }
    if (lead > 0) {
      if (request.adaptive && lead <= window_)
        return context.answer(Verdict::Early, Reply::None, 0);
      const bool is_silent = std::exchange(context.has_refused, true);
      return context.answer(Verdict::Gap, is_silent ? Reply::None : Reply::SequenceNak,
                            context.expected);
    }
    context.has_refused = request.not_ready;
    if (request.not_ready)
      return context.answer(Verdict::NotReady, Reply::NotReadyNak, context.expected);
    context.expected = (context.expected + request.psns) % kPsnRange;
    context.msn = (context.msn + (request.ends_message ? 1 : 0)) % kPsnRange;
    context.has_fetched = context.has_fetched || request.fetches;
    return context.answer(Verdict::Accept, ack, context.expected - 1);
  }

 private:
  struct Context {
    std::uint32_t expected = 0;
    std::uint32_t msn = 0;
    bool has_refused = false;  ///< A gap gets one NAK, and then silence.
    bool has_fetched = false;

    Result answer(Verdict verdict, Reply reply, std::uint32_t psn) const {
      return {verdict, reply, reply == Reply::None ? 0 : psn % kPsnRange, msn, expected};
    }
  };

  std::uint32_t window_;
  std::map<std::uint32_t, Context> contexts_;
};

}  // namespace inflight
