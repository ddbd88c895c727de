#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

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

/// One setting's declaration. Values are written as a user would write them.
struct SettingSpec {
  std::string key;
  std::string initial;  ///< "auto" is accepted only where it is the default.
  std::string lowest;
  std::string highest;
  Origin origin;
  std::string meaning;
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

    std::string text() const;
    /// A value as parse_quantity or parse_ratio reads it: "2" for "2:1", "5" for "Gen5".
    std::string plain(std::string_view written) const;
  };

  void add(std::int64_t& field, Unit unit, SettingSpec spec);
  void add_power_of_two(std::int64_t& field, Unit unit, SettingSpec spec);
  void add(double& field, SettingSpec spec);
  void add(bool& field, SettingSpec spec);
  /// With no choices any name is taken, and a registry checks it later.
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

  void apply_defaults();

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

 private:
  std::size_t index_of(std::string_view key) const;

  std::vector<Entry> entries_;
};

/// For a config struct's constructor, so that the declaration is the only place with a default.
template <class Config>
void apply_defaults(Config& config) {
  Settings settings;
  config.declare(settings);
  settings.apply_defaults();
}

}  // namespace inflight
