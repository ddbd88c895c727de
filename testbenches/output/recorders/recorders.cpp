#include "testbenches/output/recorders/recorders.h"

#include "models/base/text.h"
#include "testbenches/analysis/verdict/diagnosis.h"
#include "testbenches/output/json_text.h"
#include "testbenches/output/recorders/link_capture.h"
#include "testbenches/output/recorders/timeline.h"
#include "testbenches/output/sampling/counter_waves.h"
#include "testbenches/system/archive.h"
#include "testbenches/system/from_flag.h"
#include "testbenches/system/output_files.h"

namespace inflight {

void archive_fields(Archive& archive, PacketStage& stage) {
  archive(stage.place, stage.name, stage.start, stage.end);
}

namespace {

namespace fs = std::filesystem;

/// "node0:5".
std::pair<int, std::int64_t> packet_named(const std::string& text, const Topology& topology) {
  const std::vector<std::string> parts = split(text, ":");
  if (parts.empty() || parts.size() > 2) throw InputError("write HCA or HCA:N, as in node0:100");
  const int device = find_cable(topology, parts[0]).device;
  const std::int64_t number = parts.size() == 2 ? parse_quantity(parts[1], Unit::Count) : 1;
  if (topology.is_switch(device) || number < 1)
    throw InputError("name an HCA, and count its packets from 1, as in node0:100");
  return {device, number};
}

class FabricRecorders final : public Recorders {
 public:
  explicit FabricRecorders(RecorderOptions options) : options_(std::move(options)) {
    if (options_.timeline) timeline_.emplace();
  }

  void prepare(const FabricPlan& plan, Recording& recording) override {
    if (options_.history || timeline_ || options_.waves) recording.occupancies = true;
    if (timeline_) recording.operations = true;
    if (const std::optional<std::string>& port = options_.capture_at)
      captured_port_ = from_flag("--pcap-at", find_cable, plan.topology, *port);
  }

  bool needs_every_packet() const override {
    return options_.capture || options_.waves || options_.follow;
  }
  bool wants_skipped_work() const override { return options_.history || options_.timeline; }
  void on_skipped(const SkippedWork& work) override {
    if (history_) history_->add(work);
  }

  /// The files are checked here, so that a slip costs no waiting.
  std::vector<std::string> attach(Fabric& fabric, Scheduler& scheduler) override {
    clock_ = &fabric.job_clock();
    if (options_.capture) capture_.emplace(*options_.capture, fabric.config().link.framing());
    if (options_.timeline) prepare_output_file(*options_.timeline, "--timeline");
    const Sampler sampler = [&fabric](int device, Sample part, Statistics& node) {
      fabric.sample(device, part, node);
    };
    if (options_.history || timeline_)
      history_.emplace(fabric.topology(), sampler, fabric.job_clock());
    if (options_.waves) {
      prepare_output_file(*options_.waves, "--vcd");
      waves_.emplace(fabric.plan(), sampler, scheduler, options_.watched, options_.sample_interval);
    }
    if (const std::optional<std::string>& packet = options_.follow) {
      const auto [hca, number] = from_flag("--follow", packet_named, *packet, fabric.topology());
      life_.emplace(fabric, hca, number);
    }
    if (!capture_) return {};
    return capture_->attach(fabric, captured_port_);
  }

  void on_replay(const std::string& job, const Workload& workload,
                 const ReplayResult& result) override {
    if (timeline_) timeline_->add_ranks(job, workload, result);
  }

  std::vector<std::string> finish(Result& result) override {
    end_watching({});
    if (options_.history && history_)
      recordings_.history = to_text(history_->json(activity_of(result).communicating));
    if (timeline_) recordings_.timeline = timeline_->text();
    if (waves_) recordings_.waves = waves_->finish();
    result.recordings = std::move(recordings_);
    if (!life_ || !result.recordings.packet.empty()) return {};
    return {"--follow has nothing to show, since that HCA sent " +
            counted(life_->packets_sent(), "data packet")};
  }

  void detach() override {
    history_.reset();
    waves_.reset();
    life_.reset();
    timeline_.reset();
  }

  void begin_copy() override {
    // Sampling every port is slow, and the history is only of the last size.
    if (!timeline_) history_.reset();
  }

  void end_copy() override {
    const Time end = std::max(clock_->now(), capture_ ? capture_->flush() : 0) + 1;
    if (waves_) waves_->end_part(end);
    end_watching(end);
    origin_ += divide_up(end + kNanosecond, kMicrosecond) * kMicrosecond;
  }

  void transfer(Archive& archive) override {
    archive(origin_, recordings_.packet, recordings_.packet_stages);
    const auto carry = [&](auto& recorder) {
      if (!recorder) return;
      recorder->carry(archive);
      recorder->set_origin(origin_);
    };
    carry(capture_);
    carry(waves_);
    carry(timeline_);
    if (life_) life_->carry(archive);
  }

  /// The copy has already written that size's packets.
  void repeat_size() override {
    if (capture_) capture_->stop();
  }

  void begin_unrecorded_copy() override {
    history_.reset();
    if (capture_) capture_->stop();
  }

  void save_recordings(const Result& result) const override {
    if (!result.time) return;
    if (options_.waves)
      write_text_file(fs::absolute(*options_.waves), result.recordings.waves, "--vcd");
    if (options_.timeline)
      write_text_file(fs::absolute(*options_.timeline), result.recordings.timeline, "--timeline");
  }

  void save_capture(const Ending& ending) override {
    if (!capture_ || !options_.capture || ending.code == ExitCode::BadInput) return;
    capture_->finish(ending.was_stopped() ? kPartialSuffix : "");
    if (std::error_code absent; !ending.was_stopped())
      fs::remove(*options_.capture + kPartialSuffix, absent);
  }

 private:
  /// Adds what this fabric has shown to the timeline, and keeps the packet if it was seen.
  void end_watching(std::optional<Time> end_before_next) {
    if (history_) history_->finish();
    if (timeline_ && history_) timeline_->add_counters(*history_, end_before_next);
    if (!life_ || life_->description().empty()) return;
    if (timeline_) timeline_->add_packet(*life_);
    recordings_.packet = life_->description();
    recordings_.packet_stages = life_->stages();
    for (PacketStage& stage : recordings_.packet_stages) {
      stage.start += origin_;
      stage.end += origin_;
    }
  }

  RecorderOptions options_;
  CableEnd captured_port_{};
  const JobClock* clock_ = nullptr;
  std::optional<LinkCapture> capture_;
  std::optional<FabricHistory> history_;
  std::optional<CounterWaves> waves_;
  std::optional<PacketLife> life_;
  std::optional<Timeline> timeline_;
  Recordings recordings_;
  Time origin_ = 0;  ///< Where the size that runs starts in the recordings.
};

}  // namespace

std::unique_ptr<Recorders> make_recorders(RecorderOptions options) {
  if (options.sample_interval < kNanosecond || options.sample_interval > kSecond) {
    throw InputError("--sample: " + format_quantity(options.sample_interval, Unit::Duration) +
                     " is outside 1ns to 1s");
  }
  return std::make_unique<FabricRecorders>(std::move(options));
}

}  // namespace inflight
