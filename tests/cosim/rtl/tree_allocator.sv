// Matches only the first of all requests, which a tree finds. Each level of the tree is a part of
// one vector, as in many libraries' arbiters. Verilator 5.006 gets that wrong without -fno-dfg.
module tree_allocator #(
  parameter int Ports      = 8,  // only 8
  parameter int Iterations = 1
) (
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic [4:0]      iterations_i,
  input  logic            slips_i,
  input  logic            in_valid_i,
  output logic            in_ready_o,
  input  logic [63:0]     requests_i,
  input  logic [31:0]     lanes_i,
  output logic            out_valid_o,
  input  logic            out_ready_i,
  output logic [7:0]      matched_o,
  output logic [7:0][2:0] outputs_o,
  output logic            idle_o
);

  // verilator lint_off UNOPTFLAT
  logic [126:0] has_request;
  logic [126:0][5:0] first;

  for (genvar leaf = 0; leaf < 64; leaf++) begin : gen_leaf
    assign has_request[63+leaf] = requests_i[leaf];
    assign first[63+leaf]       = 6'(leaf);
  end

  for (genvar node = 0; node < 63; node++) begin : gen_node
    assign has_request[node] = has_request[2*node+1] | has_request[2*node+2];
    assign first[node]       = has_request[2*node+1] ? first[2*node+1] : first[2*node+2];
  end

  assign in_ready_o = !out_valid_o || out_ready_i;
  assign idle_o     = !out_valid_o;

  always_ff @(posedge clk_i) begin
    if (in_ready_o) begin
      out_valid_o <= in_valid_i;
      matched_o   <= 8'(has_request[0]) << first[0][5:3];
      outputs_o   <= 24'(first[0][2:0]) << 3 * first[0][5:3];
    end
    if (!rst_ni) out_valid_o <= 1'b0;
  end

endmodule
