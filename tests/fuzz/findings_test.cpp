// What the fuzzers have found, each cut down to its cause, with the answer that it should get.

#include "tests/fuzz/parsers.h"
#include "tests/support/checks.h"
