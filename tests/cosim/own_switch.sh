#!/usr/bin/env bash
# own_switch.sh SOURCE PROGRAM: uses examples/rtl_switch as its user would, and plants faults in it.
set -euo pipefail
# shellcheck source=tests/cosim/example.sh
source "$(dirname "$0")/example.sh" rtl_switch tiny_switch "$@"

roce=(--preset roce --set fabric.nodes=8 --rtl switch:drive --payload --out out)
incast=(traffic incast --senders 3 --size 512K "${roce[@]}")
expect 0 '"passed": true' verify --json
expect 0 ' 0 wrong' collective alltoall -b 64K "${roce[@]}" --set link.bit_error_rate=1e-6
# Its marks and its pauses reach the hosts, and nothing is lost.
expect 0 '"np_ecn_marked_roce_packets": [1-9]' "${incast[@]}" --counters --json
expect 0 '"pause_frames": [1-9]' "${incast[@]}" --set hca.congestion_control=none --json
expect 0 '"dropped_packets": 0' "${incast[@]}" --set hca.congestion_control=none --json
# It obeys a host that cannot keep up.
slow_host=(traffic flows --flow 0:1 --flow 2:1 --flow 3:1 --size 512K --window 120K "${roce[@]}"
  --set pcie.generation=3 --set hca.rx_buffer=100KiB)
expect 0 '"pause_frames": [1-9]' "${slow_host[@]}" --json
expect 2 'the fabric is InfiniBand' traffic incast --rtl switch:drive

# Each run finds the first of these faults that it reaches.
sed -i "s/ + 17'hfffe/ + 17'hfffd/" tiny_switch_input.sv
sed -i 's/ && (inside_q || !is_paused_i)//' tiny_switch_output.sv
sed -i "s/32'(lid) < Lids ? /lid == 16'd7 ? 16'd1 : lid == 16'd6 ? '1 : &/" tiny_switch.sv
sed -i 's/= filled\[from\]/& \&\& port != 4/' tiny_switch.sv
cmake --build build
expect 4 'it damaged a packet.*byte 15 went in' "${incast[@]}"
test -s out/mismatch.switch@switch0.fst
expect 4 'started while its priority was paused' "${slow_host[@]}"
expect 4 'the wrong way, out of switch0.port2' traffic flows --flow 0:6 --size 4K "${roce[@]}"
expect 3 'never came out' traffic flows --flow 0:5 --size 4K "${roce[@]}"
expect 4 'it has hung' traffic flows --flow 0:4 --size 4K "${roce[@]}"
