#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <vector>

#include "models/hca/registered_buffer.h"

namespace inflight {

class Fabric;
class Gpus;

/// The queue pairs from one proxy thread to another, which outlast the calls.
///
/// The receiver speaks first, with a clear-to-send, and the sender answers those in order. Several
/// GPUs may send through one connection. One clear-to-send then asks for a slice from each, and
/// they are posted together once all are ready.
class NetworkConnection {
 public:
  /// One GPU's stream of slices in one call. Each of these comes once for a slice, in order.
  class Listener {
   public:
    virtual void on_clear_to_send() = 0;
    virtual void on_acknowledged() = 0;
    /// `began` is when the receiving HCA took the slice's first packet.
    virtual void on_received(Time began) = 0;

   protected:
    ~Listener() = default;
  };

  /// Where an end registers its buffers.
  struct Host {
    Verbs& hca;
    Memory& memory;
  };

  NetworkConnection(const Gpus& gpus, int sending_hca, int receiving_hca);

  const Host& sender() const { return sender_.host; }
  const Host& receiver() const { return receiver_.host; }
  bool ends_at(Lid lid, std::uint32_t queue_pair) const;

  /// When the sending proxy will have taken the last slice that it knows of.
  Time& last_pass() { return last_pass_; }

  /// The receiver is to take that many slices of a stream. The listener must live until all have
  /// been received and acknowledged.
  void expect(Listener& listener, std::int64_t slices);
  /// It must still expect some that it has not asked for.
  void expect_fewer(Listener& listener, std::int64_t slices) {
    stream_of(listener).slices -= slices;
  }
  /// The receiver has room for one more of them.
  void clear_to_send(Listener& listener);
  /// The sender writes the stream's next slice, for which it has had a clear-to-send.
  void write(Listener& listener, MemoryAddress from, MemoryAddress to, Bytes bytes);

 private:
  struct Stream {
    Listener* listener;
    std::int64_t slices;  ///< Those that no clear-to-send has asked for.
    int room;
  };

  /// A slice that the receiver has asked for.
  struct Transfer {
    Listener* listener;
    bool ends_request;  ///< It is the last of its clear-to-send.
    bool is_ready = false;
    MemoryAddress from = {};
    MemoryAddress to = {};
    Bytes bytes = 0;
  };

  struct End final : CompletionHandler {
    End(NetworkConnection& owner, Fabric& fabric, int index);
    void on_completion(const Completion& completion) override;
    /// If the next request has completed on all its queue pairs, when it began.
    std::optional<Time> next_whole_request();

    NetworkConnection& connection;
    Host host;
    RegisteredBuffer cts_buffer;
    Lid lid;
    std::uint32_t first_queue_pair = 0;  ///< The others follow it.
    std::uint32_t turn = 0;              ///< The first queue pair of the next request to complete.
    std::uint32_t completed = 0;         ///< A count of transfers.
    /// With several queue pairs: for each, when the completions began that came before their turn.
    std::vector<RingQueue<Time>> early;
  };

  Stream& stream_of(const Listener& listener);
  Transfer& transfer(std::uint32_t number) { return transfers_[number - retired_]; }
  /// The number after the last transfer of the request that starts at `first`.
  std::uint32_t end_of_request(std::uint32_t first);
  void post(std::uint32_t first, std::uint32_t end);
  void on_clear_to_send();
  void on_request_completed(End& end, Time began);

  End sender_;
  End receiver_;
  std::uint32_t queue_pairs_;
  std::uint32_t parts_;     ///< The queue pairs that each slice is split over.
  std::uint32_t turn_ = 0;  ///< The queue pair of the next post.
  bool expects_reordering_;
  Time last_pass_ = 0;
  boost::container::small_vector<Stream, 1> streams_;
  RingQueue<Transfer> transfers_;
  // Counts of transfers, which may wrap around.
  std::uint32_t retired_ = 0;
  std::uint32_t posted_ = 0;
  std::uint32_t cleared_ = 0;
};

}  // namespace inflight
