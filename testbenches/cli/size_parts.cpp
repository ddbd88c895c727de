#include "testbenches/cli/size_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/text.h"
#include "testbenches/cli/point_parts.h"
#include "testbenches/cli/table.h"

namespace inflight::explore {
namespace {

/// The simulated points, sorted by their values, with what the search made of them.
class Findings {
 public:
  explicit Findings(const Sizing& sizing)
      : sizer_(*sizing.whole), best_(sizing.best), order_(sorted(sizer_)), set_(axes(), points()) {}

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

  /// "auto" comes last.
  static std::int64_t rank_of(const std::string& label, const Ladder& ladder) {
    return label == "auto" ? kNever : parse_quantity(label, ladder.unit);
  }

  static std::vector<const JudgedPoint*> sorted(const Sizer& sizer) {
    std::map<std::vector<std::int64_t>, const JudgedPoint*> by_values;
    for (const JudgedPoint& each : sizer.points()) {
      std::vector<std::int64_t> ranks;
      for (const Ladder& ladder : sizer.problem().ladders)
        ranks.push_back(rank_of(each.point.values[ranks.size()].second, ladder));
      by_values[ranks] = &each;
    }
    std::vector<const JudgedPoint*> order;
    order.reserve(by_values.size());
    for (const auto& [ranks, point] : by_values) order.push_back(point);
    return order;
  }

  std::vector<Axis> axes() const {
    std::vector<Axis> all;
    for (const Ladder& ladder : ladders()) {
      std::map<std::int64_t, std::string> labels;
      for (const JudgedPoint* each : order_) {
        const std::string& label = each->point.values[all.size()].second;
        labels[rank_of(label, ladder)] = label;
      }
      Axis& axis = all.emplace_back(Axis{ladder.key, {}, {}});
      for (const auto& [rank, label] : labels) {
        axis.labels.push_back(label);
        axis.values.push_back(rank == kNever ? std::nullopt : std::optional<double>(rank));
      }
    }
    return all;
  }

  std::vector<const Point*> points() const {
    std::vector<const Point*> all;
    all.reserve(order_.size());
    for (const JudgedPoint* each : order_) all.push_back(&each->point);
    return all;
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

  std::string against_reference(const Point& point) const {
    return fmt::format("{}, {:+.2f}% on the reference", readable_nanoseconds(point.time_ns),
                       100 * (point.time_ns / reference().time_ns - 1));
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
                     fmt::format("{:.2f}%", 100 * (point.time_ns / reference().time_ns - 1)),
                     order_[place]->miss.empty() ? "met" : "missed", describe(point.values)});
    }
    return "\n" + table.text();
  }

  const Sizer& sizer_;
  std::optional<Steps> best_;
  std::vector<const JudgedPoint*> order_;
  PointSet set_;
};

}  // namespace

SizeFindings findings_of(const Sizing& sizing) {
  const Findings findings(sizing);
  return {sizing.best ? &findings.at(*sizing.best) : &findings.reference(), findings.fields(),
          findings.text(), findings.csv()};
}

}  // namespace inflight::explore
