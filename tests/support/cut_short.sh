#!/bin/sh
# Runs a test for at most INFLIGHT_TEST_SECONDS, if that is set, and ends with 124 if it needs more.
# It stops at its first failure, so that a cut hides none.
GTEST_BREAK_ON_FAILURE=1 exec timeout "${INFLIGHT_TEST_SECONDS:-0}" "$@"
