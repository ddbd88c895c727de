#include "models/switch/shared_buffer/cell_buffer.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

AdmissionBlock::Config twin_config(const CellBuffer::Config& config) {
  AdmissionBlock::Config accounts = config.accounts;
  accounts.clock = config.twin_clock;
  return accounts;
}

}  // namespace

CellBuffer::CellBuffer(const Config& config, const std::vector<Port>& ports, Runtime& runtime,
                       Owner& owner)
    : clock_(config.accounts.clock),
      cell_(static_cast<std::uint32_t>(config.cell)),
      lossless_(static_cast<std::uint16_t>(config.lossless)),
      random_(runtime.seed, config.name + " marks", Chance::None),
      mark_from_(config.accounts.mark_from),
      twin_(TwinClient<AdmissionBlock>::make(runtime.twins, config.name, twin_config(config))),
      accounts_(config.accounts),
      scheduler_(runtime.calendar),
      name_(config.name),
      runtime_(runtime),
      owner_(owner) {
  for (const Port& port : ports) {
    ports_.push_back({port.headroom});
    links_.push_back(port.link);
  }
  if (twin_) {
    labels_.resize(ports.size());
    held_.resize(config.accounts.queues);
  }
  if (config.policy != nullptr && twin_) {
    throw InputError(
        "the admission RTL has only dynamic thresholds; set switch.buffer_policy=dynamic, or leave "
        "that block to the model");
  }
  if (config.policy != nullptr)
    accounts_.follow(*config.policy, config.cell, [this] { return now(); });
  if (runtime.latencies) meters_.resize(config.accounts.queues);
  must_queue_ = is_observed_ = twin_ || runtime.latencies;
}

void CellBuffer::time_release(const Packet& packet, int output, Time at) {
  if (twin_) labels_[output].push(label_of(packet));
  alarms_.push(at, true);
  scheduler_.schedule(release_, at);
}

void CellBuffer::pause(Claim claim, bool pauses) {
  if (lateness_ != 0)
    throw InternalError(name_ + " had to pause a port in a batch that was to cause no pause");
  pauses_ = static_cast<std::uint16_t>(pauses_ + (pauses ? 1 : -1));
  links_[claim.input]->flow_control().on_threshold(claim.input_lane, pauses);
  if (!pauses || is_observed_) return;
  releases_.for_each([&](Time at, const Claim& leaving) {
    if (leaving.input_number() == claim.input_number()) alarms_.push(at, true);
  });
  plan_releases();
}

void CellBuffer::plan_releases() {
  const Time next = waiting_.empty() ? alarms_.next_time() : releases_.next_time();
  wake(release_, std::max(next, now()));
}

void CellBuffer::wake(Event& event, Time at) {
  if (at >= scheduler_.now()) return scheduler_.schedule(event, at);
  overdue_ = std::min(overdue_, at);
}

void CellBuffer::on_wake() {
  if (bring_overdue_) bring_overdue_();
  resume();
}

void CellBuffer::work_overdue(Time until) {
  while (overdue_ <= until) {
    lateness_ = scheduler_.now() - std::exchange(overdue_, kNever);
    resume();
  }
}

void CellBuffer::resume() {
  const Time now = this->now();
  catch_up(now);
  while (alarms_.next_time() <= now) alarms_.pop();
  work();
  plan_releases();
}

void CellBuffer::submit(Claim claim, Packet* packet) {
  PacketLabel about;
  if (twin_) about = packet != nullptr ? label_of(*packet) : labels_[claim.output].pop();
  waiting_.push({claim, packet, about});
  must_queue_ = true;
  work();
  if (!waiting_.empty()) plan_releases();
}

void CellBuffer::work() {
  if (std::exchange(is_working_, true)) return;
  const Time now = this->now();
  while (!waiting_.empty() && next_cycle_ < now + kLookAhead) {
    const Time at = std::max(clock_.edge_from(now), next_cycle_);
    next_cycle_ = at + clock_.period();
    carry_out(waiting_.pop(), at);
  }
  is_working_ = false;
  must_queue_ = is_observed_ || !waiting_.empty();
  // As soon as it can, or the time would depend on what else wakes it.
  if (!waiting_.empty()) wake(work_, next_cycle_ - kLookAhead + 1);
}

void CellBuffer::carry_out(const Operation& operation, Time at) {
  AdmissionBlock::Request request = placed_request(operation.claim, operation.packet);
  request.input = operation.claim.input_number();
  request.queue = operation.claim.queue_number();
  if (!twin_) return conclude(operation, accounts_.step(request));
  twin_->ask(
      at, request, operation.about,
      [this, operation, markable = request.markable](Time, const AdmissionBlock::Result& result) {
        // A twin always gets a number, and only its answer shows whether that could matter.
        if (markable && result.queued > mark_from_ + operation.claim.cells)
          note_draw(Chance::Marking);
        conclude(operation, result);
      });
}

void CellBuffer::conclude(const Operation& operation, const AdmissionBlock::Result& result) {
  const Claim& claim = operation.claim;
  if (!meters_.empty()) meter(claim.queue_number(), Bytes{result.queued} * cell_);
  if (operation.packet == nullptr) {
    conclude_release(claim, result);
    if (twin_) held_[claim.input_number()] -= claim.cells;
  } else if (conclude_admission(claim, *operation.packet, result)) {
    if (twin_) held_[claim.input_number()] += claim.cells;
    owner_.on_admitted(*operation.packet, claim.input);
  }
}

void CellBuffer::drop(Claim claim, Packet& packet) {
  LinkPort& input = *links_[claim.input];
  const VirtualLane lane = claim.input_lane;
  ports_[claim.output].cells -= claim.cells;
  ++dropped_;
  input.count_no_buffer(lane);
  runtime_.drop(packet, is_lossless(lane) ? DropReason::HeadroomFull : DropReason::OverThreshold,
                (is_lossless(lane) ? input : *links_[claim.output]).path());
}

std::uint32_t CellBuffer::held_for(int input, VirtualLane lane) const {
  return twin_ ? held_[input * kPriorities + lane]
               : accounts_.held(accounts_.place_of(input, lane));
}

Bytes CellBuffer::take_peak() {
  if (bring_overdue_) bring_overdue_();
  catch_up(scheduler_.now());
  return std::exchange(peak_cells_, cells_) * cell_;
}

void CellBuffer::meter(std::uint32_t queue, Bytes depth) {
  if (!meters_[queue]) meters_[queue] = std::make_unique<Meter>();
  Meter& own = *meters_[queue];
  const Time now = runtime_.calendar.now();
  const Time span =
      std::min(now, runtime_.latencies_until) - std::max(own.since, runtime_.latencies_from);
  if (span > 0) own.depths.add(own.depth, span);
  own.depth = depth;
  own.since = now;
}

void CellBuffer::report(Statistics& device) const {
  device.child(kCountersNode).set({"ecn_marked"}, marked_);
  device.child(kCountersNode).set({"no_buffer_discards"}, dropped_);
  const Time end = std::min(runtime_.calendar.now(), runtime_.latencies_until);
  for (std::size_t queue = 0; queue < meters_.size(); ++queue) {
    if (!meters_[queue]) continue;
    LatencyHistogram whole = meters_[queue]->depths;
    const Time rest = end - std::max(meters_[queue]->since, runtime_.latencies_from);
    if (rest > 0) whole.add(meters_[queue]->depth, rest);
    Statistics& port = links_[queue / kPriorities]->node_in(device);
    whole.report(port.child(lane_node(queue % kPriorities)).child(kQueueDepthNode));
  }
}

void CellBuffer::describe_unfinished(std::vector<std::string>& lines) const {
  std::int64_t cells = cells_;
  releases_.for_each([&](Time, const Claim& claim) { cells -= claim.cells; });
  if (cells != 0) {
    lines.push_back(fmt::format("{} holds {} cells of its buffer", name_, cells));
  }
}

}  // namespace inflight
