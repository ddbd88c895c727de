#!/usr/bin/env bash
# simulators.sh cocotb|uvm SOURCE GOLDEN BUILD: that example passes our RTL, and fails on a fault.
# It takes cocotb and Verilator from the PATH, and ends with 77 if what it needs is not there.
set -euo pipefail
example=$1
source_folder=$2
golden=$3
build=$4
planted=$source_folder/tests/cosim/rtl/planted_sender.sv
mkdir -p "$build"

skip() {
  echo "Skipped: $1. docs/own-rtl.md says how to set it up."
  exit 77
}

# expect passes|fails TEXT COMMAND...
expect() {
  local outcome=passes
  "${@:3}" >"$build/said" 2>&1 || outcome=fails
  if [[ $outcome != "$1" ]] || ! grep -- "$2" "$build/said"; then
    echo "${*:3} $outcome; it was expected that it $1, with '$2':"
    tail -n 60 "$build/said"
    exit 1
  fi
}

version=$(verilator --version | cut -d ' ' -f 2)
((${version/./} >= 5052)) || skip "Verilator is $version, and the examples need 5.052"

if [[ $example == cocotb ]]; then
  python3 -c 'import cocotb_tools' 2>/dev/null || skip "python3 has no cocotb 2"
  run=(python3 -B "$source_folder/examples/cocotb/run.py" --golden "$golden")
  export PYTHONDONTWRITEBYTECODE=1
  expect passes '2000 results compared' "${run[@]}" --build "$build/ours"
  run+=(--build "$build/planted" --top planted_sender "$planted")
  expect passes '2000 results compared' "${run[@]}"
  expect fails "'refused_o': 0.*the model's.*'refused_o': 1" "${run[@]}" --plusarg +fault
else
  [[ -n ${UVM_HOME:-} ]] || skip "UVM_HOME does not name a UVM library"
  # UVM takes minutes to compile, so one build serves both.
  run=(make -f "$source_folder/examples/uvm/Makefile" GOLDEN="$golden" BUILD="$build"
    DUT=planted_sender SOURCES="$planted")
  expect passes '2000 results compared' "${run[@]}"
  expect fails "refused_o=0.*the model's.*refused_o=1" "$build/Vcredit_top" +fault
fi
