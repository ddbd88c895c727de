#!/usr/bin/env bash
# own_rtl.sh SOURCE PROGRAM: uses examples/own_rtl as its user would, from a copy outside the tree.
set -euo pipefail
# shellcheck source=tests/cosim/example.sh
source "$(dirname "$0")/example.sh" own_rtl wavefront "$@"

traffic=(traffic uniform --duration 20us --set fabric.nodes=8 --out out)
expect 0 '"passed": true' verify --json
expect 0 ' 0 mismatches' "${traffic[@]}" --rtl allocator:shadow
expect 0 ' 0 mismatches' "${traffic[@]}" --rtl allocator:drive
expect 4 'its result is wrong' verify --scoreboard window:1..8
expect 4 'outside its window of 1 to 3' verify --scoreboard legal:1..3
expect 2 'Build build/wavefront.so again with the parameters Iterations=1 Ports=9' \
  "${traffic[@]}" --rtl allocator --set fabric.nodes=9

# The model gets 0.60 of the links. Only an allocator that is not pipelined may get less.
flood=("${traffic[@]}" --message 64 --rtl allocator:drive)
expect 0 'Throughput: 0.60' "${flood[@]}"
rebuild wavefront_adapter.sv "4'(QueueDepth)" "4'd1"
expect 0 'Limited by rtl' "${flood[@]}"
rebuild wavefront_allocator.sv 'valid\[0\] && swept != req_q' 'valid[2]'
expect 0 'one set of requests at a time' "${flood[@]}"

rebuild wavefront_allocator.sv ' && swept\[out\] == .0' ''
expect 4 'granted twice' "${traffic[@]}" --rtl allocator:drive
rebuild wavefront_allocator.sv 'first_diagonal + 1' 'first_diagonal'
expect 4 'unfair' verify
expect 4 'unfair' traffic incast --duration 50us --out out --rtl allocator:drive
# Busy for a while after reset, as a design that clears a memory is.
rebuild wavefront_adapter.sv 'assign idle_o  *= ' \
  'logic [4:0] age; always_ff @(posedge clk_i) age <= rst_ni ? age + {4'"'"'b0, !age[4]} : 0; & age[4] \&\& '
expect 0 ' 0 mismatches' perftest write_lat -n 5 --rtl allocator:drive
expect 0 '"passed": true' verify --json
rebuild wavefront_adapter.sv 'slips_i' 'slip_i'
expect 2 'it lacks input slips_i' verify
