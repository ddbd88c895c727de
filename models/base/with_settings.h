#pragma once

#include <utility>

#include "models/base/settings.h"

namespace inflight {

/// A struct that has a `declare(Settings&)`, together with the Settings that are bound to it. In a
/// copy, the settings are bound to the copy's own fields.
template <class Fields>
struct WithSettings : Fields {
  explicit WithSettings(Fields fields = {}) : Fields(std::move(fields)) { this->declare(settings); }
  WithSettings(const WithSettings& other) : WithSettings(static_cast<const Fields&>(other)) {
    settings.complete_copy_of(other.settings);
  }
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): declaring the settings allocates.
  WithSettings(WithSettings&& other) : WithSettings(static_cast<Fields&&>(other)) {
    settings.complete_copy_of(other.settings);
  }
  WithSettings& operator=(WithSettings other) {
    Fields::operator=(static_cast<Fields&&>(other));
    settings = {};
    this->declare(settings);
    settings.complete_copy_of(other.settings);
    return *this;
  }
  ~WithSettings() = default;

  Settings settings;
};

}  // namespace inflight
