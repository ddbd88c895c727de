#include "testbenches/run/traffic_sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/errors.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

constexpr Bytes kFlowMessage = 64 * kKiB;
// The least that a source keeps posted, which leaves room for queues on the way.
constexpr Bytes kMinFlowWindow = 2 * kMiB;
constexpr Bytes kMinDatagramWindow = 512 * kKiB;
constexpr std::int64_t kEnoughSmallMessages = 8192;
constexpr std::int64_t kMaxMessages = 1 << 20;
constexpr std::int64_t kDatagramsPerCompletion = 16;

Bytes datagram_size(const TrafficRun& run) {
  return run.options.message.value_or(run.fabric.config().link.mtu);
}

/// From posting a message to seeing its completion, but for its time on the fabric.
Time host_loop(const HcaConfig& hca) {
  return 6 * hca.pcie.latency + 2 * hca.memory_latency + 2 * (hca.tx_latency + hca.rx_latency) +
         hca.poll_time;
}

/// Twice the messages that the source could send in `loop`, so that the fabric is what limits it.
std::int64_t depth_for(const TrafficRun& run, int hca, Bytes least, Bytes message, Time loop) {
  const HcaConfig& config = run.fabric.config().hca;
  const Serializer link(static_cast<double>(run.fabric.rate({hca, 0})));
  const Time each = std::max({link.time_for(message), kSecond / config.message_rate, Time{1}});
  const std::int64_t needed = 2 * divide_up(loop, each) + divide_up(config.tx_buffer, message) + 1;
  return std::max(std::min(divide_up(least, message), kEnoughSmallMessages), needed);
}

/// The bytes of a message follow from its sender and its number, so a receiver can check them.
void fill_message(const TrafficRun& run, std::uint64_t sender, std::uint32_t number,
                  std::byte* data, Bytes bytes) {
  RandomStream random(run.fabric.runtime().seed, fmt::format("traffic {} {}", sender, number),
                      Chance::None);
  fill_with_noise(random, data, bytes);
}

void check_message(TrafficRun& run, const Completion& completion, const std::byte* data,
                   const std::string& where) {
  std::vector<std::byte> expected(completion.bytes);
  fill_message(run, completion.source, *completion.immediate, expected.data(), completion.bytes);
  run.result.payload.compare(expected.data(), data, completion.bytes, 1, where, 0);
}

QueuePairOptions datagram_options(const TrafficRun& run) {
  QueuePairOptions options;
  options.datagrams = true;
  options.service_level = run.options.service_level;
  return options;
}

/// Enough receive requests for all that can arrive while software has not yet seen a completion.
std::int64_t receive_slots(const TrafficRun& run, int hca) {
  const HcaConfig& config = run.fabric.config().hca;
  const Serializer link(static_cast<double>(run.fabric.rate({hca, 0})));
  const Time unseen = config.pcie.latency + config.poll_time;
  return 16 + unseen / link.time_for(wire_size(Opcode::DatagramOnly, datagram_size(run)));
}

}  // namespace

Bytes write_size(const TrafficRun& run) { return run.options.message.value_or(kFlowMessage); }

Bytes flow_window(const TrafficRun& run, const FlowSpec& flow) {
  const Bytes message = write_size(run);
  if (const std::optional<Bytes> window = run.options.window) {
    if (*window < message || *window / message > kMaxMessages) {
      throw InputError(
          fmt::format("--window: {} must hold from 1 to {} messages of {}; change it or --message",
                      readable_bytes(*window), kMaxMessages, readable_bytes(message)));
    }
    return *window / message * message;
  }
  const Time loop = host_loop(run.fabric.config().hca) +
                    run.fabric.path_latency(flow.source, flow.destination) +
                    run.fabric.path_latency(flow.destination, flow.source);
  return depth_for(run, flow.source, kMinFlowWindow, message, loop) * message;
}

TrafficSource::TrafficSource(TrafficRun& run, const Shape& shape, std::string name)
    : run_(run),
      shape_(shape),
      name_(std::move(name)),
      hca_(run.fabric.hca(shape.hca)),
      random_(run.fabric.runtime().seed, name_, Chance::Traffic),
      source_(hca_, run.fabric.memory(shape.hca), shape.depth * shape.message) {}

double TrafficSource::random_share() {
  return static_cast<double>((random_.next() >> 11) + 1) * 0x1p-53;
}

void TrafficSource::start(std::uint32_t queue_pair) {
  queue_pair_ = queue_pair;
  run_.messages += divide_up(run_.options.size.value_or(0), shape_.message);
  if (run_.options.load < 1) {
    const Bytes packets = divide_up(shape_.message, run_.fabric.config().link.mtu);
    const Bytes headers = shape_.poisson
                              ? facts_of(Opcode::DatagramOnlyWithImmediate).overhead
                              : facts_of(Opcode::WriteOnlyWithImmediate).overhead +
                                    (packets - 1) * facts_of(Opcode::WriteMiddle).overhead;
    gap_ = 8e12 *
           static_cast<double>(shape_.message + headers +
                               packets * run_.fabric.config().link.framing().extra_bytes()) /
           (run_.options.load * static_cast<double>(run_.fabric.rate({shape_.hca, 0})));
    next_due_ = gap_ * random_share();
    origin_ = static_cast<Time>(next_due_ - gap_);
  }
  run_.scheduler.schedule(due_, run_.scheduler.now());
}

bool TrafficSource::has_more() const {
  const TrafficOptions& options = run_.options;
  if (options.size) return posted_ * shape_.message < *options.size;
  return std::max(run_.scheduler.now(), static_cast<Time>(next_due_)) < options.duration;
}

void TrafficSource::post_due() {
  list_.clear();
  while (has_more() && posted_ - sent_ < shape_.depth) {
    if (const auto due = static_cast<Time>(next_due_); due > run_.scheduler.now()) {
      run_.scheduler.schedule(due_, due);
      break;
    }
    WorkRequest& request = list_.emplace_back();
    request.id = posted_;
    request.immediate = static_cast<std::uint32_t>(posted_);
    request.local = source_.at(posted_ % shape_.depth * shape_.message);
    request.bytes =
        std::min(shape_.message, run_.options.size.value_or(kNever) - posted_ * shape_.message);
    address(request);
    if (run_.fabric.runtime().payload) {
      fill_message(run_, run_.fabric.lid(shape_.hca), *request.immediate,
                   source_.data(request.local.offset, request.bytes), request.bytes);
    }
    ++posted_;
    if (gap_ > 0) next_due_ += shape_.poisson ? -gap_ * std::log(random_share()) : gap_;
  }
  const Time now = run_.scheduler.now();
  queue_full_.set(is_full_, has_more() && static_cast<Time>(next_due_) <= now, now);
  hca_.post_list(queue_pair_, list_.data(), list_.size(), Poster::Generator);
}

void TrafficSource::on_sent(std::uint64_t id) {
  run_.messages_sent += static_cast<std::int64_t>(id) + 1 - sent_;
  sent_ = static_cast<std::int64_t>(id) + 1;
  run_.result.end = run_.scheduler.now();
  post_due();
}

std::string TrafficSource::unfinished() const {
  return has_more() ? fmt::format("{} has posted {}, and has more to post", name_,
                                  counted(posted_, "message"))
                    : "";
}

FlowSource::FlowSource(TrafficRun& run, const FlowSpec& flow, int index)
    : TrafficSource(
          run, {flow.source, write_size(run), flow_window(run, flow) / write_size(run), false},
          fmt::format("flow {}, from HCA {} to {},", index, flow.source, flow.destination)),
      result_{flow},
      receiver_(run.fabric.hca(flow.destination)),
      // The sender may see a write end before the receiver does, so the two never share a slot.
      target_(receiver_, run.fabric.memory(flow.destination), 2 * shape_.depth * shape_.message) {
  QueuePairOptions options;
  options.service_level = flow.service_level;
  options.is_measured = run.options.is_measured;
  const QueuePairs pairs = connect_nodes(hca_, *this, receiver_, *this, options);
  receiver_.post_receive(pairs.second, {0, {}, 0, ReceiveRequest::kEndless});
  start(pairs.first);
}

void FlowSource::address(WorkRequest& request) {
  request.remote = target_.at(posted_ % (2 * shape_.depth) * shape_.message);
}

void FlowSource::on_completion(const Completion& completion) {
  (completion.received ? receiver_ : hca_).require_success(completion);
  const auto number =
      completion.received ? *completion.immediate : static_cast<std::uint32_t>(completion.id);
  const auto due = static_cast<std::uint32_t>(completion.received ? received_ : sent_);
  if (number != due)
    throw InternalError(fmt::format("{} completed write {} where {} was due", name_, number, due));
  if (completion.received) return on_received(completion);
  on_sent(completion.id);
}

void FlowSource::on_received(const Completion& completion) {
  if (run_.fabric.runtime().payload) {
    const Bytes offset = received_ % (2 * shape_.depth) * shape_.message;
    check_message(run_, completion, target_.data(offset, completion.bytes),
                  fmt::format("write {} of {}", received_, name_));
  }
  ++received_;
  // A write's bytes count as spread over the time since the one before it.
  const Time now = run_.scheduler.now();
  const Time since = received_ == 1 ? origin_ : result_.end;
  const Time measured =
      std::min(now, run_.options.duration) - std::max(since, run_.options.warm_up);
  // Writes that end together count whole.
  const bool ends_inside = now > run_.options.warm_up && now <= run_.options.duration;
  if (measured > 0 || ends_inside) {
    bytes_measured_ +=
        static_cast<double>(completion.bytes) *
        (now == since ? 1 : static_cast<double>(measured) / static_cast<double>(now - since));
    time_measured_ += measured;
  }
  if (ends_inside) ++result_.writes_measured;
  result_.bytes += completion.bytes;
  run_.result.end = result_.end = now;
}

std::string FlowSource::unfinished() const {
  if (sent_ == posted_ && received_ == posted_) return TrafficSource::unfinished();
  return fmt::format("{} has posted {}, of which {} arrived and {} were acknowledged", name_,
                     counted(posted_, "write"), received_, sent_);
}

FlowResult FlowSource::result() const {
  FlowResult result = result_;
  const TrafficOptions& options = run_.options;
  if (options.size) {
    result.gbits_per_second =
        8 * static_cast<double>(result.bytes) / to_nanoseconds(result.end - origin_);
    return result;
  }
  // After its last write, a paced flow only waits for the next to fall due. Any other flow that
  // delivers nothing more in the window has stalled, and that time counts.
  const Time window = has_posted_all_due() ? time_measured_ : options.duration - options.warm_up;
  if (window > 0) result.gbits_per_second = 8 * bytes_measured_ / to_nanoseconds(window);
  return result;
}

DatagramSink::DatagramSink(TrafficRun& run, int hca)
    : run_(run),
      index_(hca),
      hca_(run.fabric.hca(hca)),
      message_(datagram_size(run)),
      slots_(receive_slots(run, hca)),
      target_(hca_, run.fabric.memory(hca), slots_ * message_),
      endpoint_(hca_.create_queue_pair(*this, datagram_options(run))) {
  for (std::int64_t slot = 0; slot < slots_; ++slot) post_receive(slot);
}

void DatagramSink::post_receive(std::uint64_t slot) {
  hca_.post_receive(endpoint_.queue_pair,
                    {slot, target_.at(static_cast<Bytes>(slot) * message_), message_});
}

void DatagramSink::on_completion(const Completion& completion) {
  hca_.require_success(completion);
  if (run_.fabric.runtime().payload) {
    check_message(run_, completion,
                  target_.data(static_cast<Bytes>(completion.id) * message_, completion.bytes),
                  fmt::format("a datagram to HCA {}", index_));
  }
  bool is_repeat = false;
  if (run_.options.pattern == TrafficOptions::Pattern::Multicast) {
    if (*completion.immediate >= seen_.size()) seen_.resize(*completion.immediate + std::size_t{1});
    is_repeat = seen_[*completion.immediate];
    seen_[*completion.immediate] = true;
  }
  ++(is_repeat ? run_.result.datagrams_repeated : run_.result.datagrams_received);
  run_.result.end = run_.scheduler.now();
  post_receive(completion.id);
}

DatagramSource::DatagramSource(TrafficRun& run, int hca, const std::vector<Endpoint>& destinations)
    : TrafficSource(run,
                    {hca, datagram_size(run),
                     depth_for(run, hca, kMinDatagramWindow, datagram_size(run),
                               host_loop(run.fabric.config().hca)) +
                         kDatagramsPerCompletion,
                     true},
                    fmt::format("the datagram source on HCA {}", hca)),
      destinations_(destinations) {
  start(hca_.create_queue_pair(*this, datagram_options(run)).queue_pair);
}

void DatagramSource::address(WorkRequest& request) {
  request.verb = Verb::Send;
  request.signalled = (posted_ + 1) % kDatagramsPerCompletion == 0;
  do {
    request.destination =
        destinations_[random_.below(static_cast<std::uint32_t>(destinations_.size()))];
  } while (request.destination.lid == run_.fabric.lid(shape_.hca));
  ++run_.result.datagrams_sent;
}

void DatagramSource::on_completion(const Completion& completion) {
  hca_.require_success(completion);
  on_sent(completion.id);
}

}  // namespace inflight
