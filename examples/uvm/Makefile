# A UVM bench on the golden models, under Verilator 5.052 or later. It can live anywhere:
#   make UVM_HOME=/where/uvm/is INFLIGHT=/where/rtl/is/found GOLDEN=/where/libinflight_golden.so
# For RTL of your own, add DUT=its_module SOURCES="its files".
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
INFLIGHT ?= $(HERE)../..
GOLDEN ?= $(INFLIGHT)/build/release/lib/libinflight_golden.so
DUT ?= ifl_credit_sender
BUILD ?= build
JOBS ?= 1

ifeq ($(wildcard $(UVM_HOME)/src/uvm_pkg.sv),)
$(error UVM_HOME is '$(UVM_HOME)', which has no src/uvm_pkg.sv; name the folder of your UVM library)
endif

.PHONY: run
run:
	verilator --binary -j $(JOBS) --assert --timescale 1ns/1ps -Wno-fatal -Wno-lint -Wno-style \
	  --Mdir $(BUILD) --top-module credit_top +define+UVM_NO_DPI +define+DUT=$(DUT) \
	  +incdir+$(UVM_HOME)/src $(UVM_HOME)/src/uvm_pkg.sv \
	  -F $(INFLIGHT)/rtl/inflight.f -F $(INFLIGHT)/rtl/dpi/golden.f $(SOURCES) \
	  $(HERE)credit_if.sv $(HERE)credit_env_pkg.sv $(HERE)credit_top.sv \
	  -MAKEFLAGS "OPT_FAST=-O0 OPT_GLOBAL=-O0" \
	  -LDFLAGS "$(abspath $(GOLDEN)) -Wl,--allow-shlib-undefined,-rpath,$(dir $(abspath $(GOLDEN)))"
	$(BUILD)/Vcredit_top +UVM_NO_RELNOTES $(ARGS)
