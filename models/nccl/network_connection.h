#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <vector>

#include "models/hca/registered_buffer.h"

namespace inflight {

class Fabric;
class Gpus;

/// The queue pairs of one connection between two nodes. They outlast the calls, so each message
/// carries its call's id as immediate data.
class NetworkConnection {
 public:
  /// One call's use of the connection. Each of these comes once for a slice, in the slices' order.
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

  void attach(std::uint32_t call, Listener& listener);
  void detach(std::uint32_t call);

  /// The receiver tells the sender that it has room for one more slice.
  void clear_to_send(std::uint32_t call);
  /// The sender writes one slice into the receiver's memory.
  void write(std::uint32_t call, MemoryAddress from, MemoryAddress to, Bytes bytes);

 private:
  /// What a completion says of a slice, or of its part on one queue pair.
  struct Part {
    std::uint32_t call;
    Time began;
  };

  struct End final : CompletionHandler {
    End(NetworkConnection& owner, Fabric& fabric, int index);
    void on_completion(const Completion& completion) override;
    std::optional<Part> next_whole_slice();
    void announce(const Part& slice);

    NetworkConnection& connection;
    Host host;
    RegisteredBuffer cts_buffer;
    Lid lid;
    std::uint32_t first_queue_pair = 0;  ///< The others follow it.
    /// With several queue pairs, the completions of each that came before their slice's turn.
    std::vector<RingQueue<Part>> early;
    std::uint32_t turn = 0;  ///< The first queue pair of the next slice to be announced.
  };

  struct Call {
    std::uint32_t id;
    Listener* listener;
  };

  Call* find(std::uint32_t call);

  End sender_;
  End receiver_;
  std::uint32_t queue_pairs_;
  std::uint32_t parts_;     ///< The queue pairs that each slice is split over.
  std::uint32_t turn_ = 0;  ///< The queue pair of the next write.
  bool expects_reordering_;
  boost::container::small_vector<Call, 2> calls_;
};

}  // namespace inflight
