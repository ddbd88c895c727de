#include "traces/nccl/debug_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "models/base/line_reader.h"
#include "models/base/text.h"
#include "traces/nccl/log_line.h"
#include "traces/nccl/membership.h"

namespace inflight::nccl {
namespace {

constexpr std::size_t kLongestHost = 255;

/// By ncclDataType_t.
constexpr std::array<DataType, 12> kTypes{DataType::Int8,   DataType::Uint8,   DataType::Int32,
                                          DataType::Uint32, DataType::Int64,   DataType::Uint64,
                                          DataType::Fp16,   DataType::Fp32,    DataType::Fp64,
                                          DataType::Bf16,   DataType::Fp8E4m3, DataType::Fp8E5m2};

/// A line that has lost a part. Only a file's last one is forgiven.
struct Incomplete {
  std::string_view missing;
};

struct Process {
  std::string host;
  /// The membership that a communicator's address means, until it is destroyed.
  std::map<std::string, int, std::less<>> handles;
};

class Reader final : public TraceReader {
 public:
  Reader(const TraceOptions& options, AssumptionLog& assumptions)
      : options_(options), assumptions_(assumptions) {}

  void read(InputFile& file) override {
    LineReader lines(file);
    lines_ = &lines;
    path_ = file.path();
    std::string damage;
    std::string buffer;
    while (const std::optional<std::string_view> line = lines.next()) {
      if (!damage.empty() && !trim(*line).empty()) throw InputError(damage);
      try {
        for (const LogMessage& message : messages_in(plain_text(*line, buffer)))
          read_message(message);
      } catch (const Incomplete& incomplete) {
        damage = fmt::format(
            "{}: has no valid {}, as when processes write over each other; give each its own log "
            "with NCCL_DEBUG_FILE=nccl.%h.%p.log",
            lines.place(), incomplete.missing);
      }
    }
    lines_ = nullptr;
    if (!damage.empty()) assumptions_.note("a log's last line is cut short and left out");
  }

  Reading finish() override {
    if (std::all_of(job_.gpus.begin(), job_.gpus.end(),
                    [](const Gpu& gpu) { return gpu.calls.empty(); })) {
      throw InputError(fmt::format("{}: no communication was found: the log has no calls; {}",
                                   path_, kHowToCapture));
    }
    for (const auto& [pid, processes] : processes_) {
      for (const auto& [host, process] : processes) {
        for (const auto& [address, handle] : process.handles)
          job_.gpus[memberships_[handle].gpu].is_cut = true;
      }
    }
    join_memberships(memberships_, job_, assumptions_);
    return to_reading(job_, options_, assumptions_);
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
      const std::string_view address = message.word_after("comm");
      if (Process* process = owner_of(message, address))
        process->handles.erase(std::string(address));
    } else if (!message.host.empty()) {
      // So that the host is known if a line that matters has other output glued to it.
      process_of(message);
    }
  }

  static std::int64_t require(const LogMessage& message, std::string_view key, std::int64_t least,
                              std::int64_t most) {
    const std::optional<std::int64_t> number = message.number_after(key);
    if (!number || *number < least || *number > most) throw Incomplete{key};
    return *number;
  }

  /// Of those with the message's pid that pass `test`, the one whose host ends the message's best.
  template <class Test>
  Process* best_process(const LogMessage& message, Test test) {
    auto& by_host = processes_[message.pid];
    const std::size_t longest = std::min(message.host.size(), kLongestHost);
    for (std::size_t length = longest; length > 0; --length) {
      const auto found = by_host.find(message.host.substr(message.host.size() - length));
      if (found != by_host.end() && test(found->second)) return &found->second;
    }
    return nullptr;
  }

  Process* owner_of(const LogMessage& message, std::string_view address) {
    return best_process(message,
                        [&](const Process& process) { return process.handles.count(address) > 0; });
  }

  Process& process_of(const LogMessage& message) {
    if (message.host.empty()) throw Incomplete{"HOST:PID:TID"};
    Process* known = best_process(message, [&](const Process& process) {
      return !message.host_is_clean || process.host == message.host;
    });
    if (known != nullptr) return *known;
    const std::string host(message.host);
    return processes_[message.pid].try_emplace(host, Process{host, {}}).first->second;
  }

  int gpu_of(const std::string& host, bool is_device, std::int64_t place) {
    const auto [entry, added] = gpus_.try_emplace({host, is_device, place}, job_.gpus.size());
    if (added) job_.gpus.push_back({host, path_, place, {}});
    return entry->second;
  }

  /// Finds what all members' init lines have in common.
  void identify(const LogMessage& message, const Process& process, Membership& own) const {
    const std::string_view id = message.word_after("commId");
    own.identity = id.substr(0, id.find('-'));
    const std::string_view address = message.word_after("parent");
    if (!id.empty() || address.empty()) return;
    const auto parent = process.handles.find(address);
    if (parent == process.handles.end()) {
      lines_->fail("splits a communicator that was never initialized; give the log from its start");
    }
    own.parent = parent->second;
    std::string_view count = message.word_after("splitCount");
    if (count.empty()) count = message.word_after("childCount");
    own.identity =
        fmt::format("{}{}{}", count, count.empty() ? "" : ".", message.word_after("color"));
  }

  int enter(Process& process, std::string_view address, Membership own) {
    memberships_.push_back(std::move(own));
    return process.handles[std::string(address)] = static_cast<int>(memberships_.size()) - 1;
  }

  void read_init(const LogMessage& message) {
    const int size = static_cast<int>(require(message, "nranks", 1, kMaxRanks));
    const int member = static_cast<int>(require(message, "rank", 0, size - 1));
    const std::string_view address = message.word_after("comm");
    std::optional<std::int64_t> device = message.number_after("busId", 16);
    if (!device) device = message.number_after("nvmlDev");
    if (!device) device = message.number_after("cudaDev");
    if (address.empty() || !device) throw Incomplete{address.empty() ? "comm" : "busId"};
    Process& process = process_of(message);
    const int gpu = gpu_of(process.host, true, *device);
    if (std::exchange(users_.try_emplace(gpu, message.pid).first->second, message.pid) !=
        message.pid) {
      assumptions_.note("a further process on a GPU, as from another run, continues the same rank");
    }
    Membership own{gpu, member, size, {}};
    identify(message, process, own);
    enter(process, address, std::move(own));
  }

  /// Without an init line the calls can be counted, but nothing says who the others are.
  int adopt(const LogMessage& message, std::string_view address, int size) {
    Process& process = process_of(message);
    const int gpu = process.handles.empty() ? gpu_of(process.host, false, message.pid)
                                            : memberships_[process.handles.begin()->second].gpu;
    return enter(process, address, {gpu, kNone, size, std::string(address)});
  }

  void read_call(const LogMessage& message, std::string_view name) {
    LoggedCall call;
    call.function = find_function(name);
    if (call.function == nullptr) {
      if (contains(message.text, "sendbuff")) note_unknown_function(name, assumptions_);
      return;
    }
    const std::int64_t count = require(message, "count", 0, kMaxCallBytes);
    call.type = kTypes[require(message, "datatype", 0, kTypes.size() - 1)];
    call.bytes = count * size_of(call.type);
    const int size = static_cast<int>(require(message, "nranks", 1, kMaxRanks));
    if (call.function->has_peer())
      call.peer = static_cast<int>(require(message, "root", 0, size - 1));
    if (reduces(call.function->kind)) call.op = operator_of(require(message, "op", 0, kNever));
    const std::string_view address = message.word_after("comm");
    if (address.empty() || !contains(message.text, "stream")) throw Incomplete{"comm and stream"};
    if (!fits(*call.function, call.bytes, size)) {
      lines_->fail("the call exceeds 1 TiB on a rank; correct its count");
    }

    Process* owner = owner_of(message, address);
    call.communicator =
        owner != nullptr ? owner->handles.find(address)->second : adopt(message, address, size);
    const Membership& own = memberships_[call.communicator];
    if (own.size != size) {
      lines_->fail(fmt::format(
          "the call is on {} ranks, but its communicator has {}; give the whole log of one job",
          size, own.size));
    }
    call.member = own.member;
    job_.gpus[own.gpu].calls.push_back(call);
  }

  ReduceOp operator_of(std::int64_t number) {
    if (number == 2) return ReduceOp::Max;
    if (number == 3) return ReduceOp::Min;
    if (number == 4) return ReduceOp::Avg;
    if (number != 0) assumptions_.note("a product or a user's operator is replayed as a sum");
    return ReduceOp::Sum;
  }

  const TraceOptions& options_;
  AssumptionLog& assumptions_;
  const LineReader* lines_ = nullptr;
  std::string path_;
  Job job_;
  /// By pid and host.
  std::map<std::int64_t, std::map<std::string, Process, std::less<>>> processes_;
  /// By host and device or, where no line names that, by host and pid.
  std::map<std::tuple<std::string, bool, std::int64_t>, int> gpus_;
  std::map<int, std::int64_t> users_;  ///< Each GPU's latest pid.
  std::vector<Membership> memberships_;
};

bool starts_like_log(std::string_view head) {
  std::string buffer;
  const std::vector<LogMessage> messages = messages_in(plain_text(head, buffer));
  return std::any_of(messages.begin(), messages.end(),
                     [](const LogMessage& message) { return !message.host.empty(); });
}

}  // namespace

TraceFormat debug_log_format() { return {"nccl_log", starts_like_log, new_reader<Reader>}; }

}  // namespace inflight::nccl
