// The ports of a credit.sender, as "inflight verify credit.sender --ports" lists them.
interface credit_if (
  input logic clk
);

  logic rst_n = 1'b0;
  logic [27:0] counter_mask = 28'hfff;

  logic in_valid = 1'b0, in_ready, action = 1'b0;
  logic [3:0] lane = '0;
  logic [27:0] value = '0;

  logic out_valid, out_ready = 1'b0, refused, idle;
  logic [3:0] lane_out;
  logic [27:0] fctbs, available;

endinterface
