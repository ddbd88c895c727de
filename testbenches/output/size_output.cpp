// The answer of a size search.

#include <fmt/core.h>

#include <numeric>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/output/study_output.h"
#include "testbenches/output/table.h"

namespace inflight::explore {
namespace {

/// Writes what a search made of its points.
class AnswerWriter {
 public:
  AnswerWriter(const PointSet& set, const SizeAnswer& answer)
      : set_(set), answer_(answer), judged_(answer.judgements), best_(answer.best) {}

  std::string csv() const { return points_csv(set_, "miss", misses()); }

  json::object fields() const {
    json::object all = points_json(set_);
    for (std::size_t place = 0; place < judged_.size(); ++place) {
      json::object& item = all["points"].at(place).as_object();
      item["meets"] = judged_[place].miss.empty();
      item["is_sure"] = judged_[place].is_sure;
      if (!judged_[place].miss.empty()) item["miss"] = judged_[place].miss;
      if (judged_[place].is_reference) all["reference_point"] = place;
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
      all["best_point"] = answer_.place_of(*best_).value_or(0);
    }
    all["below"] = std::move(below);
    return all;
  }

  std::string text() const {
    Strings remarks = misses();
    for (std::size_t place = 0; place < judged_.size(); ++place) {
      if (best_ && judged_[place].steps == best_) remarks[place] = "THE ANSWER";
      if (remarks[place].empty()) remarks[place] = "meets it";
      if (!judged_[place].is_sure) remarks[place] += ", but within the interval";
      if (judged_[place].is_reference) remarks[place] += "; the reference";
    }
    std::string all = points_table(set_, "target", remarks);
    if (ladders().size() > 1) all += front_text();
    all += "\n" + answer() + "\n";
    for (std::size_t key = 0; best_ && key < ladders().size(); ++key) {
      if (const std::optional<std::size_t> place = place_below(*best_, key))
        all += step_below_text(*place, key);
    }
    return all;
  }

 private:
  const std::vector<Ladder>& ladders() const { return answer_.problem.ladders; }
  double limit_ns() const {
    return std::accumulate(answer_.limits_ns.begin(), answer_.limits_ns.end(), 0.0);
  }

  Strings misses() const { return transformed(judged_, &SizeAnswer::Judgement::miss); }

  std::optional<std::size_t> place_below(const Steps& steps, std::size_t key) const {
    return answer_.place_of(with_step(steps, key, steps[key] - 1));
  }

  /// The difference from the reference, with its interval if the seeds give it one.
  std::string slower_by(const Point& point) const {
    const Draws differences = combined(point.seed_ns, -1, answer_.reference.seed_ns);
    const double interval = 100 * confidence_half_width(differences) / answer_.reference.time_ns;
    return fmt::format("{:+.2f}%{}", 100 * (point.time_ns / answer_.reference.time_ns - 1),
                       interval > 0 ? fmt::format(" +-{:.2f}%", interval) : "");
  }

  std::string against_reference(const Point& point) const {
    std::string time = readable_nanoseconds(point.time_ns);
    if (point.ci95_ns > 0) time += " +-" + readable_nanoseconds(point.ci95_ns.value_or(0));
    if (has_sure_sign(combined(point.seed_ns, -1, answer_.reference.seed_ns)))
      return fmt::format("{}, {} on the reference", time, slower_by(point));
    return fmt::format("{}, which the seeds cannot tell from the reference ({})", time,
                       slower_by(point));
  }

  std::string answer() const {
    if (best_) {
      const Point& best = answer_.main_point(set_);
      return fmt::format("The least that meets the target is {}: {} {}, in {:.2f} mm2.",
                         describe(best.values), best.label, against_reference(best), best.area_mm2);
    }
    const bool is_bounded = any_of(ladders(), std::mem_fn(&Ladder::is_bounded));
    std::optional<std::size_t> fastest;
    for (std::size_t place = 0; place < judged_.size(); ++place) {
      const Point& point = set_.points[place];
      if (judged_[place].steps && !point.failed() &&
          (!fastest || point.time_ns < set_.points[*fastest].time_ns))
        fastest = place;
    }
    const std::string verdict =
        fmt::format("The target of {} cannot be met{}: ", readable_nanoseconds(limit_ns()),
                    is_bounded ? " within the range given" : "");
    if (!fastest) return verdict + "no point that was tried can run.";
    const Point& point = set_.points[*fastest];
    return fmt::format("{}the fastest point tried, {}, takes {} ({}). {}", verdict,
                       describe(point.values), readable_nanoseconds(point.time_ns),
                       judged_[*fastest].miss, why(point));
  }

  /// Of the first workload that is too slow: the finding that is about `key`, or else the verdict.
  std::string why(const Point& point, const std::string& key = "") const {
    std::size_t workload = 0;
    for (std::size_t each = point.workload_ns.size(); each-- > 0;) {
      if (point.workload_ns[each] > answer_.limits_ns[each]) workload = each;
    }
    const json::object result = point.results[workload].unpacked();
    for (const json::value& other : result.at("bottleneck").at("others").as_array()) {
      const json::value* advised = other.at("advice").as_object().if_contains("key");
      if (advised != nullptr && *advised == json::string_view(key))
        return "Limited by: " + text_at(other, "text");
    }
    return "Limited by: " + bottleneck_of(point, "text", workload);
  }

  std::string step_below_text(std::size_t place, std::size_t key) const {
    const Point& point = set_.points[place];
    const SizeAnswer::Judgement& below = judged_[place];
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
      const Point& point = set_.points[place];
      table.add_row({fmt::format("{:.2f}", point.area_mm2), readable_nanoseconds(point.time_ns),
                     slower_by(point), judged_[place].miss.empty() ? "met" : "missed",
                     describe(point.values)});
    }
    return "\n" + table.text();
  }

  const PointSet& set_;
  const SizeAnswer& answer_;
  const std::vector<SizeAnswer::Judgement>& judged_;  ///< For each point.
  const std::optional<Steps>& best_;
};

}  // namespace

PointsOutput format_answer(const PointSet& set, const SizeAnswer& answer) {
  const AnswerWriter writer(set, answer);
  PointsOutput output{writer.fields(),
                      fmt::format("# The target: {} {}\n{}", answer.main_point(set).label,
                                  answer.target, writer.text()),
                      writer.csv()};
  output.fields["holds_for"] = nullptr;
  if (!answer.best) return output;
  const HoldsFor scope = holds_for(set, answer);
  output.fields["holds_for"] = holds_for_json(scope);
  output.text += holds_for_text(scope);
  if (answer.swings) {
    output.fields["sensitivity"] = sensitivity_json(*answer.swings, answer.problem, *answer.best);
    output.text += sensitivity_text(*answer.swings, answer.problem, *answer.best);
  }
  return output;
}

}  // namespace inflight::explore
