#!/usr/bin/env bash
# large_switch.sh SOURCE PROGRAM FOLDER: builds a 51.2T switch as RTL, and puts it in a fabric.
set -euo pipefail
cmake -S "$1/rtl/custom" -B "$3" -G Ninja -DBLOCK=switch -DPARAMETERS="Ports=64 Bytes=128" \
  -DOPTIONS=NO_WAVES -DINFLIGHT_VERILATED_OPTIONS=-O1
cmake --build "$3"
"$2" traffic uniform --duration 10us --load 0.9 --payload --rtl switch:drive --require-compared \
  --rtl-library "$3/rtl.so" --set fabric.nodes=64 --set link.rate=800Gb/s --set pcie.generation=6 |
  tee "$3/said"
grep -q 'Throughput: 0\.[89]' "$3/said"
