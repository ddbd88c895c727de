#pragma once

// The Result of a run, its statistics and its verdict, and the same as text, JSON and files.

#include "models/link/drop_log.h"
#include "models/stats/latency_histogram.h"
#include "testbenches/analysis/verdict/verdict.h"
#include "testbenches/output/result_output.h"
#include "testbenches/run/result.h"
