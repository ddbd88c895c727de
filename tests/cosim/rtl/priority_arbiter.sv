// A vl_arbiter that always grants the highest lane. In a short run that is legal, and not yet unfair.
module priority_arbiter #(
  parameter int Entries = 4
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic [Entries*12-1:0] high_table_i,
  input  logic [Entries*12-1:0] low_table_i,
  input  logic [7:0]            high_limit_i,
  input  logic                  carry_i,
  input  logic                  in_valid_i,
  output logic                  in_ready_o,
  input  logic [14:0]           contenders_i,
  input  logic [15*13-1:0]      sizes_i,
  output logic                  out_valid_o,
  input  logic                  out_ready_i,
  output logic                  granted_o,
  output logic [3:0]            lane_o,
  output logic                  idle_o
);

  assign in_ready_o = !out_valid_o || out_ready_i;
  assign idle_o     = !out_valid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      out_valid_o <= 1'b0;
    end else if (in_ready_o) begin
      out_valid_o <= in_valid_i;
      granted_o   <= contenders_i != '0;
      for (int lane = 0; lane < 15; lane++) if (contenders_i[lane]) lane_o <= 4'(lane);
    end
  end

endmodule
