// Our credit sender, with a fault that +fault turns on: a packet that has no credit is not refused
// once the count is in its upper half. So one build of a bench shows that it passes and can fail.
module planted_sender (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [27:0] counter_mask_i,
  input  logic        in_valid_i,
  output logic        in_ready_o,
  input  logic        action_i,
  input  logic [3:0]  lane_i,
  input  logic [27:0] value_i,
  output logic        out_valid_o,
  input  logic        out_ready_i,
  output logic [3:0]  lane_o,
  output logic        refused_o,
  output logic [27:0] fctbs_o,
  output logic [27:0] available_o,
  output logic        idle_o
);

  logic is_faulty, refused;
  initial is_faulty = $test$plusargs("fault") != 0;
  assign refused_o = refused && !(is_faulty && fctbs_o[11]);

  ifl_credit_sender u_sender (
    .action_i (ifl_credit_pkg::sender_action_e'(action_i)),
    .refused_o(refused),
    .*
  );

endmodule
