#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <utility>

#include "models/base/containers.h"
#include "models/base/line_reader.h"
#include "models/base/text.h"
#include "traces/formats/nccl/log_line.h"
#include "traces/formats/nccl/processes.h"
#include "traces/formats/trace_format.h"

namespace inflight::nccl {
namespace {

constexpr std::int64_t kMaxOpCount = std::int64_t{1} << 40;
/// A launch has room for the messages with at least this many peers.
constexpr int kPeersInLaunch = 16;

/// By ncclDataType_t.
constexpr std::array<DataType, 12> kTypes{DataType::Int8,   DataType::Uint8,   DataType::Int32,
                                          DataType::Uint32, DataType::Int64,   DataType::Uint64,
                                          DataType::Fp16,   DataType::Fp32,    DataType::Fp64,
                                          DataType::Bf16,   DataType::Fp8E4m3, DataType::Fp8E5m2};

DamagedLine lacking(std::string_view part) {
  return {
      fmt::format("has no valid {}, as when processes write over each other; give each its own log "
                  "with NCCL_DEBUG_FILE=nccl.%h.%p.log",
                  part)};
}

/// The function that a line names. RCCL runs some through MSCCL, or with an algorithm of its own.
struct CalledFunction {
  explicit CalledFunction(std::string_view name) {
    for (const std::string_view prefix : {"mscclFunc", "mscclpp_nccl"}) {
      if (!starts_with(name, prefix)) continue;
      name.remove_prefix(prefix.size());
      is_msccl = true;
    }
    std::string plain = lower_case(name);
    if (plain == "alltoallpivot" || plain == "alltoallgda") plain = "alltoall";
    if (plain == "allreducewithbias") plain = "allreduce";
    function = find_function(plain);
    // MSCCL logs no peer.
    if (is_msccl && function != nullptr && function->role != Operation::Kind::Collective)
      function = nullptr;
  }

  const Function* function = nullptr;
  bool is_msccl = false;
};

/// Finds launches that a communicator's opCount has counted, and that no logged call accounts for.
class LaunchAudit {
 public:
  /// `max_launches` is how many the call itself can need.
  void add(const Membership& own, const LoggedCall& call, int max_launches, Gpu& gpu) {
    std::int64_t& accounted = accounted_[own.gpu];
    const Mark now{call.op_count, accounted};
    accounted += max_launches;
    if (call.op_count == kNone) return;
    Mark& mark = marks_.try_emplace(call.communicator, now).first->second;
    if (mark.op_count == now.op_count) return;
    const Mark before = std::exchange(mark, now);
    has_counted_ = true;
    const std::int64_t missing =
        (now.op_count - before.op_count) - (now.accounted - before.accounted);
    if (missing <= 0) return;
    if (gpu.unlogged_launches == 0)
      gpu.first_jump = fmt::format("from {:x} to {:x}", before.op_count, now.op_count);
    gpu.unlogged_launches = std::min(gpu.unlogged_launches + missing, kMaxOpCount);
  }

  bool has_counted() const { return has_counted_; }

 private:
  struct Mark {
    std::int64_t op_count = 0;
    std::int64_t accounted = 0;  ///< When that opCount first appeared.
  };

  std::map<int, std::int64_t> accounted_;  ///< By GPU.
  std::map<int, Mark> marks_;              ///< By membership.
  bool has_counted_ = false;
};

class Reader final : public TraceReader {
 public:
  using TraceReader::TraceReader;

  void read(InputFile& file) override {
    path_ = file.path();
    processes_.begin_file(path_);
    std::string buffer;
    for_each_log_line(file, assumptions_, [&](std::string_view line) {
      for (const LogMessage& message : messages_in(plain_text(line, buffer))) read_message(message);
    });
  }

  Reading finish() override {
    if (all_of(job_.gpus,
               [](const Gpu& gpu) { return gpu.calls.empty() && gpu.unknown_calls.empty(); })) {
      throw InputError(fmt::format("{}: no communication was found: the log has no calls; {}",
                                   path_, kHowToCapture));
    }
    std::vector<Membership> memberships = processes_.finish();
    join_runs(memberships, job_, assumptions_);
    if (!audit_.has_counted())
      assumptions_.note(kUnseenGraphNote, static_cast<std::int64_t>(job_.gpus.size()));
    join_memberships(memberships, job_, assumptions_);
    return to_reading(std::move(job_), options_, assumptions_);
  }

 private:
  void read_message(const LogMessage& message) {
    const std::string_view text = message.text;
    if (const std::size_t count = text.find(": opCount"); count != std::string_view::npos) {
      const std::size_t start = text.find_last_of(" \t]", count) + 1;
      read_call(message, text.substr(start, count - start));
    } else if (contains(text, "Init COMPLETE") && contains(text, "nranks")) {
      read_init(message);
    } else if (contains(text, "Destroy COMPLETE") || contains(text, "Abort COMPLETE")) {
      processes_.destroy(message);
    } else if (!message.host.empty()) {
      processes_.read_other(message);
    }
  }

  static std::int64_t require(const LogMessage& message, std::string_view key, std::int64_t least,
                              std::int64_t most) {
    const std::optional<std::int64_t> number = message.number_after(key);
    if (!number || *number < least || *number > most) throw lacking(key);
    return *number;
  }

  /// Finds what all members' init lines have in common.
  void identify(const LogMessage& message, Membership& own) {
    const std::string_view id = message.word_after("commId");
    own.identity = id.substr(0, id.find('-'));
    const std::string_view address = message.word_after("parent");
    if (!id.empty() || address.empty()) return;
    own.parent = processes_.find(message, address);
    if (own.parent == kNone) {
      throw InputError(
          "splits a communicator that was never initialized; give the log from its start");
    }
    std::string_view count = message.word_after("splitCount");
    if (count.empty()) count = message.word_after("childCount");
    own.identity =
        fmt::format("{}{}{}", count, count.empty() ? "" : ".", message.word_after("color"));
  }

  void read_init(const LogMessage& message) {
    const int size = static_cast<int>(require(message, "nranks", 1, kMaxRanks));
    const int member = static_cast<int>(require(message, "rank", 0, size - 1));
    const std::string_view address = message.word_after("comm");
    std::optional<std::int64_t> device = message.number_after("busId", 16);
    if (!device) device = message.number_after("nvmlDev");
    if (!device) device = message.number_after("cudaDev");
    if (address.empty() || !device) throw lacking(address.empty() ? "comm" : "busId");
    if (message.host.empty()) throw lacking("HOST:PID:TID");
    Membership own{0, member, size, {}};
    identify(message, own);
    processes_.initialize(message, *device, std::move(own));
  }

  void read_call(const LogMessage& message, std::string_view name) {
    const CalledFunction called(name);
    if (called.function == nullptr && !contains(message.text, "sendbuff")) return;
    if (message.host.empty()) throw lacking("HOST:PID:TID");
    if (called.function == nullptr) return leave_out(message, name, called.is_msccl);
    LoggedCall call;
    call.function = called.function;
    const std::int64_t count = require(message, "count", 0, kMaxCallBytes);
    call.type = kTypes[require(message, "datatype", 0, kTypes.size() - 1)];
    call.bytes = count * size_of(call.type);
    const int size = static_cast<int>(require(message, "nranks", 1, kMaxRanks));
    if (call.function->has_peer())
      call.peer = static_cast<int>(require(message, "root", 0, size - 1));
    if (reduces(call.function->kind)) call.op = operator_of(require(message, "op", 0, kNever));
    const std::string_view address = message.word_after("comm");
    if (address.empty() || !contains(message.text, "stream")) throw lacking("comm and stream");
    if (!fits(*call.function, call.bytes, size)) {
      throw InputError("the call exceeds 1 TiB on a rank; correct its count");
    }

    call.communicator = processes_.use(message, size);
    const Membership& own = processes_.membership(call.communicator);
    if (own.size != size) {
      throw InputError(fmt::format(
          "the call is on {} ranks, but its communicator has {}; give the whole log of one job",
          size, own.size));
    }
    call.member = own.member;
    call.stream = std::hash<std::string_view>()(message.word_after("stream"));
    call.op_count = called.is_msccl ? kNone : op_count_of(message);
    const bool is_exchange = call.function->kind == CollectiveKind::AllToAll;
    Gpu& gpu = job_.gpus[own.gpu];
    audit_.add(own, call, is_exchange ? 1 + size / kPeersInLaunch : 1, gpu);
    gpu.calls.push_back(std::move(call));
  }

  static std::int64_t op_count_of(const LogMessage& message) {
    return std::clamp<std::int64_t>(message.number_after("opCount", 16).value_or(0), 0,
                                    kMaxOpCount);
  }

  void leave_out(const LogMessage& message, std::string_view name, bool is_msccl) {
    const int size = static_cast<int>(require(message, "nranks", 1, kMaxRanks));
    const std::int64_t count = require(message, "count", 0, kMaxCallBytes);
    const auto type = static_cast<std::size_t>(require(message, "datatype", 0, kNever));
    LoggedCall call;
    call.communicator = processes_.use(message, size);
    call.op_count = kNone;
    const Membership& own = processes_.membership(call.communicator);
    audit_.add(own, call, 1, job_.gpus[own.gpu]);
    // MSCCL's uneven all-to-all logs a count of zero.
    const bool has_size = type < kTypes.size() && !(is_msccl && count == 0);
    job_.gpus[own.gpu].leave_out(
        name, has_size ? std::optional(count * size_of(kTypes[type])) : std::nullopt);
  }

  ReduceOp operator_of(std::int64_t number) {
    if (number == 2) return ReduceOp::Max;
    if (number == 3) return ReduceOp::Min;
    if (number == 4) return ReduceOp::Avg;
    if (number != 0) assumptions_.note("a product or a user's operator is replayed as a sum");
    return ReduceOp::Sum;
  }

  std::string path_;
  Job job_;
  ProcessTable processes_{job_};
  LaunchAudit audit_;
};

bool starts_like_log(std::string_view head) {
  std::string buffer;
  const std::vector<LogMessage> messages = messages_in(plain_text(head, buffer));
  return any_of(messages, [](const LogMessage& message) { return !message.host.empty(); });
}

}  // namespace

TraceFormat debug_log_format() { return {"nccl_log", starts_like_log, new_reader<Reader>}; }

bool logs_calls(const std::string& path) {
  constexpr Bytes kMaxSearched = 64 * kMiB;
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return false;
  try {
    InputFile file(path);
    if (file.chunk().find('\0') != std::string_view::npos) return false;
    LineReader lines(file);
    for (Bytes searched = 0; searched < kMaxSearched;) {
      const std::optional<std::string_view> line = lines.next();
      if (!line) break;
      if (contains(*line, "opCount") && starts_like_log(*line)) return true;
      searched += static_cast<Bytes>(line->size()) + 1;
    }
  } catch (const InputError&) {
    // A damaged file that is not known to be a trace is skipped like any other.
    return false;
  }
  return false;
}

}  // namespace inflight::nccl
