#include "models/base/yaml_check.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <cstdint>
#include <map>
#include <sstream>
#include <utility>
#include <vector>

namespace inflight {
namespace {

class ValueCounter : public YAML::EventHandler {
 public:
  /// At a stray comma, yaml-cpp 0.7 begins empty documents for ever.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a stray ',' or other mark");
    anchored_values_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t) override { add(mark, 1); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(mark, 1 + anchored_values_[anchor]);
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& text) override {
    anchored_values_[anchor] = static_cast<std::int64_t>(text.size()) / kMaxValue;
    add(mark, 1 + anchored_values_[anchor]);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  static constexpr std::int64_t kMaxValues = 1'000'000;
  /// yaml-cpp has a limit too, but says only "bad file".
  static constexpr std::size_t kDeepest = 64;
  /// A longer text counts as several.
  static constexpr std::int64_t kMaxValue = 64;

  void add(const YAML::Mark& mark, std::int64_t values) {
    values_ += values;
    if (values_ > kMaxValues)
      throw YAML::ParserException(mark, "over a million values, with its aliases expanded");
  }
  void open(const YAML::Mark& mark, YAML::anchor_t anchor) {
    add(mark, 1);
    if (open_.size() == kDeepest) throw YAML::ParserException(mark, "nested over 64 levels deep");
    open_.emplace_back(anchor, values_);
  }
  void close() {
    const auto [anchor, values_before] = open_.back();
    anchored_values_[anchor] = values_ - values_before;
    open_.pop_back();
  }

  int document_start_ = -1;
  std::int64_t values_ = 0;
  std::map<YAML::anchor_t, std::int64_t> anchored_values_;
  std::vector<std::pair<YAML::anchor_t, std::int64_t>> open_;
};

}  // namespace

void require_finite_yaml(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (ValueCounter counter; parser.HandleNextDocument(counter);) continue;
}

}  // namespace inflight
