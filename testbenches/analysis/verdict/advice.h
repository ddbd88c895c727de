#pragma once

#include <initializer_list>
#include <string>

#include "models/base/settings.h"
#include "testbenches/analysis/verdict/verdict.h"

namespace inflight {

/// Words advice from the values that a run had, and keeps it within what each setting takes. Advice
/// that a setting cannot follow sets nothing.
class Adviser {
 public:
  /// `job` has the settings of the job that the verdict is about, if that is from a jobs file. No
  /// flag overrides what the file gives it.
  explicit Adviser(const Settings& settings, const Settings* job = nullptr)
      : settings_(settings), job_(job) {}

  /// To twice its value, or to `least` if that is more.
  Advice raise(const std::string& key, double least = 0) const { return scale(key, 2, least); }
  Advice lower(const std::string& key, double factor = 0.5) const { return scale(key, factor, 0); }
  Advice choose(const std::string& text, const std::string& key, const std::string& value) const;

  /// Of a setting whose default is auto.
  bool is_users(const std::string& key) const { return entry(key).given != "auto"; }
  bool has(const std::string& key, const std::string& value) const {
    return entry(key).text() == value;
  }

 private:
  Advice scale(const std::string& key, double factor, double least) const;
  bool is_the_jobs(const std::string& key) const;
  const Settings::Entry& entry(const std::string& key) const {
    return (is_the_jobs(key) ? *job_ : settings_).entry(key);
  }

  const Settings& settings_;
  const Settings* job_;
};

/// The first that changes a setting, or else the last.
Advice first_of(std::initializer_list<Advice> choices);
/// Adds the settings of `more` that `advice` lacks. Returns their keys.
std::vector<std::string> add_settings(const Advice& more, Advice& advice);
/// Each needs the other.
Advice together(Advice advice, const Advice& more);
/// "`reason`; raise KEY".
Advice because(const std::string& reason, Advice advice);

}  // namespace inflight
