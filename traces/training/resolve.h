#pragma once

#include "traces/training/catalog.h"
#include "traces/training/training.h"

namespace inflight::training {

/// Replaces each "auto" that `model` has a value for. A default layout shrinks to fit what the
/// user did set. Throws InputError for settings that do not fit together.
void resolve(const NamedModel& model, TrainingConfig& config);

/// For GeneratedStep::unused. `given` is the config before it was resolved.
std::vector<UnusedFeatures> unused_features(const NamedModel& model, const TrainingConfig& given,
                                            const TrainingConfig& config);

/// The leading layers without experts. They keep their share of a model that is cut down.
std::int64_t dense_layers(const NamedModel& model, const TrainingConfig& config);

}  // namespace inflight::training
