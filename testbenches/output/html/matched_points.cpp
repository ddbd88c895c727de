#include "testbenches/output/html/matched_points.h"

#include <map>
#include <variant>

#include "models/base/containers.h"
#include "testbenches/analysis/explore/curves.h"
#include "testbenches/analysis/study/settings_used.h"

namespace inflight::html {
namespace {

/// A key with the values of both studies. A number matches however it was typed.
class SharedAxis {
 public:
  explicit SharedAxis(std::string key) : key_(std::move(key)) {}

  const std::string& key() const { return key_; }

  /// Adds the value if it is new.
  int place_of(const json::value& label, const json::value& value) {
    using Identity = decltype(places_)::key_type;
    const auto [known, is_new] = places_.emplace(
        value.is_null() ? Identity(as_text(label)) : Identity(value.to_number<double>()),
        static_cast<int>(labels_.size()));
    if (is_new) {
      labels_.push_back(label);
      values_.push_back(value);
    }
    return known->second;
  }

  json::object fields() const { return {{"key", key_}, {"labels", labels_}, {"values", values_}}; }

 private:
  std::string key_;
  std::map<std::variant<double, std::string>, int> places_;
  json::array labels_;
  json::array values_;
};

/// One study's points, placed on the shared axes.
class Side {
 public:
  /// The first study gives `axes` their keys.
  Side(const ResultFolder& study, std::vector<SharedAxis>& axes) : study_(study) {
    reading(study.result_file(), [&] {
      for (const json::value& point : points()) add_sample(point);
      const json::array& varied = study.result.at("vary").as_array();
      if (axes.empty()) {
        for (const json::value& axis : varied) axes.emplace_back(text_at(axis, "key"));
      }
      for (SharedAxis& axis : axes) place_on(axis, varied);
    });
  }

  const std::vector<explore::Sample>& samples() const { return samples_; }

  bool is_one_draw(std::size_t index) const {
    const json::value& point = points()[index];
    return depends_on_seed(point) && !point.as_object().contains("ci95_ns");
  }

  std::optional<std::size_t> first_that_ran() const {
    const auto found = find_if(samples_, [](const auto& each) { return each.time_ns.has_value(); });
    if (found == samples_.end()) return {};
    return found - samples_.begin();
  }

  /// These two are for a point that ran.
  const json::value& result_at(std::size_t index) const { return points()[index].at("result"); }
  explore::Assignment settings_at(std::size_t index) const {
    return reading(study_.result_file(), [&] {
      std::vector<json::object> results{result_at(index).as_object()};
      if (const json::value* all = points()[index].as_object().if_contains("results"))
        results = transformed(all->as_array(), [](const auto& each) { return each.as_object(); });
      if (results.empty()) throw std::out_of_range("a point has no result");
      return explore::settings_used(results, keys_);
    });
  }

  json::array places() const {
    json::array all;
    for (const explore::Sample& sample : samples_)
      all.push_back(json::array(sample.place.begin(), sample.place.end()));
    return all;
  }

 private:
  const json::array& points() const { return study_.result.at("points").as_array(); }

  void add_sample(const json::value& point) {
    explore::Sample& sample = samples_.emplace_back();
    if (point.as_object().contains("error")) return;
    point.at("result").at("config").as_object();
    sample.time_ns = number_at(point, "time_ns");
    if (point.as_object().contains("ci95_ns")) sample.ci95_ns = number_at(point, "ci95_ns");
  }

  void place_on(SharedAxis& axis, const json::array& varied) {
    const std::size_t own =
        find_if(varied, [&](const auto& each) { return text_at(each, "key") == axis.key(); }) -
        varied.begin();
    for (std::size_t index = 0; index < samples_.size(); ++index) {
      const auto at = points()[index].at("at").at(own).to_number<std::size_t>();
      samples_[index].place.push_back(
          axis.place_of(varied.at(own).at("labels").at(at), varied.at(own).at("values").at(at)));
    }
    keys_.push_back(axis.key());
  }

  const ResultFolder& study_;
  Strings keys_;
  std::vector<explore::Sample> samples_;
};

/// The settings that differ between A's run and B's, over any number of such pairs.
class UnlikeSettings {
 public:
  void compare(const explore::Assignment& first, const explore::Assignment& second) {
    std::map<std::string, std::array<std::optional<std::string>, 2>> both;
    for (const auto& [key, value] : first) both[key][0] = value;
    for (const auto& [key, value] : second) both[key][1] = value;
    for (const auto& [key, values] : both) {
      // One that only one version or command has is no choice of the user's.
      if (!values[0] || !values[1] || values[0] == values[1]) continue;
      ++settings_[key].pairs;
      for (std::size_t side = 0; side < 2; ++side) {
        json::array& seen = settings_[key].values[side];
        const json::value value(values[side].value_or(""));
        if (seen.size() < kMaxValues && !is_among(value, seen)) seen.push_back(value);
      }
    }
  }

  json::array fields() const {
    json::array all;
    for (const auto& [key, each] : settings_)
      all.push_back(
          {{"key", key}, {"a", each.values[0]}, {"b", each.values[1]}, {"pairs", each.pairs}});
    return all;
  }

 private:
  /// More than fit in the page's cell, which ends in an ellipsis.
  static constexpr std::size_t kMaxValues = 50;

  struct Setting {
    std::array<json::array, 2> values;
    std::size_t pairs = 0;
  };

  std::map<std::string, Setting> settings_;
};

const char* finding_of(const explore::Sample& a, const explore::Sample& b, bool is_one_draw) {
  if (!a.time_ns || !b.time_ns) return "failed";
  if (a.time_ns == b.time_ns) return "same";
  if (is_one_draw) return "one_draw";
  if (explore::is_surely_slower(b, a)) return "slower";
  return explore::is_surely_slower(a, b) ? "faster" : "within_intervals";
}

}  // namespace

bool depends_on_seed(const json::value& result) {
  const json::value* chances = result.as_object().if_contains("seed_dependence");
  return chances != nullptr && *chances != json::array();
}

MatchedPoints match_points(const ResultFolder& first, const ResultFolder& second) {
  std::vector<SharedAxis> axes;
  const Side a(first, axes);
  const Side b(second, axes);
  MatchedPoints matched;
  UnlikeSettings unlike;
  const auto compare_runs = [&](std::size_t in_a, std::size_t in_b) {
    unlike.compare(a.settings_at(in_a), b.settings_at(in_b));
    matched.runs.push_back({&a.result_at(in_a), &b.result_at(in_b)});
  };

  std::map<std::vector<int>, std::size_t> places_of_b;
  for (const explore::Sample& sample : b.samples())
    places_of_b.emplace(sample.place, &sample - b.samples().data());
  json::array pairs;
  for (std::size_t in_a = 0; in_a < a.samples().size(); ++in_a) {
    const explore::Sample& sample = a.samples()[in_a];
    const auto found = places_of_b.find(sample.place);
    if (found == places_of_b.end()) continue;
    const std::size_t in_b = found->second;
    const explore::Sample& other = b.samples()[in_b];
    const bool is_one_draw = a.is_one_draw(in_a) || b.is_one_draw(in_b);
    pairs.push_back(
        {{"a", in_a}, {"b", in_b}, {"finding", finding_of(sample, other, is_one_draw)}});
    if (sample.time_ns && other.time_ns) compare_runs(in_a, in_b);
  }
  if (const auto in_a = a.first_that_ran(), in_b = b.first_that_ran();
      matched.runs.empty() && in_a && in_b)
    compare_runs(*in_a, *in_b);

  json::array varied;
  for (const SharedAxis& axis : axes) varied.push_back(axis.fields());
  matched.fields["vary"] = std::move(varied);
  matched.fields["places"] = json::array{a.places(), b.places()};
  matched.fields["pairs"] = std::move(pairs);
  matched.fields["unlike"] = unlike.fields();
  return matched;
}

}  // namespace inflight::html
