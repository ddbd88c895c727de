#include "traces/formats/kineto/events.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>
#include <utility>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/formats/trace_format.h"
#include "traces/io/json.h"
#include "traces/workload/communication_kernels.h"

namespace inflight::kineto {
namespace {

namespace json = boost::json;
using namespace pytorch;

constexpr std::int64_t kDayInNanoseconds = 86'400'000'000'000;
constexpr std::size_t kMaxGpus = 1024;

/// The runtime, the driver and HIP differ only in their prefixes.
RuntimeCall::Kind runtime_kind(std::string_view name) {
  using Kind = RuntimeCall::Kind;
  if (contains(name, "GraphLaunch")) return Kind::GraphLaunch;
  if (contains(name, "StreamBeginCapture")) return Kind::BeginGraphCapture;
  if (contains(name, "StreamEndCapture")) return Kind::EndGraphCapture;
  if (contains(name, "Launch") || contains(name, "Memset")) return Kind::Launch;
  if (contains(name, "Memcpy")) return contains(name, "Async") ? Kind::Launch : Kind::BlockingCopy;
  if (contains(name, "EventQuery") || contains(name, "StreamQuery")) return Kind::Query;
  if (contains(name, "StreamWaitEvent")) return Kind::StreamWait;
  if (contains(name, "StreamSynchronize")) return Kind::StreamSync;
  if (contains(name, "EventSynchronize")) return Kind::EventSync;
  return contains(name, "Synchronize") ? Kind::DeviceSync : Kind::Other;
}

HostOperator::Kind host_kind(std::string_view name) {
  using Kind = HostOperator::Kind;
  if (starts_with(name, "aten::")) return Kind::Tensor;
  if (starts_with(name, "c10d::")) return Kind::Call;
  const bool consumes = contains(name, "copy_bucket_to_grad") || contains(name, "wait_tensor") ||
                        starts_with(name, "Optimizer.step");
  return consumes ? Kind::Consumer : Kind::Other;
}

/// In nanoseconds until rebase_and_sort(), since picoseconds from the epoch overflow.
std::optional<Interval> try_interval(const json::value& event) {
  const auto start = thousandths_of(member(event, "ts"));
  const auto duration = thousandths_of(member(event, "dur"));
  if (!start || !duration || *duration < 0 || *duration > kDayInNanoseconds) return std::nullopt;
  return Interval{*start, *start + *duration};
}

/// Numbers threads or streams from zero.
class Numbering {
 public:
  int number(const json::value& process, const json::value& id) {
    return numbers_.try_emplace({label_of(process), label_of(id)}, size()).first->second;
  }
  int size() const { return static_cast<int>(numbers_.size()); }

 private:
  std::map<std::pair<std::string, std::string>, int> numbers_;
};

struct WorkClass {
  DeviceEvent::Kind kind;
  int name = kNone;
};

class Collector : public JsonVisitor {
 public:
  explicit Collector(std::string path) : path_(std::move(path)) {}

  Delivery on_key(std::string_view key) override {
    key_ = key;
    if (key == "traceEvents") {
      has_events_ = true;
      return Delivery::ByElement;
    }
    const bool wanted = key == "distributedInfo" || key == "deviceProperties" || key == "host_name";
    return wanted ? Delivery::Whole : Delivery::Skip;
  }

  void on_value(const json::value& value) override {
    if (key_ == "traceEvents") {
      read_event(value);
    } else if (key_ == "distributedInfo") {
      read_distributed_info(value);
    } else if (key_ == "host_name") {
      events_.host = text_of(value);
    } else {
      events_.gpu = text_of(member(item_at(value, 0), "name"));
      events_.visible_gpus =
          static_cast<int>(std::min<std::size_t>(items_of(value).size(), kMaxGpus));
    }
  }

  std::string_view syntax_remedy() const override {
    return "if it was captured with with_stack=True, under which PyTorch leaves the quotes in "
           "frames' names unescaped, capture again without that; otherwise repair it or export "
           "the trace again";
  }

  Events finish() {
    if (!has_events_) {
      throw ForeignFile(fmt::format(
          "{}: is JSON without 'traceEvents', not a PyTorch profiler trace; give the file that "
          "export_chrome_trace() writes",
          path_));
    }
    events_.is_host_job = !uses_nccl_ && !events_.gloo_annotations.empty();
    if (!events_.is_host_job) forget_host_operators();
    for (const HostOperator& each : events_.host_operators) span(each.start, each.end);
    if (latest_ < earliest_) earliest_ = latest_ = 0;
    if (latest_ - earliest_ > kDayInNanoseconds) {
      throw InputError(fmt::format(
          "{}: its events lie more than a day apart, from ts {} to {}; remove those with a wrong "
          "timestamp, or capture again",
          path_, earliest_ / 1000, latest_ / 1000));
    }
    rebase_and_sort(events_.device);
    rebase_and_sort(events_.runtime_calls);
    rebase_and_sort(events_.annotations);
    rebase_and_sort(events_.operators);
    rebase_and_sort(events_.steps);
    rebase_and_sort(events_.host_operators);
    rebase_and_sort(events_.gloo_operators);
    rebase_and_sort(events_.gloo_annotations);
    for (DeviceEvent& event : events_.device) event.transfer = event;
    events_.streams = streams_.size();
    events_.threads = threads_.size();
    return std::move(events_);
  }

 private:
  void read_distributed_info(const json::value& info) {
    events_.rank = static_cast<int>(read_count(info, "rank", kMaxRanks - 1).value_or(kNone));
    events_.world_size = static_cast<int>(read_count(info, "world_size", kMaxRanks).value_or(0));
    const json::array* configs = member(info, "pg_config").if_array();
    if (configs == nullptr) return;
    for (const json::value& config : *configs) {
      ConfiguredGroup& group = events_.groups.emplace_back();
      group.name = label_of(member(config, "pg_name"));
      group.ranks = read_ranks(member(config, "ranks"));
      group.size = static_cast<int>(read_count(config, "pg_size", kMaxRanks).value_or(0));
      group.id = integer_of(member(config, "uid"));
    }
  }

  void read_event(const json::value& event) {
    if (!event.is_object()) throw InputError("an event must be an object; export the trace again");
    if (text_of(member(event, "ph")) != "X") return;
    const std::string category = lower_case(text_of(member(event, "cat")));
    const std::string_view name = text_of(member(event, "name"));
    if (category == "kernel") {
      add_device_event(event, kernel_class(name));
    } else if (category == "gpu_memcpy" || category == "memcpy") {
      add_device_event(event, copy_class(name));
      events_.device.back().is_copy = true;
    } else if (category == "gpu_memset" || category == "memset") {
      add_device_event(event, {DeviceEvent::Kind::Fill});
      events_.device.back().is_copy = true;
    } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "runtime") {
      add_runtime_call(event, runtime_kind(name));
    } else if (category == "gpu_user_annotation") {
      // It repeats a host annotation.
    } else if (name == "record_param_comms") {
      note_nccl();
      add_span(events_.operators, event, read_call_arguments(member(event, "args")));
    } else if (const std::string prefix = lower_case(name.substr(0, 5)); prefix == "nccl:") {
      note_nccl();
      add_span(events_.annotations, event, read_call_annotation(name, member(event, "args")));
    } else if (prefix == "gloo:") {
      add_gloo_event(events_.gloo_annotations, event,
                     read_call_annotation(name, member(event, "args")));
    } else if (const auto number = step_number(name)) {
      if (const auto step = try_interval(event)) {
        events_.steps.push_back({*number, step->start, step->end});
        span(step->start, step->end);
      }
    } else if (!uses_nccl_ &&
               (category == "cpu_op" || category == "operator" || category == "user_annotation")) {
      add_host_operator(event, name, category == "user_annotation");
    }
  }

  /// A trace has few kernels, each of them many times.
  WorkClass kernel_class(std::string_view name) {
    if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
    WorkClass found{DeviceEvent::Kind::Kernel};
    if (is_nccl_kernel(name)) {
      found = {DeviceEvent::Kind::NcclKernel, name_index(events_.names, function_name(name))};
    } else if (const auto other = communication_kernel(name)) {
      found = {DeviceEvent::Kind::OtherCommunication, name_index(events_.names, *other)};
    }
    return kernels_.emplace(name, found).first->second;
  }

  WorkClass copy_class(std::string_view name) {
    if (contains(name, "PtoP"))
      return {DeviceEvent::Kind::OtherCommunication, name_index(events_.names, "Memcpy PtoP")};
    return {contains(name, "-> Pageable") ? DeviceEvent::Kind::CopyToPageable
                                          : DeviceEvent::Kind::Copy};
  }

  void note_nccl() {
    if (!std::exchange(uses_nccl_, true)) forget_host_operators();
  }

  void forget_host_operators() {
    events_.host_operators = std::vector<HostOperator>();
    events_.gloo_operators = std::vector<GlooEvent>();
  }

  void add_host_operator(const json::value& event, std::string_view name, bool is_annotation) {
    const HostOperator::Kind kind = host_kind(name);
    const auto interval = try_interval(event);
    if (!interval || (is_annotation && kind != HostOperator::Kind::Consumer)) return;
    const int thread = threads_.number(member(event, "pid"), member(event, "tid"));
    events_.host_operators.push_back(
        {*interval, kind, is_annotation || contains(name, "wait_tensor"), thread});
    if (kind != HostOperator::Kind::Call) return;
    events_.gloo_operators.push_back(
        {read_call_operator(name, member(event, "args")), interval->start, interval->end, thread});
  }

  void add_gloo_event(std::vector<GlooEvent>& events, const json::value& event, CallRecord record) {
    Interval interval;
    read_interval(event, interval);
    events.push_back({std::move(record), interval.start, interval.end,
                      threads_.number(member(event, "pid"), member(event, "tid"))});
  }

  void span(std::int64_t start, std::int64_t end) {
    earliest_ = std::min(earliest_, start);
    latest_ = std::max(latest_, end);
  }

  void read_interval(const json::value& event, Interval& interval) {
    const auto read = try_interval(event);
    if (!read) {
      const char* key = thousandths_of(member(event, "ts")) ? "dur" : "ts";
      throw InputError(
          fmt::format("the event '{:.60}' has no usable '{}' (found '{:.40}'); it must be a time "
                      "in microseconds",
                      text_of(member(event, "name")), key, label_of(member(event, key))));
    }
    interval = *read;
    span(interval.start, interval.end);
  }

  void add_device_event(const json::value& event, WorkClass work) {
    const json::value& args = member(event, "args");
    const json::value& stream = member(args, "stream");
    DeviceEvent& added = events_.device.emplace_back();
    read_interval(event, added);
    added.kind = work.kind;
    added.name = work.name;
    added.stream =
        streams_.number(member(event, "pid"), stream.is_null() ? member(event, "tid") : stream);
    added.correlation = integer_of(member(args, "correlation")).value_or(kNone);
    if (work.kind != DeviceEvent::Kind::NcclKernel) return;
    note_nccl();
    const auto device = integer_of(member(args, "device"));
    events_.nccl_devices.insert(device ? *device
                                       : integer_of(member(event, "pid")).value_or(kNone));
    CallRecord record;
    if (!member(args, "Collective name").is_null()) record = read_call_arguments(args);
    record.op = operator_in_kernel_name(text_of(member(event, "name")));
    if (!record.name.empty() || record.op) added.record = keep(std::move(record));
  }

  void add_runtime_call(const json::value& event, RuntimeCall::Kind kind) {
    if (kind == RuntimeCall::Kind::Other &&
        thousandths_of(member(event, "dur")).value_or(0) <= kSlowCall / kNanosecond) {
      return;
    }
    RuntimeCall& added = events_.runtime_calls.emplace_back();
    read_interval(event, added);
    added.kind = kind;
    added.thread = threads_.number(member(event, "pid"), member(event, "tid"));
    added.correlation = integer_of(member(member(event, "args"), "correlation")).value_or(kNone);
  }

  void add_span(std::vector<HostSpan>& spans, const json::value& event, CallRecord record) {
    HostSpan& added = spans.emplace_back();
    read_interval(event, added);
    added.thread = threads_.number(member(event, "pid"), member(event, "tid"));
    added.record = keep(std::move(record));
  }

  int keep(CallRecord record) {
    events_.records.push_back(std::move(record));
    return static_cast<int>(events_.records.size()) - 1;
  }

  template <class Event>
  void rebase_and_sort(std::vector<Event>& events) const {
    for (Event& event : events) {
      for (std::int64_t* time : {&event.start, &event.end})
        *time = (*time - earliest_) * kNanosecond;
    }
    stable_sort_by(events, [](const Event& each) { return std::pair(each.start, each.end); });
  }

  std::string path_;
  std::string key_;
  bool has_events_ = false;
  bool uses_nccl_ = false;
  Events events_;
  std::map<std::string, WorkClass, std::less<>> kernels_;
  Numbering streams_;
  Numbering threads_;
  std::int64_t earliest_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t latest_ = std::numeric_limits<std::int64_t>::min();
};

/// By correlation id: the "External id" of an old kernel does not lead to its host operator.
void link_launches(Events& events) {
  std::unordered_map<std::int64_t, int> launches;
  std::int64_t first_correlation = kNone;
  for (std::size_t index = 0; index < events.runtime_calls.size(); ++index) {
    const RuntimeCall& call = events.runtime_calls[index];
    const bool may_launch =
        call.kind == RuntimeCall::Kind::Launch || call.kind == RuntimeCall::Kind::GraphLaunch ||
        call.kind == RuntimeCall::Kind::BlockingCopy || call.kind == RuntimeCall::Kind::Other;
    if (!may_launch || call.correlation == kNone) continue;
    if (launches.empty()) first_correlation = call.correlation;
    launches.emplace(call.correlation, static_cast<int>(index));
  }
  std::vector<bool> stream_has_launch(events.streams);
  for (DeviceEvent& event : events.device) {
    if (const auto found = launches.find(event.correlation); found != launches.end()) {
      event.launch = found->second;
      stream_has_launch[event.stream] = true;
    }
    // Correlation ids grow with every call.
    event.early = !stream_has_launch[event.stream] && event.correlation >= 0 &&
                  event.correlation < first_correlation;
  }
}

}  // namespace

Events read_events(InputFile& file) {
  Collector collector(file.path());
  stream_json(file, collector);
  Events events = collector.finish();
  link_launches(events);
  return events;
}

}  // namespace inflight::kineto
