// A wavefront allocator, standing for a design of your own. It sweeps the diagonals of the request
// matrix, starting from one that moves on whenever it has denied a request. Grants follow three cycles
// later, and cannot be stalled.
module wavefront_allocator #(
  parameter int N = 8
) (
  input  logic                clock,
  input  logic                reset,  // synchronous, active high
  input  logic                req_valid,
  input  logic [N-1:0][N-1:0] req,    // [output][input]
  output logic                gnt_valid,
  output logic [N-1:0][N-1:0] gnt     // [output][input]
);

  logic [2:0] valid;
  logic [N-1:0][N-1:0] req_q, swept, swept_q;
  int first_diagonal;

  always_comb begin
    logic [N-1:0] input_taken;
    input_taken = '0;
    swept = '0;
    for (int step = 0; step < N; step++) begin
      for (int out = 0; out < N; out++) begin
        logic [$clog2(N)-1:0] in;
        in = $clog2(N)'((out + first_diagonal + step) % N);
        if (req_q[out][in] && !input_taken[in] && swept[out] == '0) begin
          swept[out][in]  = 1'b1;
          input_taken[in] = 1'b1;
        end
      end
    end
  end

  always_ff @(posedge clock) begin
    {req_q, swept_q, gnt} <= {req, swept, swept_q};
    valid <= reset ? '0 : {valid[1:0], req_valid};
    if (reset) first_diagonal <= 0;
    else if (valid[0] && swept != req_q) first_diagonal <= (first_diagonal + 1) % N;
  end

  assign gnt_valid = valid[2];

endmodule
