#include "models/hca/dma_engine.h"

#include <fmt/core.h>

#include <utility>

#include "models/base/errors.h"

namespace inflight {
namespace {

void aim(tlm::tlm_generic_payload& transaction, tlm::tlm_command command, std::uint64_t address,
         Bytes bytes, std::byte* data) {
  transaction.set_command(command);
  transaction.set_address(address);
  transaction.set_data_ptr(reinterpret_cast<unsigned char*>(data));
  transaction.set_data_length(static_cast<unsigned>(bytes));
  transaction.set_streaming_width(static_cast<unsigned>(bytes));
  transaction.set_dmi_allowed(false);
  transaction.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

}  // namespace

DmaEngine::DmaEngine(tlm::tlm_initiator_socket<>& socket, const PcieConfig& config,
                     Calendar& calendar, bool carries_bytes, std::function<void()> on_unblocked)
    : bus_(config),
      carries_bytes_(carries_bytes),
      socket_(socket),
      calendar_(calendar),
      on_unblocked_(std::move(on_unblocked)) {
  socket.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
}

DmaEngine::~DmaEngine() = default;

DmaTarget DmaEngine::target(std::uint64_t address, Bytes bytes) {
  if (carries_bytes_) return {address, kNever};
  tlm::tlm_generic_payload probe;
  aim(probe, tlm::TLM_READ_COMMAND, address, 0, nullptr);
  tlm::tlm_dmi access;
  if (!socket_->get_direct_mem_ptr(probe, access) || !access.is_read_write_allowed() ||
      access.get_start_address() > address ||
      access.get_end_address() - address + 1 < static_cast<std::uint64_t>(bytes)) {
    return {address, kNever};
  }
  granted_direct_ = true;
  return {address, calendar_.time_after(access.get_read_latency()) -
                       calendar_.time_after(sc_core::SC_ZERO_TIME)};
}

void DmaEngine::invalidate_direct_mem_ptr(sc_dt::uint64, sc_dt::uint64) {
  if (granted_direct_) {
    throw InternalError(
        fmt::format("{}: direct access cannot be taken back; do not grant it", socket_.name()));
  }
}

void DmaEngine::read(Time now, const DmaTarget& source, Bytes bytes, std::byte* data, Done done) {
  if (is_direct(source)) return done(read_directly(now, source, bytes));
  Transfer& transfer = prepare(tlm::TLM_READ_COMMAND, source.address, bytes, std::move(done));
  if (data != nullptr) transfer.set_data_ptr(reinterpret_cast<unsigned char*>(data));
  untagged_.push(&transfer);
  pump();
}

void DmaEngine::finish_write(Time left, const DmaTarget& target, Bytes bytes, const std::byte* data,
                             Done done) {
  if (is_direct(target)) return done(left + bus_.latency());
  if (bytes == 0) return;
  Transfer& transfer = prepare(tlm::TLM_WRITE_COMMAND, target.address, bytes, std::move(done));
  send(transfer, left + bus_.latency());
  if (data != nullptr) {
    std::copy_n(data, bytes, transfer.buffer.begin());
  } else {
    std::fill_n(transfer.buffer.begin(), bytes, std::byte{0});
  }
  pump();
}

void DmaEngine::peek(std::uint64_t address, Bytes bytes, std::byte* data) {
  tlm::tlm_generic_payload transaction;
  aim(transaction, tlm::TLM_READ_COMMAND, address, bytes, data);
  if (socket_->transport_dbg(transaction) != bytes) {
    throw InputError(
        fmt::format("{}: inline data at {:#x} needs a memory with transport_dbg; give it one, or "
                    "set hca.inline_limit=0",
                    socket_.name(), address));
  }
}

DmaEngine::Transfer& DmaEngine::prepare(tlm::tlm_command command, std::uint64_t address,
                                        Bytes bytes, Done done) {
  if (spare_.empty()) {
    tlm::tlm_mm_interface* const manager = this;
    spare_.push_back(all_.emplace_back(std::make_unique<Transfer>(manager)).get());
  }
  Transfer& transfer = *spare_.back();
  spare_.pop_back();
  transfer.acquire();
  if (static_cast<Bytes>(transfer.buffer.size()) < bytes) transfer.buffer.resize(bytes);
  aim(transfer, command, address, bytes, transfer.buffer.data());
  transfer.answered = kNever;
  transfer.done = std::move(done);
  if (unfinished_++ == 0) calendar_.hold();
  return transfer;
}

/// PCIe is a pipeline: a transfer crosses it whether or not the target has taken the last one.
void DmaEngine::send(Transfer& transfer, Time reaches_host) {
  transfer.reaches_host = reaches_host;
  transfers_.push(&transfer);
  ++unissued_;
}

void DmaEngine::free(tlm::tlm_generic_payload* transaction) {
  transaction->reset();
  spare_.push_back(static_cast<Transfer*>(transaction));
}

void DmaEngine::pump() {
  if (std::exchange(pumping_, true)) return;
  for (;;) {
    retire();
    while (!untagged_.empty() && bus_.can_ask()) send(*untagged_.pop(), bus_.ask(calendar_.now()));
    if (unissued_ == 0 || requesting_ != nullptr) break;
    Transfer& transfer = next_unissued();
    --unissued_;
    issue(transfer);
  }
  pumping_ = false;
}

void DmaEngine::on_target_moved() {
  pump();
  on_unblocked_();
}

void DmaEngine::issue(Transfer& transfer) {
  const Time now = calendar_.now();
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay =
      calendar_.delay_until(std::max({transfer.reaches_host, request_ended_, now}));
  const tlm::tlm_sync_enum outcome = socket_->nb_transport_fw(transfer, phase, delay);
  if (outcome == tlm::TLM_ACCEPTED) {
    requesting_ = &transfer;
  } else if (outcome == tlm::TLM_UPDATED && phase == tlm::END_REQ) {
    request_ended_ = calendar_.time_after(delay);
  } else {
    transfer.answered = calendar_.time_after(delay);
    // A posted write has no response, so its whole delay counts as the target being busy.
    if (transfer.is_write()) request_ended_ = transfer.answered;
    if (outcome == tlm::TLM_UPDATED) {
      phase = tlm::END_RESP;
      socket_->nb_transport_fw(transfer, phase, delay);
    }
  }
}

tlm::tlm_sync_enum DmaEngine::nb_transport_bw(tlm::tlm_generic_payload& transaction,
                                              tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  auto& transfer = static_cast<Transfer&>(transaction);
  const Time at = calendar_.time_after(delay);
  if (requesting_ == &transfer) {
    requesting_ = nullptr;
    request_ended_ = at;
  }
  // The target's own process is running, and must not be called back from inside its call.
  calendar_.schedule(target_moved_, calendar_.now());
  if (phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;
  transfer.answered = at;
  return tlm::TLM_COMPLETED;
}

void DmaEngine::retire() {
  while (!transfers_.empty() && transfers_.front()->answered != kNever) {
    Transfer& transfer = *transfers_.pop();
    if (!transfer.is_response_ok()) {
      throw InternalError(fmt::format("{}: memory answered {} for {} bytes at {:#x}",
                                      socket_.name(), transfer.get_response_string(),
                                      transfer.get_data_length(), transfer.get_address()));
    }
    if (--unfinished_ == 0) calendar_.release();
    // A CQE must not be seen before the data that was written ahead of it.
    if (transfer.is_write()) last_written_ = std::max(last_written_, transfer.answered);
    const Time at = transfer.is_read() ? bus_.answer(transfer.answered, transfer.get_data_length())
                                       : last_written_;
    const Done done = std::exchange(transfer.done, nullptr);
    transfer.release();
    if (done) done(std::max(at, calendar_.now()));
  }
}

}  // namespace inflight
