#pragma once

#include <functional>
#include <memory>
#include <tlm>
#include <vector>

#include "models/hca/pcie_bus.h"
#include "models/kernel/calendar.h"
#include "models/transport/work_request.h"

namespace inflight {

/// An HCA's way to memory: PCIe's timing, then one base-protocol transaction for each transfer.
///
/// A transfer reports its time through `done`, at once if the target answers at once, and in the
/// order asked, except that writes pass reads that wait for a tag. In a timing run, memory that
/// grants direct access needs no transaction.
class DmaEngine final : private tlm::tlm_bw_transport_if<>, private tlm::tlm_mm_interface {
 public:
  using Done = std::function<void(Time)>;

  /// `on_unblocked` is called, from an event of its own, when writable_from() may have changed.
  DmaEngine(tlm::tlm_initiator_socket<>& socket, const PcieConfig& config, Calendar& calendar,
            bool carries_bytes, std::function<void()> on_unblocked);
  ~DmaEngine() override;

  PcieBus& bus() { return bus_; }
  const PcieBus& bus() const { return bus_; }

  /// For the region of `bytes` at `address`. Sockets must be bound.
  DmaTarget target(std::uint64_t address, Bytes bytes);

  /// When PCIe and the host can take another write, or kNever until the target moves.
  Time writable_from(Time now) const {
    if (unissued_ > 0 && next_unissued().reaches_host + kHostBacklog < now) return kNever;
    return std::max(bus_.upstream_free(), request_ended_ - bus_.latency() - kHostBacklog);
  }
  /// Whether a transfer needs no transaction, so that booking the bus is enough.
  bool is_direct(const DmaTarget& target) const {
    return target.latency != kNever && unfinished_ == 0;
  }

  Time read_directly(Time now, const DmaTarget& source, Bytes bytes) {
    return bus_.answer(bus_.ask(now) + source.latency, bytes);
  }

  /// `done` gets the time when the data is in the HCA. `data` may be null, and must last until
  /// then.
  void read(Time now, const DmaTarget& source, Bytes bytes, std::byte* data, Done done);

  /// Returns when the data has left the HCA. `done`, if any, gets the time when it is in memory.
  Time write(Time now, const DmaTarget& target, Bytes bytes, const std::byte* data,
             Done done = {}) {
    const Time left = bus_.write(now, bytes);
    if (done || !is_direct(target)) finish_write(left, target, bytes, data, std::move(done));
    return left;
  }

  /// Reads in no time: for data that came with its WQE.
  void peek(std::uint64_t address, Bytes bytes, std::byte* data);

 private:
  /// How far the target may fall behind before the host's buffers are full. Assumed.
  static constexpr Time kHostBacklog = kMicrosecond;

  struct Transfer : tlm::tlm_generic_payload {
    using tlm_generic_payload::tlm_generic_payload;

    Time reaches_host = 0;
    Time answered = kNever;
    std::vector<std::byte> buffer;
    Done done;
  };

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) override;
  void free(tlm::tlm_generic_payload* transaction) override;

  void finish_write(Time left, const DmaTarget& target, Bytes bytes, const std::byte* data,
                    Done done);
  Transfer& prepare(tlm::tlm_command command, std::uint64_t address, Bytes bytes, Done done);
  void send(Transfer& transfer, Time reaches_host);
  Transfer& next_unissued() const { return *transfers_[transfers_.size() - unissued_]; }
  void on_target_moved();
  void pump();
  void issue(Transfer& transfer);
  void retire();

  PcieBus bus_;
  std::uint32_t unfinished_ = 0;
  std::uint32_t unissued_ = 0;  ///< How many at the end of transfers_ have not reached the target.
  Time request_ended_ = 0;
  bool carries_bytes_;
  bool pumping_ = false;
  bool granted_direct_ = false;
  tlm::tlm_initiator_socket<>& socket_;
  Calendar& calendar_;
  std::function<void()> on_unblocked_;
  const Transfer* requesting_ = nullptr;  ///< Between its BEGIN_REQ and END_REQ.
  Time last_written_ = 0;
  RingQueue<Transfer*> untagged_;   ///< Reads that cannot leave the HCA yet.
  RingQueue<Transfer*> transfers_;  ///< On their way, or with the target.
  std::vector<Transfer*> spare_;
  std::vector<std::unique_ptr<Transfer>> all_;
  MemberEvent<DmaEngine, &DmaEngine::on_target_moved> target_moved_{*this};
};

}  // namespace inflight
