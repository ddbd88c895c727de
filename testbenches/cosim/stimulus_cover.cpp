// Each block's points are a call operator that names all of them, in the same order every time.

#include "testbenches/cosim/stimulus_cover.h"

#include <cmath>
#include <optional>
#include <set>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/cosim/contracts/alu_terms.h"
#include "testbenches/cosim/contracts/float_layout.h"
#include "testbenches/cosim/contracts/ports.h"

namespace inflight {
namespace {

constexpr std::string_view kStimulusPrefix = "sp_";

/// Lists the points in its first pass. After that it finds each by its place, without a lookup.
class Marks {
 public:
  explicit Marks(CoverHits& hits) : hits_(hits) {}

  void operator()(std::string_view name, bool is_hit) {
    if (next_ == counts_.size()) {
      counts_.push_back(&hits_[std::string(kStimulusPrefix).append(name)]);
    } else if (is_hit) {
      ++*counts_[next_];
    }
    ++next_;
  }
  void rewind() { next_ = 0; }

 private:
  CoverHits& hits_;
  std::vector<std::int64_t*> counts_;
  std::size_t next_ = 0;
};

template <class Of>
struct PointsOf {
  using Block = Of;
  using Request = typename Block::Request;
  using Result = typename Block::Result;

  Shape shape;
  typename Block::Config config;
};

struct SenderPoints : PointsOf<CreditSender> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    const bool sends = request.action == CreditSender::Action::Send;
    const std::uint32_t mask = counter_mask(config.counter_bits);
    mark("send", sends && !result.refused);
    mark("no_credit", result.refused);
    mark("last_credit_spent",
         sends && !result.refused && request.value > 0 && result.available == 0);
    mark("count_wraps", sends && !result.refused && result.fctbs < request.value);
    mark("limit_behind", !sends && result.available == 0 && (request.value & mask) != result.fctbs);
    mark("half_range_available", result.available == half_range(mask));
    mark("lane_changes", std::exchange(lane, request.lane).value_or(request.lane) != request.lane);
  }

  std::optional<VirtualLane> lane = {};
};

struct ReceiverPoints : PointsOf<CreditReceiver> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    using Action = CreditReceiver::Action;
    const std::uint32_t mask = counter_mask(config.counter_bits);
    const std::uint32_t free = config.capacity - result.used;
    const std::uint32_t after = (result.fccl - std::min(free, half_range(mask))) & mask;
    const std::uint32_t before = std::exchange(received[request.lane], after);
    const bool arrives = request.action == Action::Arrive;
    const bool releases = request.action == Action::Release;
    mark("buffer_full", arrives && !result.refused && free == 0);
    mark("buffer_emptied", releases && !result.refused && request.value > 0 && result.used == 0);
    mark("overflow_refused", arrives && result.refused);
    mark("underflow_refused", releases && result.refused);
    mark("count_wraps", arrives && after < before);
    mark("loss_repaired", request.action == Action::Sync && after != before);
    mark("limit_capped", free > half_range(mask));
  }

  std::array<std::uint32_t, kMaxLanes> received{};
};

struct ArbiterPoints : PointsOf<VlArbiterBlock> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    const unsigned served = request.contenders & config.tables->served;
    const int rivals = __builtin_popcount(served);
    unsigned high = 0;
    for (const ArbitrationEntry& entry : config.tables->high) high |= 1U << entry.lane;
    const bool both_wait = (served & high) != 0 && (served & ~high) != 0;
    const bool high_goes = (high >> result.lane & 1) != 0;
    mark("nothing_granted", !result.granted);
    mark("lane_without_weight", served != request.contenders);
    mark("lane_alone", rivals == 1);
    mark("two_lanes", rivals == 2);
    mark("more_lanes", rivals > 2);
    mark("high_goes_first", both_wait && high_goes);
    mark("low_passes_high", both_wait && !high_goes);
    mark("turn_kept", rivals > 1 && winner == result.lane);
    mark("turn_passes", rivals > 1 && winner.value_or(result.lane) != result.lane);
    if (rivals > 1) winner = result.lane;
  }

  std::optional<VirtualLane> winner = {};
};

struct AllocatorPoints : PointsOf<AllocatorBlock> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    std::bitset<AllocatorBlock::kMaxPorts> wanted;
    bool collide = false;
    bool chooses = false;
    bool loses = false;
    int matched = 0;
    for (int input = 0; input < shape.ports; ++input) {
      const auto& row = request.wanted[input];
      if (row.none()) continue;
      collide = collide || (wanted & row).any();
      chooses = chooses || row.count() > 1;
      wanted |= row;
      loses = loses || result.outputs[input] == AllocatorBlock::kUnmatched;
      matched += result.outputs[input] == AllocatorBlock::kUnmatched ? 0 : 1;
    }
    bool lane_changes = false;
    for (int output = 0; output < shape.ports; ++output) {
      if (!wanted[output]) continue;
      const VirtualLane lane = request.lanes[output];
      lane_changes = std::exchange(lanes[output], lane).value_or(lane) != lane || lane_changes;
    }
    mark("no_requests", wanted.none());
    mark("output_contended", collide);
    mark("input_wants_several", chooses);
    mark("input_unmatched", loses);
    mark("several_matched", matched > 1);
    mark("every_port_matched", matched == shape.ports);
    mark("lane_changes", lane_changes);
  }

  std::array<std::optional<VirtualLane>, AllocatorBlock::kMaxPorts> lanes = {};
};

struct VoqPoints : PointsOf<VoqBlock> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    const bool stores = request.push && !result.push_refused;
    const bool takes = request.pop && !result.pop_refused;
    const bool is_same = request.push_queue == request.pop_queue;
    mark("pool_full", result.push_refused);
    mark("pop_at_full_pool", result.push_refused && takes);
    mark("pop_of_empty_queue", result.pop_refused);
    mark("queue_emptied", result.emptied);
    mark("pool_emptied", takes && result.used == 0);
    mark("cut_through", stores && takes && is_same && result.emptied);
    mark("push_and_pop_one_queue", stores && takes && is_same && !result.emptied);
    mark("push_and_pop_two_queues", stores && takes && !is_same);
  }
};

/// What any element of a beat of float sums meets.
struct SumCorners {
  SumCorners() = default;
  SumCorners(const AluBlock::Request& request, const AluBlock::Result& result) {
    const DataType kept = request.wide ? DataType::Fp32 : request.type;
    const FloatLayout layout = FloatLayout::of(kept);
    const auto lanes = static_cast<Bytes>(result.sum.size()) / size_of(kept);
    std::vector<double> values(3 * lanes);
    const auto decode = [&](int row, DataType type, const AluBlock::Data& data) {
      convert(type, DataType::Fp64, {}, data.data(),
              reinterpret_cast<std::byte*>(&values[row * lanes]), lanes);
    };
    decode(0, kept, request.accumulator);
    decode(1, request.wide_operand ? kept : request.type, request.operand);
    decode(2, kept, result.sum);
    const double least_normal = std::ldexp(1, 2 - (1 << (layout.exponent_bits - 1)));
    const double half_place = std::ldexp(1, -layout.fraction_bits - 1);
    for (Bytes lane = 0; lane < lanes; ++lane)
      add(values[lane], values[lanes + lane], values[2 * lanes + lane], least_normal, half_place);
  }

  void add(double one, double other, double rounded, double least_normal, double half_place) {
    const double sum = one + other;
    if (!std::isfinite(one) || !std::isfinite(other)) {
      not_finite = true;
    } else if (!std::isfinite(rounded)) {
      overflows = true;
    } else if (std::fabs(sum) < least_normal) {
      subnormal = subnormal || sum != 0;
      cancels = cancels || (sum == 0 && one != 0);
    } else {
      // Knuth's two-sum gives what the addition in doubles has lost.
      const double added = sum - one;
      const double error = std::fabs((sum - rounded) + ((one - (sum - added)) + (other - added)));
      const double tie = std::scalbn(half_place, std::ilogb(sum));
      is_tie = is_tie || error == tie;
      // Only saturation is further off than rounding is.
      overflows = overflows || error > tie;
      rounds = rounds || (error != 0 && error < tie);
    }
  }

  bool rounds = false;
  bool is_tie = false;
  bool cancels = false;
  bool subnormal = false;
  bool overflows = false;
  bool not_finite = false;
};

/// An ALU has only the points that its declared operations and types can reach.
struct AluPoints : PointsOf<AluBlock> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    if (types.empty()) list_choices();
    const ReduceOp op = request.op == ReduceOp::Avg ? ReduceOp::Sum : request.op;
    for (const DataType each : types) mark(name_of(each), !request.first && request.type == each);
    for (const ReduceOp each : ops) mark(name_of(each), !request.first && op == each);
    mark("first_operand", request.first);
    if (types.size() > 1)
      mark("type_changes",
           std::exchange(last_type, request.type).value_or(request.type) != request.type);
    if (ops.size() > 1) mark("op_changes", std::exchange(last_op, op).value_or(op) != op);
    if (widens) {
      mark("operand_widened", request.wide && !request.wide_operand);
      mark("wide_operand", request.wide && request.wide_operand);
    }
    if (!is_float(*types.begin()) || ops.count(ReduceOp::Sum) == 0) return;
    const bool adds = is_float(request.type) && op == ReduceOp::Sum && !request.first;
    const SumCorners corners = adds ? SumCorners(request, result) : SumCorners();
    mark("rounds", corners.rounds);
    mark("rounding_tie", corners.is_tie);
    mark("cancels_to_zero", corners.cancels);
    mark("subnormal_sum", corners.subnormal);
    mark("overflow", corners.overflows);
    mark("operand_not_finite", corners.not_finite);
  }

  void list_choices() {
    for (int type = shape.fp64 != 0 ? 0 : 1; type <= static_cast<int>(DataType::Uint64); ++type) {
      for (int op = 0; op <= static_cast<int>(ReduceOp::LogicalXor); ++op) {
        const Request kind{
            static_cast<ReduceOp>(op), static_cast<DataType>(type), false, false, false, {}, {}};
        if (kind.op == ReduceOp::Avg || carries_index(kind.op) || !applies_to(kind.op, kind.type) ||
            !can_do(shape, kind)) {
          continue;
        }
        types.insert(kind.type);
        ops.insert(kind.op);
        widens = widens || (is_float(kind.type) && kind.type > DataType::Fp32 &&
                            has_type(shape, DataType::Fp32));
      }
    }
  }

  std::set<DataType> types = {};
  std::set<ReduceOp> ops = {};
  bool widens = false;
  std::optional<DataType> last_type = {};
  std::optional<ReduceOp> last_op = {};
};

struct AggregatorPoints : PointsOf<AggregatorBlock> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    const auto accepted = static_cast<int>(result.accepted.count());
    mark("completed", result.completed);
    mark("completed_without_offer", result.completed && accepted == 0);
    mark("all_children_at_once", accepted > 1 && accepted == config.children);
    mark("duplicate", result.duplicate.any());
    mark("slots_full", result.held.any());
    mark("freed", request.frees > 0 && !result.free_refused);
    mark("freed_beside_completion", request.frees > 0 && !result.free_refused && result.completed);
    mark("free_refused", result.free_refused);
    mark("sequence_wraps", result.completed && result.oldest == 0);
  }
};

struct IcrcPoints : PointsOf<IcrcBlock> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    constexpr int kGrhIsNext = 3;
    const bool starts = std::exchange(is_first, request.last);
    const bool has_grh = (request.data[1] & 3) == kGrhIsNext;
    const bool is_full = 4 * request.words == request.data.size();
    mark("local_packet", starts && !has_grh);
    mark("global_packet", starts && has_grh);
    mark("one_beat_packet", starts && request.last);
    mark("full_last_beat", request.last && is_full);
    mark("one_word_last_beat", request.last && request.words == 1);
    mark("partial_beat_inside_packet", !request.last && !is_full);
    mark("good_crc", result.good);
    mark("bad_crc", request.last && !result.good);
  }

  bool is_first = true;
};

struct ResponderPoints : PointsOf<ResponderBlock> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    using Verdict = ResponderBlock::Verdict;
    using Reply = ResponderBlock::Reply;
    const bool accepts = result.verdict == Verdict::Accept;
    mark("ack", accepts && result.reply == Reply::Ack);
    mark("fetch", accepts && request.fetches);
    mark("duplicate", result.verdict == Verdict::Duplicate);
    mark("early", result.verdict == Verdict::Early);
    mark("nak", result.reply == Reply::SequenceNak);
    mark("silent_gap", result.verdict == Verdict::Gap && result.reply == Reply::None);
    mark("beyond_reorder_window", result.verdict == Verdict::Gap && request.adaptive);
    mark("not_ready", result.verdict == Verdict::NotReady);
    mark("psn_wraps", accepts && result.expected < request.psn);
    mark("same_queue_pair", std::exchange(queue_pair, request.queue_pair) == request.queue_pair);
    mark("reopened", request.opens && !opened.insert(request.queue_pair).second);
  }

  std::optional<std::uint32_t> queue_pair = {};
  std::set<std::uint32_t> opened = {};
};

struct AdmissionPoints : PointsOf<AdmissionBlock> {
  void operator()(Marks& mark, const Request& request, const Result& result) {
    const bool admits = !request.releases && !result.dropped;
    const std::uint32_t found = result.queued - (admits ? request.cells : 0);
    const bool is_on_ramp = found > config.mark_from && found <= config.mark_all_above;
    mark("lossy_admitted", admits && !request.lossless);
    mark("lossless_admitted", admits && request.lossless);
    mark("over_threshold_drop", result.dropped && !request.lossless);
    mark("headroom_drop", result.dropped && request.lossless);
    mark("xoff", result.xoff);
    mark("xon", result.xon);
    mark("marked_on_ramp", result.marked && is_on_ramp);
    mark("spared_on_ramp", admits && request.markable && !result.marked && is_on_ramp);
    mark("marked_above_ramp", result.marked && !is_on_ramp);
    mark("queue_emptied", request.releases && result.queued == 0);
  }
};

template <class Points>
class CoverOf final : public StimulusCover {
 public:
  CoverOf(const Contract& contract, const Words& statics, CoverHits& hits)
      : points_{{contract.shape, unpack<typename Points::Block::Config>(contract.shape, statics)}},
        marks_(hits) {
    Points listed = points_;
    pass(listed, Words(contract.request.words), Words(contract.result.words), false);
  }

  void sample(const Words& request, const Words& expected, bool follows) override {
    try {
      pass(points_, request, expected, follows);
    } catch (const InputError&) {
      return;  // Vectors that were written by hand may hold codes that mean nothing.
    }
  }

 private:
  void pass(Points& points, const Words& request, const Words& expected, bool follows) {
    marks_.rewind();
    points(marks_, unpack<typename Points::Request>(points.shape, request),
           unpack<typename Points::Result>(points.shape, expected));
    marks_("back_to_back", follows);
  }

  Points points_;
  Marks marks_;
};

template <class Points>
std::unique_ptr<StimulusCover> cover_of(const Contract& contract, const Words& statics,
                                        CoverHits& hits) {
  return std::make_unique<CoverOf<Points>>(contract, statics, hits);
}

}  // namespace

std::unique_ptr<StimulusCover> make_stimulus_cover(const Contract& contract, const Words& statics,
                                                   CoverHits& hits) {
  static const std::map<std::string, decltype(&make_stimulus_cover)> makers{
      {"credit.sender", cover_of<SenderPoints>},
      {"credit.receiver", cover_of<ReceiverPoints>},
      {"vl_arbiter", cover_of<ArbiterPoints>},
      {"allocator", cover_of<AllocatorPoints>},
      {"voq", cover_of<VoqPoints>},
      {"alu", cover_of<AluPoints>},
      {"aggregator", cover_of<AggregatorPoints>},
      {"icrc", cover_of<IcrcPoints>},
      {"responder", cover_of<ResponderPoints>},
      {"admission", cover_of<AdmissionPoints>}};
  return makers.at(contract.module)(contract, statics, hits);
}

bool is_stimulus_point(const std::string& name) { return starts_with(name, kStimulusPrefix); }

}  // namespace inflight
