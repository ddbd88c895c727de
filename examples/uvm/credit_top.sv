// Clocks and resets the module that the macro DUT names, and runs the test on it.
module credit_top;

  import uvm_pkg::*;
  import credit_env_pkg::*;

  logic clk = 1'b0;
  always #1 clk = !clk;

  credit_if pins (.clk);

  `DUT u_dut (
    .clk_i         (clk),
    .rst_ni        (pins.rst_n),
    .counter_mask_i(pins.counter_mask),
    .in_valid_i    (pins.in_valid),
    .in_ready_o    (pins.in_ready),
    .action_i      (ifl_credit_pkg::sender_action_e'(pins.action)),
    .lane_i        (pins.lane),
    .value_i       (pins.value),
    .out_valid_o   (pins.out_valid),
    .out_ready_i   (pins.out_ready),
    .lane_o        (pins.lane_out),
    .refused_o     (pins.refused),
    .fctbs_o       (pins.fctbs),
    .available_o   (pins.available),
    .idle_o        (pins.idle)
  );

  // Inputs change on the falling edge, so nothing races with the rising one.
  initial begin
    repeat (5) @(negedge clk);
    pins.rst_n = 1'b1;
  end

  always @(negedge clk) pins.out_ready = $urandom_range(3) != 0;

  initial begin
    uvm_config_db#(virtual credit_if)::set(null, "*", "pins", pins);
    uvm_root::get().set_timeout(1ms);
    run_test("credit_test");
  end

  // UVM itself ends with exit code 0, whatever it has reported.
  final begin
    automatic uvm_report_server server = uvm_report_server::get_server();
    if (server.get_severity_count(UVM_ERROR) + server.get_severity_count(UVM_FATAL) > 0)
      $fatal(1, "the test failed");
  end

endmodule
