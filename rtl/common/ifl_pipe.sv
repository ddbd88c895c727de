// A run of pipeline registers. A beat moves when valid and ready are high.
// Takes one beat a cycle and gives it out Depth cycles later, unless stalled.
// While the output is stalled, later beats close up behind it.
module ifl_pipe #(
  parameter int unsigned Width = 1,
  parameter int unsigned Depth = 1   // at least 1
) (
  input  logic             clk_i,
  input  logic             rst_ni,  // asynchronous; drops beats in flight
  input  logic             in_valid_i,
  output logic             in_ready_o,
  input  logic [Width-1:0] in_data_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [Width-1:0] out_data_o,
  output logic             empty_o
);

  if (Depth < 1) begin : gen_check_depth
    $error("ifl_pipe: Depth must be at least 1");
  end

  logic [Depth-1:0] valid_q, moves;
  logic [Width-1:0] data_q[Depth];

  for (genvar stage = 0; stage < Depth; stage++) begin : gen_stage
    logic             valid_d;
    logic [Width-1:0] data_d;

    if (stage == 0) begin : gen_first
      assign valid_d = in_valid_i;
      assign data_d  = in_data_i;
    end else begin : gen_later
      assign valid_d = valid_q[stage-1];
      assign data_d  = data_q[stage-1];
    end

    // A stage loads unless it and all after it are full and the output is stalled.
    assign moves[stage] = out_ready_i || !(&valid_q[Depth-1:stage]);

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) valid_q[stage] <= 1'b0;
      else if (moves[stage]) valid_q[stage] <= valid_d;
    end

    always_ff @(posedge clk_i) begin
      if (moves[stage] && valid_d) data_q[stage] <= data_d;
    end
  end

  assign in_ready_o  = moves[0];
  assign out_valid_o = valid_q[Depth-1];
  assign out_data_o  = data_q[Depth-1];
  assign empty_o     = ~|valid_q;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  // $stable would copy the whole beat in every cycle; this copies it only in a stall.
  // verilator coverage_off
  logic was_stalled_q, kept_its_beat;
  logic [Width-1:0] stalled_data_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) was_stalled_q <= 1'b0;
    else was_stalled_q <= out_valid_o && !out_ready_i;
  end

  always_ff @(posedge clk_i) begin
    if (out_valid_o && !out_ready_i) stalled_data_q <= out_data_o;
  end

  assign kept_its_beat = !was_stalled_q || (out_valid_o && out_data_o == stalled_data_q);
  // verilator coverage_on

  a_stable_under_stall: assert property (@(posedge clk_i) disable iff (in_reset) kept_its_beat);
`endif

endmodule
