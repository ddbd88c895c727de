#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <tuple>

#include "models/base/containers.h"
#include "models/base/line_reader.h"
#include "models/base/text.h"
#include "traces/formats/nccl/job.h"
#include "traces/formats/trace_format.h"
#include "traces/io/json.h"

namespace inflight::nccl {
namespace {

namespace json = boost::json;
using Kind = Operation::Kind;

constexpr std::int64_t kMaxNumber = std::int64_t{1} << 40;

/// When a call started or, failing that, was written; then its place among all records.
using Moment = std::pair<std::int64_t, std::int64_t>;

struct Record {
  LoggedCall call;
  int gpu = 0;
  Moment moment;
};

using Records = std::map<std::int64_t, Record>;  ///< By sequence number.

class Reader final : public TraceReader {
 public:
  using TraceReader::TraceReader;

  void read(InputFile& file) override {
    path_ = file.path();
    processes_.clear();
    json::parse_options lenient;
    lenient.allow_invalid_utf8 = lenient.allow_trailing_commas = true;
    for_each_log_line(file, assumptions_, [&](std::string_view line) {
      json::error_code error;
      const json::value record = json::parse(trim(line), error, {}, lenient);
      if (error || !record.is_object()) {
        throw DamagedLine{
            "is no JSON object; give the log as the Inspector wrote it, with a record on each "
            "line"};
      }
      read_record(record);
    });
  }

  Reading finish() override {
    if (shares_process_ && job_.communicators.size() > 1) {
      for (Communicator& communicator : job_.communicators) {
        communicator.obstacle =
            "a process drives several GPUs, and the records do not say which; run one process "
            "for each GPU, or use the debug log";
      }
    }
    count_gaps();
    keep_shared_collectives();
    keep_paired_messages();
    // Collectives have one order for all ranks, so that none can wait for another in a cycle.
    stable_sort_by(kept_, &Record::moment);
    for (const Record& record : kept_) job_.gpus[record.gpu].calls.push_back(record.call);
    return to_reading(std::move(job_), options_, assumptions_);
  }

 private:
  static std::int64_t require(const json::value& object, const std::string& key, std::int64_t least,
                              std::int64_t most) {
    const std::optional<std::int64_t> number = integer_of(member(object, key));
    if (!number || *number < least || *number > most) {
      throw InputError(fmt::format("{} is not a number from {} to {}; correct or remove the record",
                                   key, least, most));
    }
    return *number;
  }

  /// Containers can share a host name and a pid. So a file has processes of its own, unless it goes
  /// on with a rank that an earlier one had.
  int process_of(const std::string& host, std::int64_t pid, const std::string& id, int rank) {
    const int next = static_cast<int>(owners_.size());
    int& owner = owners_.try_emplace({host, pid, id, rank}, next).first->second;
    return owner = processes_.try_emplace({host, pid}, owner).first->second;
  }

  /// Enters the record's GPU and communicator in the job.
  Record place(const json::value& whole) {
    const json::value& header = member(whole, "header");
    const json::value& metadata = member(whole, "metadata");
    const std::string id = label_of(member(header, "id"));
    const std::string host(text_of(member(metadata, "hostname")));
    if (id.empty() || host.empty())
      throw InputError("has no id or no hostname; correct or remove the record");
    const int size = static_cast<int>(require(header, "n_ranks", 1, kMaxRanks));
    const int rank = static_cast<int>(require(header, "rank", 0, size - 1));
    const std::int64_t pid = require(metadata, "pid", 0, kMaxNumber);

    const auto [known, is_new] = communicators_.try_emplace({id, size}, job_.communicators.size());
    if (is_new) job_.communicators.push_back({id, size, {}, {}});
    Communicator& communicator = job_.communicators[known->second];
    if (const auto nodes = integer_of(member(header, "nnodes")); nodes >= 1 && nodes <= size)
      communicator.positions[rank].nodes = static_cast<int>(nodes.value_or(0));
    const int process = process_of(host, pid, id, rank);
    const bool is_further = first_ranks_.try_emplace({process, id}, rank).first->second != rank;
    shares_process_ |= is_further;
    const auto [gpu, added] =
        gpus_.try_emplace({process, is_further ? rank : kNone}, job_.gpus.size());
    if (added) job_.gpus.push_back({host, path_, pid, {}});
    if (communicator.members.try_emplace(rank, gpu->second).first->second != gpu->second) {
      throw InputError(fmt::format(
          "another process is rank {} of communicator {}; give the logs of one job", rank, id));
    }
    Record record;
    record.gpu = gpu->second;
    record.call.communicator = known->second;
    record.call.member = rank;
    return record;
  }

  void read_record(const json::value& whole) {
    const std::string sort = member(whole, "p2p_perf").is_object() ? "p2p" : "coll";
    const json::value& perf = member(whole, sort + "_perf");
    // Newer versions also write statistics and proxy events.
    if (!perf.is_object()) return;
    Record record = place(whole);
    LoggedCall& call = record.call;
    const std::string_view name = trim(text_of(member(perf, sort)));
    if (name.empty()) throw InputError("names no function; correct or remove the record");
    call.function = find_function(name);
    const int size = job_.communicators[call.communicator].size;
    call.bytes = require(perf, sort + "_msg_size_bytes", 0, kMaxCallBytes);
    if (call.function == nullptr) return job_.gpus[record.gpu].leave_out(name, call.bytes);
    if (!fits(*call.function, call.bytes, size))
      throw InputError("the call exceeds 1 TiB on a rank; correct its size");
    if (const Time micros = require(perf, sort + "_exec_time_us", 0, kMaxNumber); micros > 0) {
      call.duration = micros * kMicrosecond;
    }
    const std::int64_t number = require(perf, sort + "_sn", 0, kMaxNumber);
    std::optional<std::int64_t> time =
        integer_of(member(member(perf, "event_trace_ts"), sort + "_start_ts"));
    if (!time) {
      assumptions_.note(
          "a record without a start time stands where it was written "
          "(NCCL_INSPECTOR_DUMP_VERBOSE=1)");
      time = integer_of(member(member(whole, "metadata"), "dump_timestamp_us"));
    }
    record.moment = {time.value_or(0), ++records_read_};

    if (call.function->role != Kind::Collective) {
      call.peer = static_cast<int>(require(perf, "p2p_peer", 0, size - 1));
      call.type = DataType::Uint8;
      messages_[{call.communicator, call.member}].try_emplace(number, record);
    } else {
      assume_the_unrecorded(call);
      collectives_[{call.communicator, call.function}][call.member].try_emplace(number, record);
    }
  }

  void assume_the_unrecorded(LoggedCall& call) {
    call.type = options_.type.value_or(DataType::Fp32);
    if (!options_.type)
      assumptions_.note("a collective's data type is not recorded, and is fp32 (--dtype)");
    call.bytes = in_whole_elements(call.bytes, call.type, assumptions_);
    if (reduces(call.function->kind))
      assumptions_.note("a reduction's operator is not recorded, and is a sum");
    if (call.function->has_peer())
      assumptions_.note("a root is not recorded, and is the first member");
  }

  /// NCCL numbers each function's calls from 0, and the Inspector a rank's messages from 1.
  void count_gaps() {
    const auto count = [&](const Records& records, std::int64_t first, std::string_view key) {
      const std::int64_t gaps =
          records.rbegin()->first + 1 - first - static_cast<std::int64_t>(records.size());
      assumptions_.note(
          fmt::format("a call is missing from a rank's log, by a gap in {}, and is not replayed",
                      key),
          std::max<std::int64_t>(gaps, 0));
    };
    for (const auto& [key, members] : collectives_) {
      for (const auto& [rank, records] : members) count(records, 0, "coll_sn");
    }
    for (const auto& [key, records] : messages_) count(records, 1, "p2p_sn");
  }

  void keep_shared_collectives() {
    for (const auto& [key, members] : collectives_) {
      const std::size_t expected = job_.communicators[key.first].members.size();
      std::map<std::int64_t, std::vector<const Record*>> by_number;
      for (const auto& [rank, records] : members) {
        for (const auto& [number, record] : records) by_number[number].push_back(&record);
      }
      for (const auto& [number, records] : by_number) {
        if (records.size() < expected) {
          assumptions_.note("a collective that some of its members did not log is left out");
          continue;
        }
        for (const Record* record : records) keep(*record, *records.front());
      }
    }
  }

  void keep_paired_messages() {
    std::map<std::tuple<int, int, int>, std::array<std::vector<const Record*>, 2>> channels;
    for (const auto& [key, records] : messages_) {
      for (const auto& [number, record] : records) {
        const LoggedCall& call = record.call;
        if (job_.communicators[call.communicator].members.count(call.peer) == 0) {
          keep(record, record);
        } else if (call.function->role == Kind::Send) {
          channels[{call.communicator, call.member, call.peer}][0].push_back(&record);
        } else {
          channels[{call.communicator, call.peer, call.member}][1].push_back(&record);
        }
      }
    }
    for (const auto& [key, ends] : channels) {
      const auto& [sends, receives] = ends;
      // A full ring drops its oldest records, so the last ones belong together.
      const std::size_t pairs = std::min(sends.size(), receives.size());
      assumptions_.note("a send or receive that its peer did not log is left out",
                        static_cast<std::int64_t>(sends.size() + receives.size() - 2 * pairs));
      for (std::size_t left = pairs; left > 0; --left) {
        const Record& send = *sends[sends.size() - left];
        const Record& receive = *receives[receives.size() - left];
        keep(send, send);
        keep(receive, receive);
      }
    }
  }

  void keep(const Record& record, const Record& timed_by) {
    kept_.emplace_back(record).moment = timed_by.moment;
  }

  std::string path_;
  Job job_;
  std::map<std::pair<std::string, int>, int> communicators_;  ///< By id and size.
  /// This file's processes, by host and pid.
  std::map<std::pair<std::string, std::int64_t>, int> processes_;
  /// Each rank's process, by host, pid, communicator and rank.
  std::map<std::tuple<std::string, std::int64_t, std::string, int>, int> owners_;
  std::map<std::pair<int, int>, int> gpus_;  ///< By process and, for its further GPUs, rank.
  std::map<std::pair<int, std::string>, int> first_ranks_;  ///< By process and communicator.
  bool shares_process_ = false;
  /// By communicator and function, then by member.
  std::map<std::pair<int, const Function*>, std::map<int, Records>> collectives_;
  std::map<std::pair<int, int>, Records> messages_;  ///< By communicator and member.
  std::vector<Record> kept_;
  std::int64_t records_read_ = 0;
};

}  // namespace

TraceFormat inspector_format() {
  return {"nccl_inspector",
          [](std::string_view head) {
            return trim(head).substr(0, 1) == "{" &&
                   contains(head, "\"inspector_output_format_version\"");
          },
          new_reader<Reader>, TraceFormat::kType};
}

}  // namespace inflight::nccl
