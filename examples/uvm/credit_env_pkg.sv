// A UVM environment for a credit.sender. Its scoreboard has no model of its own: it steps
// inflight's through DPI-C with each request that the RTL accepts.
`include "uvm_macros.svh"

package credit_env_pkg;

  import uvm_pkg::*;
  import ifl_golden_pkg::*;

  localparam int Requests = 2000;

  class credit_request extends uvm_sequence_item;
    `uvm_object_utils(credit_request)

    bit sends;  // otherwise the value is a limit
    bit [3:0] lane;
    bit [27:0] value;

    function new(string name = "request");
      super.new(name);
    endfunction
  endclass

  typedef struct packed {
    logic [3:0]  lane;
    logic        refused;
    logic [27:0] fctbs;
    logic [27:0] available;
  } result_t;

  function automatic string text_of(result_t result);
    return $sformatf("lane_o=%0d refused_o=%0d fctbs_o=%0d available_o=%0d", result.lane,
                     result.refused, result.fctbs, result.available);
  endfunction

  // Limits creep ahead and packets chase them, so credit runs out and the counters wrap.
  class credit_sequence extends uvm_sequence #(credit_request);
    `uvm_object_utils(credit_sequence)

    function new(string name = "sequence");
      super.new(name);
    endfunction

    task body();
      bit [11:0] limits[4] = '{default: '0};
      repeat (Requests) begin
        credit_request request = credit_request::type_id::create("request");
        start_item(request);
        request.sends = $urandom_range(2) != 0;
        request.lane  = 4'($urandom_range(3));
        if (!request.sends) limits[request.lane[1:0]] += 12'($urandom_range(120));
        request.value = request.sends ? 28'($urandom_range(65, 1)) : 28'(limits[request.lane[1:0]]);
        finish_item(request);
      end
    endtask
  endclass

  class credit_driver extends uvm_driver #(credit_request);
    `uvm_component_utils(credit_driver)

    virtual credit_if pins;

    function new(string name, uvm_component parent);
      super.new(name, parent);
    endfunction

    task run_phase(uvm_phase phase);
      do @(posedge pins.clk); while (!pins.rst_n || !pins.idle);
      @(negedge pins.clk);
      forever begin
        seq_item_port.get_next_item(req);
        while ($urandom_range(4) == 0) @(negedge pins.clk);
        pins.in_valid = 1'b1;
        pins.action   = req.sends;
        pins.lane     = req.lane;
        pins.value    = req.value;
        do @(posedge pins.clk); while (!pins.in_ready);
        @(negedge pins.clk);
        pins.in_valid = 1'b0;
        seq_item_port.item_done();
      end
    endtask
  endclass

  class credit_monitor extends uvm_monitor;
    `uvm_component_utils(credit_monitor)

    virtual credit_if pins;
    uvm_analysis_port #(credit_request) requests;
    uvm_analysis_port #(result_t) results;

    function new(string name, uvm_component parent);
      super.new(name, parent);
      requests = new("requests", this);
      results  = new("results", this);
    endfunction

    task run_phase(uvm_phase phase);
      forever begin
        @(posedge pins.clk);
        if (pins.rst_n && pins.out_valid && pins.out_ready)
          results.write({pins.lane_out, pins.refused, pins.fctbs, pins.available});
        if (pins.rst_n && pins.in_valid && pins.in_ready) begin
          credit_request request = credit_request::type_id::create("request");
          request.sends = pins.action;
          request.lane  = pins.lane;
          request.value = pins.value;
          requests.write(request);
        end
      end
    endtask
  endclass

  `uvm_analysis_imp_decl(_request)
  `uvm_analysis_imp_decl(_result)

  class credit_scoreboard extends uvm_scoreboard;
    `uvm_component_utils(credit_scoreboard)

    uvm_analysis_imp_request #(credit_request, credit_scoreboard) requests;
    uvm_analysis_imp_result #(result_t, credit_scoreboard) results;
    int compared = 0;

    local chandle model;
    local result_t expected[$];

    function new(string name, uvm_component parent);
      super.new(name, parent);
      requests = new("requests", this);
      results  = new("results", this);
    endfunction

    function void reset(bit [27:0] counter_mask);
      if (model == null) model = golden_open("credit.sender", "");
      golden_set(model, "counter_mask_i", value_t'(counter_mask));
      golden_reset(model);
      expected.delete();
    endfunction

    function void write_request(credit_request request);
      result_t result;
      golden_set(model, "action_i", value_t'(request.sends));
      golden_set(model, "lane_i", value_t'(request.lane));
      golden_set(model, "value_i", value_t'(request.value));
      golden_step(model);
      result.lane      = 4'(golden_get(model, "lane_o"));
      result.refused   = 1'(golden_get(model, "refused_o"));
      result.fctbs     = 28'(golden_get(model, "fctbs_o"));
      result.available = 28'(golden_get(model, "available_o"));
      expected.push_back(result);
    endfunction

    function void write_result(result_t actual);
      if (expected.size() == 0) `uvm_fatal("MISMATCH", "a result without a request")
      if (actual !== expected[0]) begin
        `uvm_fatal("MISMATCH", $sformatf("result %0d is %s, and the model's %s", compared,
                                         text_of(actual), text_of(expected[0])))
      end
      void'(expected.pop_front());
      compared++;
    endfunction

    function void report_phase(uvm_phase phase);
      `uvm_info("SCORE", $sformatf("%0d results compared", compared), UVM_NONE)
      ifl_golden_close(model);
    endfunction
  endclass

  class credit_test extends uvm_test;
    `uvm_component_utils(credit_test)

    virtual credit_if pins;
    uvm_sequencer #(credit_request) sequencer;
    credit_driver driver;
    credit_monitor monitor;
    credit_scoreboard scoreboard;

    function new(string name, uvm_component parent);
      super.new(name, parent);
    endfunction

    function void build_phase(uvm_phase phase);
      if (!uvm_config_db#(virtual credit_if)::get(this, "", "pins", pins))
        `uvm_fatal("PINS", "the top module has not set 'pins'")
      sequencer  = new("sequencer", this);
      driver     = credit_driver::type_id::create("driver", this);
      monitor    = credit_monitor::type_id::create("monitor", this);
      scoreboard = credit_scoreboard::type_id::create("scoreboard", this);
    endfunction

    function void connect_phase(uvm_phase phase);
      driver.pins  = pins;
      monitor.pins = pins;
      driver.seq_item_port.connect(sequencer.seq_item_export);
      monitor.requests.connect(scoreboard.requests);
      monitor.results.connect(scoreboard.results);
    endfunction

    task run_phase(uvm_phase phase);
      credit_sequence requests = credit_sequence::type_id::create("requests");
      phase.raise_objection(this);
      scoreboard.reset(pins.counter_mask);
      requests.start(sequencer);
      // A result that never comes ends in the top module's timeout.
      while (scoreboard.compared < Requests) @(posedge pins.clk);
      phase.drop_objection(this);
    endtask
  endclass

endpackage
