#pragma once

// The whole command line as a function, for a program that adds policies and settings to it.

#include "inflight/policies.h"
#include "testbenches/cli/cli.h"
#include "testbenches/cli/extensions.h"
