# The RTL that is linked into the program: each block as runs use it, and a small build of it that
# "inflight verify" measures coverage on.
inflight_rtl_library(inflight_rtl STATIC)
inflight_export(rtl)
inflight_export(verilated)

function(builtin_block block)
  inflight_rtl(inflight_rtl BLOCK ${block})
  inflight_rtl(inflight_rtl BLOCK ${block} COVERAGE PARAMETERS ${ARGN})
endfunction()

builtin_block(credit.sender)
builtin_block(credit.receiver)
builtin_block(vl_arbiter Entries=4)
builtin_block(allocator Ports=5)
builtin_block(voq Queues=4 Cells=16)
# With its lanes unrolled, the ALU runs about half as fast again.
inflight_rtl(inflight_rtl BLOCK alu ARGS --unroll-count 64 --unroll-stmts 30000)
inflight_rtl(inflight_rtl BLOCK alu COVERAGE PARAMETERS Bytes=8 Fp64=1)
builtin_block(aggregator Children=3 Slots=8)
builtin_block(icrc Bytes=64)
builtin_block(responder QueuePairs=4)
builtin_block(admission Queues=4)
inflight_rtl(inflight_rtl BLOCK switch)
inflight_rtl(inflight_rtl BLOCK switch COVERAGE PARAMETERS Ports=3 Lanes=2 LaneBlocks=512 Lids=64
             ARGS --coverage-max-width 16)
inflight_rtl(inflight_rtl BLOCK reducer)
inflight_rtl(inflight_rtl BLOCK reducer COVERAGE PARAMETERS Ports=3 Alus=2 Bytes=16 Banks=4 Slots=16
             ARGS plan/reducer.vlt --coverage-max-width 16)
