// A port's flits, in an ifl_voq that never stalls. What is popped shows two cycles later, together
// with the tag that came with the pop.
module ifl_switch_buffer
  import ifl_switch_pkg::*;
#(
  parameter  int unsigned Queues    = 4,
  parameter  int unsigned Flits     = 64,
  parameter  int unsigned TagBits   = 1,
  localparam int unsigned QueueBits = $clog2(Queues)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 push_i,
  input  logic [QueueBits-1:0] push_queue_i,
  input  flit_t                flit_i,
  input  logic                 pop_i,
  input  logic [QueueBits-1:0] pop_queue_i,
  input  logic [TagBits-1:0]   tag_i,
  output logic                 popped_o,
  output flit_t                flit_o,
  output logic [TagBits-1:0]   tag_o
);

  typedef logic [$clog2(Flits + 1)-1:0] count_t;

  logic answers, push_refused, pop_refused, unused_ready, unused_emptied, unused_idle;
  count_t unused_used;

  ifl_voq #(
    .Queues(Queues),
    .Cells (Flits),
    .Width ($bits(flit_t))
  ) u_flits (
    .clk_i,
    .rst_ni,
    .capacity_i    (count_t'(Flits)),
    .in_valid_i    (push_i || pop_i),
    .in_ready_o    (unused_ready),
    .push_i,
    .push_queue_i,
    .data_i        (flit_i),
    .pop_i,
    .pop_queue_i,
    .out_valid_o   (answers),
    .out_ready_i   (1'b1),
    .push_refused_o(push_refused),
    .pop_refused_o (pop_refused),
    .data_o        (flit_o),
    .emptied_o     (unused_emptied),
    .used_o        (unused_used),
    .idle_o        (unused_idle)
  );

  ifl_switch_delay #(
    .Width (TagBits),
    .Cycles(2)
  ) u_tags (
    .clk_i,
    .rst_ni,
    .valid_i(pop_i),
    .data_i (tag_i),
    .valid_o(popped_o),
    .data_o (tag_o)
  );

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_no_overflow: assert property (@(posedge clk_i) disable iff (in_reset)
      answers |-> !push_refused);
  a_no_underrun: assert property (@(posedge clk_i) disable iff (in_reset)
      answers |-> !pop_refused);
`endif

endmodule
