// Gives out what it was given Cycles ago. It cannot stall.
module ifl_switch_delay #(
  parameter int unsigned Width  = 1,
  parameter int unsigned Cycles = 2   // at least 2
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic             valid_i,
  input  logic [Width-1:0] data_i,
  output logic             valid_o,
  output logic [Width-1:0] data_o
);

  logic [Cycles-1:0] valid_q;
  logic [Cycles-1:0][Width-1:0] data_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) valid_q <= '0;
    else valid_q <= {valid_q[Cycles-2:0], valid_i};
  end

  always_ff @(posedge clk_i) data_q <= {data_q[Cycles-2:0], data_i};

  assign valid_o = valid_q[Cycles-1];
  assign data_o  = data_q[Cycles-1];

endmodule
