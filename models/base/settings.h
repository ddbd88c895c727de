#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "models/base/feature.h"
#include "models/base/units.h"

namespace inflight {

/// The value of a whole-number setting left at "auto", until the fabric is planned.
constexpr std::int64_t kAuto = -1;

/// Where a default comes from.
enum class Origin {
  Published,  ///< A specification, a data sheet or an open implementation.
  Fitted,     ///< Fitted to measurements of silicon.
  Assumed,    ///< Undisclosed: our guess, not the vendor's design.
  Scenario,   ///< Describes the experiment, not the silicon.
};

std::string_view name_of(Origin origin);

class Settings;

/// Says when a setting has no effect, so that a user who has set it can be warned.
struct IdleRule {
  /// Asked once the fabric is planned, when every "auto" has its value. Empty for needs().
  std::function<bool(const Settings&)> applies;
  /// Completes "KEY has no effect, since ...". A key in braces stands for that setting's value.
  std::string reason;
  Feature feature = Feature::Other;  ///< Orders the warnings.
};
using IdleRules = std::vector<IdleRule>;

/// The setting has no effect whenever `applies` holds.
IdleRules idle_if(std::function<bool(const Settings&)> applies, std::string reason,
                  Feature feature = Feature::Other);
/// It has none in a run that leaves `feature` unused.
IdleRules needs(Feature feature);
/// It has none unless the setting `key` has one of `values`.
IdleRules needs(const std::string& key, std::vector<std::string> values,
                Feature feature = Feature::Other);
/// It has none if either says so.
IdleRules operator|(IdleRules first, const IdleRules& second);

struct IdleSetting {
  std::string key;
  std::string reason;
  Feature feature;
};

/// One setting's declaration. Values are written as a user would write them.
struct SettingSpec {
  std::string key;
  std::string initial;  ///< "auto" is accepted only where it is the default.
  std::string lowest;
  std::string highest;
  Origin origin;
  std::string meaning;
  IdleRules idle = {};
};

/// Binds keys to the fields of config structs, which must outlive it. Parsing, validation, help
/// and the reference page all come from these declarations.
class Settings {
 public:
  /// Counts and ratios are numbers; a quantity with a unit is text.
  using Value = std::variant<std::int64_t, double, bool, std::string>;

  struct Entry {
    SettingSpec spec;
    std::string allowed;  ///< The range or the choices, as text.
    std::function<void(std::string_view)> parse;
    std::function<Value()> value;
    bool set_by_user = false;
    bool is_path = false;
    std::optional<Unit> unit = {};  ///< Of a whole number.
    bool is_ratio = false;
    bool is_power_of_two = false;
    /// Turns a spelling that only this setting has into the usual one. May be empty.
    std::function<std::string(std::string_view)> respell = {};
    /// The value that it was last given, which is still "auto" once the field is resolved.
    std::string given = spec.initial;

    std::string text() const;
    /// A value as parse_quantity or parse_ratio reads it: "2" for "2:1", "5" for "Gen5".
    std::string plain(std::string_view written) const;
  };

  void add(std::int64_t& field, Unit unit, SettingSpec spec);
  void add_power_of_two(std::int64_t& field, Unit unit, SettingSpec spec);
  void add(double& field, SettingSpec spec);
  void add(bool& field, SettingSpec spec);
  /// With no choices, or "..." as the last, any name is taken, and a registry checks it later.
  void add(std::string& field, const std::vector<std::string>& choices, SettingSpec spec);

  /// Text with a syntax of its own, which `allowed` shows and `check` enforces by throwing
  /// InputError.
  void add_text(std::string& field, std::string allowed,
                std::function<void(const std::string&)> check, SettingSpec spec);

  /// In a settings file, it is looked for beside that file first. Its reader checks it.
  void add_path(std::string& field, SettingSpec spec);

  /// The number of the setting just added may have these words, in lower case, before or after it.
  void allow_words(std::vector<std::string> words);
  /// The rate just added is often quoted in bytes, so "gbps" is ambiguous for it.
  void mark_quoted_in_bytes();

  /// Gives these rules to the setting `group`, or to all settings under it, whenever they are
  /// added. The group "switch.ecn" has switch.ecn.kmin, for example.
  void add_idle_rules(std::string group, IdleRules rules);

  void apply_defaults();

  /// For copying a struct that holds configs and their Settings. `original` must begin with the
  /// same declarations. This takes over how each was set, and any further declarations.
  void complete_copy_of(const Settings& original);

  enum class Source { Preset, User };
  /// Throws InputError that starts with `place`. An unknown key gets the nearest match.
  void set(std::string_view key, std::string_view value, std::string_view place,
           Source source = Source::User);
  /// Applies "KEY=VALUE", as after --set.
  void assign(std::string_view assignment);

  bool set_by_user(std::string_view key) const;
  bool is_path(std::string_view key) const;
  const std::vector<Entry>& entries() const { return entries_; }
  /// Throws InputError, with the nearest match.
  const Entry& entry(std::string_view key) const { return entries_[index_of(key)]; }

  /// The settings that need what is unused, in the order of `unused`.
  std::vector<IdleSetting> idle_without(const std::vector<UnusedFeatures>& unused) const;
  /// The settings that the values of other settings leave without effect.
  std::vector<IdleSetting> idle_by_values() const;
  /// A warning for each of `idle` that the user has set to other than its default.
  std::vector<std::string> warnings_about(const std::vector<IdleSetting>& idle) const;
  std::vector<std::string> warnings_without(const std::vector<UnusedFeatures>& unused) const {
    return warnings_about(idle_without(unused));
  }

 private:
  std::size_t index_of(std::string_view key) const;
  std::vector<const IdleRule*> rules_of(const Entry& entry) const;
  std::string with_values(const std::string& reason) const;

  std::vector<Entry> entries_;
  std::vector<std::pair<std::string, IdleRules>> group_rules_;
};

/// For a config struct's constructor, so that the declaration is the only place with a default.
template <class Config>
void apply_defaults(Config& config) {
  Settings settings;
  config.declare(settings);
  settings.apply_defaults();
}

}  // namespace inflight
