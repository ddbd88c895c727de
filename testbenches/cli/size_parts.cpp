#include "testbenches/cli/size_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/text.h"
#include "testbenches/cli/table.h"

namespace inflight::explore {
namespace {

/// "auto" comes last.
std::int64_t rank_of(const std::string& label, const Ladder& ladder) {
  return label == "auto" ? kNever : parse_quantity(label, ladder.unit);
}

/// The simulated points, sorted by their values, with what the search made of them.
class Findings {
 public:
  explicit Findings(const Sizing& sizing)
      : sizer_(*sizing.whole), best_(sizing.best), set_(set_of(sizer_)) {
    for (const Point* point : set_.points) {
      order_.push_back(
          &*std::find_if(sizer_.points().begin(), sizer_.points().end(),
                         [&](const JudgedPoint& each) { return &each.point == point; }));
    }
  }

  const PointSet& set() const { return set_; }

  const Point& reference() const { return sizer_.points()[sizer_.reference()].point; }
  const Point& at(const Steps& steps) const { return order_[place_of(steps).value_or(0)]->point; }
  std::string csv() const { return set_.csv("miss", misses()); }

  json::object fields() const {
    json::object all = set_.fields();
    // The points lie where the search took them, which is no curve to find a knee on.
    all["knees"] = json::array();
    for (std::size_t place = 0; place < order_.size(); ++place) {
      json::object& item = all["points"].at(place).as_object();
      item["meets"] = order_[place]->miss.empty();
      item["is_sure"] = order_[place]->is_sure;
      if (!order_[place]->miss.empty()) item["miss"] = order_[place]->miss;
      if (&order_[place]->point == &reference()) all["reference_point"] = place;
    }
    all["limit_ns"] = limit_ns();
    all["met"] = best_.has_value();
    all["answer"] = answer();
    all["best"] = all["best_point"] = nullptr;
    json::array below;
    if (best_) {
      json::object values;
      for (std::size_t key = 0; key < ladders().size(); ++key) {
        values[ladders()[key].key] = ladders()[key].values[(*best_)[key]];
        if (const std::optional<std::size_t> place = place_below(*best_, key))
          below.push_back({{"key", ladders()[key].key}, {"point", *place}});
      }
      all["best"] = std::move(values);
      all["best_point"] = place_of(*best_).value_or(0);
    }
    all["below"] = std::move(below);
    return all;
  }

  std::string text() const {
    Strings remarks = misses();
    for (std::size_t place = 0; place < order_.size(); ++place) {
      if (best_ && order_[place]->steps == best_) remarks[place] = "THE ANSWER";
      if (remarks[place].empty()) remarks[place] = "meets it";
      if (!order_[place]->is_sure) remarks[place] += ", but within the interval";
      if (&order_[place]->point == &reference()) remarks[place] += "; the reference";
    }
    std::string all = set_.table("target", remarks);
    if (ladders().size() > 1) all += front_text();
    all += "\n" + answer() + "\n";
    for (std::size_t key = 0; best_ && key < ladders().size(); ++key) {
      if (const std::optional<std::size_t> place = place_below(*best_, key))
        all += step_below_text(*order_[*place], key);
    }
    return all;
  }

 private:
  const std::vector<Ladder>& ladders() const { return sizer_.problem().ladders; }
  double limit_ns() const {
    return std::accumulate(sizer_.limits_ns().begin(), sizer_.limits_ns().end(), 0.0);
  }

  static PointSet set_of(const Sizer& sizer) {
    std::vector<const Point*> points;
    for (const JudgedPoint& each : sizer.points()) points.push_back(&each.point);
    return sorted_on_ladders(sizer.problem().ladders, points);
  }

  Strings misses() const {
    Strings all;
    for (const JudgedPoint* each : order_) all.push_back(each->miss);
    return all;
  }

  std::optional<std::size_t> place_of(const Steps& steps) const {
    for (std::size_t place = 0; place < order_.size(); ++place) {
      if (order_[place]->steps == steps) return place;
    }
    return {};
  }

  std::optional<std::size_t> place_below(Steps steps, std::size_t key) const {
    --steps[key];
    return place_of(steps);
  }

  /// The difference from the reference, with its interval if the seeds give it one.
  std::string slower_by(const Point& point) const {
    const Draws differences = combined(point.seed_ns, -1, reference().seed_ns);
    const double interval = 100 * confidence_half_width(differences) / reference().time_ns;
    return fmt::format("{:+.2f}%{}", 100 * (point.time_ns / reference().time_ns - 1),
                       interval > 0 ? fmt::format(" +-{:.2f}%", interval) : "");
  }

  std::string against_reference(const Point& point) const {
    std::string time = readable_nanoseconds(point.time_ns);
    if (point.ci95_ns > 0) time += " +-" + readable_nanoseconds(point.ci95_ns.value_or(0));
    if (has_sure_sign(combined(point.seed_ns, -1, reference().seed_ns)))
      return fmt::format("{}, {} on the reference", time, slower_by(point));
    return fmt::format("{}, which the seeds cannot tell from the reference ({})", time,
                       slower_by(point));
  }

  std::string answer() const {
    if (best_) {
      const Point& best = at(*best_);
      return fmt::format("The least that meets the target is {}: {} {}, in {:.2f} mm2.",
                         describe(best.values), best.label, against_reference(best), best.area_mm2);
    }
    const bool is_bounded = std::any_of(ladders().begin(), ladders().end(),
                                        [](const Ladder& each) { return each.is_bounded; });
    const JudgedPoint* fastest = nullptr;
    for (const JudgedPoint* each : order_) {
      if (each->steps && !each->point.failed() &&
          (fastest == nullptr || each->point.time_ns < fastest->point.time_ns))
        fastest = each;
    }
    const std::string verdict =
        fmt::format("The target of {} cannot be met{}: ", readable_nanoseconds(limit_ns()),
                    is_bounded ? " within the range given" : "");
    if (fastest == nullptr) return verdict + "no point that was tried can run.";
    return fmt::format("{}the fastest point tried, {}, takes {} ({}). {}", verdict,
                       describe(fastest->point.values),
                       readable_nanoseconds(fastest->point.time_ns), fastest->miss,
                       why(fastest->point));
  }

  /// Of the first workload that is too slow: the finding that is about `key`, or else the verdict.
  std::string why(const Point& point, const std::string& key = "") const {
    std::size_t workload = 0;
    for (std::size_t each = point.workload_ns.size(); each-- > 0;) {
      if (point.workload_ns[each] > sizer_.limits_ns()[each]) workload = each;
    }
    for (const json::value& other :
         point.results[workload].at("bottleneck").at("others").as_array()) {
      const json::value* advised = other.at("advice").as_object().if_contains("key");
      if (advised != nullptr && *advised == json::string_view(key))
        return "Limited by: " + std::string(other.at("text").as_string());
    }
    return "Limited by: " + bottleneck_of(point, "text", workload);
  }

  std::string step_below_text(const JudgedPoint& below, std::size_t key) const {
    const Point& point = below.point;
    const std::string start =
        fmt::format("A step below, at {}, {}", describe({point.values[key]}), below.miss);
    if (point.failed()) return fmt::format("{}: {}\n", start, split(point.error, "\n").at(0));
    if (!below.is_sure) {
      return fmt::format(
          "{} on average: {}.\n  That is within the interval of the target, so less may do; more "
          "--seeds would tell.\n",
          start, against_reference(point));
    }
    return fmt::format("{}: {}.\n  {}\n", start, against_reference(point),
                       why(point, ladders()[key].key));
  }

  std::string front_text() const {
    if (set_.front.empty()) return "";
    Table table("rrrll");
    table.add_heading({"mm2", "time", "slower by", "target", "Pareto front of the points above"});
    for (const std::size_t place : set_.front) {
      const Point& point = order_[place]->point;
      table.add_row({fmt::format("{:.2f}", point.area_mm2), readable_nanoseconds(point.time_ns),
                     slower_by(point), order_[place]->miss.empty() ? "met" : "missed",
                     describe(point.values)});
    }
    return "\n" + table.text();
  }

  const Sizer& sizer_;
  std::optional<Steps> best_;
  PointSet set_;
  std::vector<const JudgedPoint*> order_;  ///< As in that.
};

}  // namespace

SizeFindings findings_of(const Sizing& sizing) {
  const Findings findings(sizing);
  return {sizing.best ? &findings.at(*sizing.best) : &findings.reference(),
          findings.set(),
          {findings.fields(), findings.text(), findings.csv()}};
}

PointSet sorted_on_ladders(const std::vector<Ladder>& ladders, std::vector<const Point*> points) {
  std::map<std::vector<std::int64_t>, const Point*> by_values;
  for (const Point* point : points) {
    std::vector<std::int64_t> ranks;
    ranks.reserve(ladders.size());
    for (const Ladder& ladder : ladders)
      ranks.push_back(rank_of(point->values[ranks.size()].second, ladder));
    by_values[ranks] = point;
  }
  points.clear();
  for (const auto& [ranks, point] : by_values) points.push_back(point);

  std::vector<Axis> axes;
  for (const Ladder& ladder : ladders) {
    std::map<std::int64_t, std::string> labels;
    for (const auto& [ranks, point] : by_values)
      labels[ranks[axes.size()]] = point->values[axes.size()].second;
    Axis& axis = axes.emplace_back(Axis{ladder.key, {}, {}, ladder.unit});
    for (const auto& [rank, label] : labels) {
      axis.labels.push_back(label);
      axis.values.push_back(rank == kNever ? std::nullopt : std::optional<double>(rank));
    }
  }
  return {axes, points};
}

}  // namespace inflight::explore
