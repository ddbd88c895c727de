#pragma once

// run(Scenario), and the recorders that can watch it. <inflight/results.h> reads what it returns.

#include "inflight/workloads.h"
#include "models/base/settings_yaml.h"
#include "testbenches/output/recorders/recorders.h"
#include "testbenches/run/run.h"
