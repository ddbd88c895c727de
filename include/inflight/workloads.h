#pragma once

// What a job does, free of any trace format: build one, or read or generate it. No SystemC.

#include "traces/trace.h"
#include "traces/training/training.h"
#include "traces/workload/workload.h"
#include "traces/workload/workload_check.h"
