// The handshake of a data path whose owner keeps Depth stages of registers, and loads them as told.
// Plain registers follow them, to make a latency of Stages. Flow control is that of ifl_pipe.
module ifl_stages #(
  parameter int unsigned Width  = 1,
  parameter int unsigned Depth  = 2,  // at least 2
  parameter int unsigned Stages = 2   // at least Depth
) (
  input  logic             clk_i,
  input  logic             rst_ni,    // asynchronous; drops beats in flight
  input  logic             in_valid_i,
  output logic             in_ready_o,
  output logic [Depth-1:0] load_o,    // a beat enters that stage at this clock edge
  input  logic [Width-1:0] result_i,  // from the owner's last stage
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [Width-1:0] result_o,
  output logic             empty_o
);

  if (Depth < 2 || Stages < Depth) begin : gen_check_depth
    $error("ifl_stages: Depth must be from 2 to Stages");
  end

  logic [Depth-1:0] valid_q, moves;
  logic result_ready;

  for (genvar stage = 0; stage < Depth; stage++) begin : gen_stage
    assign moves[stage] = result_ready || !(&valid_q[Depth-1:stage]);
  end

  assign in_ready_o = moves[0];
  assign load_o     = moves & {valid_q[Depth-2:0], in_valid_i};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) valid_q <= '0;
    else valid_q <= load_o | (valid_q & ~moves);
  end

  if (Stages > Depth) begin : gen_delay
    logic delay_empty;

    ifl_pipe #(
      .Width(Width),
      .Depth(Stages - Depth)
    ) u_delay (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid_q[Depth-1]),
      .in_ready_o(result_ready),
      .in_data_i (result_i),
      .out_valid_o,
      .out_ready_i,
      .out_data_o(result_o),
      .empty_o   (delay_empty)
    );

    assign empty_o = delay_empty && valid_q == '0;
  end else begin : gen_direct
    assign result_ready = out_ready_i;
    assign out_valid_o  = valid_q[Depth-1];
    assign result_o     = result_i;
    assign empty_o      = valid_q == '0;
  end

endmodule
