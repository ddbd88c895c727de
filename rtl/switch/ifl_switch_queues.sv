// The lengths of the packets in each of a port's queues. A queue's first is in a register, for the
// arbiters to see, and the rest are in an ifl_voq.
// A push shows in the next cycle. After a pop, first_o is stale for two cycles.
module ifl_switch_queues
  import ifl_switch_pkg::*;
#(
  parameter  int unsigned Queues    = 4,
  parameter  int unsigned Packets   = 16,  // in all the queues together
  localparam int unsigned QueueBits = $clog2(Queues)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 push_i,
  input  logic [QueueBits-1:0] push_queue_i,
  input  flits_t               flits_i,
  input  logic                 pop_i,
  input  logic [QueueBits-1:0] pop_queue_i,
  output logic [Queues-1:0]    filled_o,
  output flits_t [Queues-1:0]  first_o
);

  typedef logic [$clog2(Packets + 1)-1:0] count_t;

  count_t [Queues-1:0] counts_q;
  logic [QueueBits-1:0] refill_queue_q;
  logic [1:0] refills_q;
  logic becomes_first, stores, refills;

  assign becomes_first = counts_q[push_queue_i] == count_t'(pop_i && pop_queue_i == push_queue_i);
  assign stores        = push_i && !becomes_first;
  assign refills       = pop_i && counts_q[pop_queue_i] != count_t'(1);

  flits_t next_first;
  logic answers, push_refused, pop_refused, unused_ready, unused_emptied, unused_idle;
  count_t unused_used;

  ifl_voq #(
    .Queues(Queues),
    .Cells (Packets),
    .Width ($bits(flits_t))
  ) u_rest (
    .clk_i,
    .rst_ni,
    .capacity_i    (count_t'(Packets)),
    .in_valid_i    (stores || refills),
    .in_ready_o    (unused_ready),
    .push_i        (stores),
    .push_queue_i,
    .data_i        (flits_i),
    .pop_i         (refills),
    .pop_queue_i,
    .out_valid_o   (answers),
    .out_ready_i   (1'b1),
    .push_refused_o(push_refused),
    .pop_refused_o (pop_refused),
    .data_o        (next_first),
    .emptied_o     (unused_emptied),
    .used_o        (unused_used),
    .idle_o        (unused_idle)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      counts_q  <= '0;
      refills_q <= '0;
    end else begin
      refills_q <= {refills_q[0], refills};
      if (push_i) counts_q[push_queue_i] <= counts_q[push_queue_i] + 1'b1;
      if (pop_i) begin
        counts_q[pop_queue_i] <=
            counts_q[pop_queue_i] - count_t'(!(push_i && push_queue_i == pop_queue_i));
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (refills) refill_queue_q <= pop_queue_i;
    if (refills_q[1]) first_o[refill_queue_q] <= next_first;
    if (push_i && becomes_first) first_o[push_queue_i] <= flits_i;
  end

  for (genvar queue = 0; queue < Queues; queue++) begin : gen_filled
    assign filled_o[queue] = counts_q[queue] != '0;
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_pop_finds_a_packet: assert property (@(posedge clk_i) disable iff (in_reset)
      pop_i |-> filled_o[pop_queue_i] && refills_q == '0);
  a_lengths_fit: assert property (@(posedge clk_i) disable iff (in_reset)
      answers |-> !push_refused && !pop_refused);

  cp_packet_replaces_last: cover property (@(posedge clk_i)
      push_i && becomes_first && filled_o[push_queue_i]);
`endif

endmodule
