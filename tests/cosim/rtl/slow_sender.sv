// A user's credit.sender, with no cover property, that takes one request in Period cycles.
module slow_sender #(
  parameter int Period = 2
) (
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

  logic [15:0][27:0] sent, limit;
  logic [1:0] rest;
  logic [27:0] ahead, available;

  assign ahead       = (limit[lane_i] - sent[lane_i]) & counter_mask_i;
  assign available   = ahead <= (counter_mask_i >> 1) + 1 ? ahead : '0;
  assign in_ready_o  = rest == '0 && !out_valid_o;
  assign idle_o      = in_ready_o;

  logic [27:0] ahead_after;
  assign fctbs_o     = sent[lane_o];
  assign ahead_after = (limit[lane_o] - fctbs_o) & counter_mask_i;
  assign available_o = ahead_after <= (counter_mask_i >> 1) + 1 ? ahead_after : '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {sent, limit, rest, out_valid_o} <= '0;
    end else if (in_valid_i && in_ready_o) begin
      rest        <= 2'(Period - 1);
      out_valid_o <= 1'b1;
      lane_o      <= lane_i;
      refused_o   <= action_i && value_i > available;
      if (!action_i) begin
        limit[lane_i] <= value_i & counter_mask_i;
      end else if (value_i <= available) begin
        sent[lane_i] <= (sent[lane_i] + value_i) & counter_mask_i;
      end
    end else begin
      rest        <= rest - 2'(rest != '0);
      out_valid_o <= out_valid_o && !out_ready_i;
    end
  end

endmodule
