// The queues of one switch input, as linked lists in one pool of cells. A request may push to one
// queue and pop from one; the push comes first, so a pop can take what the same request brings.
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// A push to a full pool and a pop from an empty queue are refused and change nothing.
// No memory is initialised: cells that were never used are counted off, not listed.
// Bit-exact model: inflight::VoqBlock.
module ifl_voq #(
  parameter  int unsigned Queues    = 1024,
  parameter  int unsigned Cells     = 8192,  // at least 2
  parameter  int unsigned Width     = 32,
  parameter  int unsigned Stages    = 2,     // at least 2; changes timing only, never results
  localparam int unsigned QueueBits = Queues > 1 ? $clog2(Queues) : 1,
  localparam int unsigned CountBits = $clog2(Cells + 1)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,      // asynchronous; empties every queue
  input  logic [CountBits-1:0] capacity_i,  // static; cells that may be in use, at most Cells
  input  logic                 in_valid_i,
  output logic                 in_ready_o,
  input  logic                 push_i,
  input  logic [QueueBits-1:0] push_queue_i,
  input  logic [Width-1:0]     data_i,
  input  logic                 pop_i,
  input  logic [QueueBits-1:0] pop_queue_i,
  output logic                 out_valid_o,
  input  logic                 out_ready_i,
  output logic                 push_refused_o,
  output logic                 pop_refused_o,
  output logic [Width-1:0]     data_o,      // what was popped, or 0
  output logic                 emptied_o,   // the pop took its queue's last cell
  output logic [CountBits-1:0] used_o,      // after the request
  output logic                 idle_o       // the clock may stop until in_valid_i
);

  if (Queues < 1 || Cells < 2 || Width < 1 || Stages < 2) begin : gen_check_parameters
    $error("ifl_voq: Queues and Width must be at least 1, and Cells and Stages at least 2");
  end

  typedef logic [$clog2(Cells)-1:0] cell_t;
  typedef logic [CountBits-1:0] count_t;

  logic push, pop;
  logic [QueueBits-1:0] push_queue, pop_queue;
  logic [Width-1:0] data;
  logic request_valid, request_ready, requests_empty, results_empty;

  ifl_pipe #(
    .Width(2 + 2 * QueueBits + Width),
    .Depth(1)
  ) u_requests (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .in_data_i  ({push_i, push_queue_i, pop_i, pop_queue_i, data_i}),
    .out_valid_o(request_valid),
    .out_ready_i(request_ready),
    .out_data_o ({push, push_queue, pop, pop_queue, data}),
    .empty_o    (requests_empty)
  );

  // A push beside a pop takes over the popped cell and leaves the free list alone, so the two large
  // memories need only one read port and one write port each.
  logic [Width-1:0] data_q[Cells];
  cell_t next_q[Cells];
  cell_t head_q[Queues], tail_q[Queues];  // of the queues that are filled
  logic [Queues-1:0] filled_q;
  cell_t free_q;  // the top of the free list, which holds touched_q - used_q cells
  count_t touched_q, used_q, used_d;

  logic steps, pushes, same_queue, passes, stores, takes, takes_last, starts_queue, recycles;
  cell_t taken, stored, link;

  assign steps        = request_valid && request_ready;
  assign pushes       = push && used_q < capacity_i;
  assign same_queue   = push_queue == pop_queue;
  assign takes        = pop && filled_q[pop_queue];
  assign passes       = pushes && pop && same_queue && !takes;
  assign stores       = pushes && !passes;
  assign taken        = head_q[pop_queue];
  assign takes_last   = takes && taken == tail_q[pop_queue];
  assign starts_queue = !filled_q[push_queue] || (same_queue && takes_last);
  assign recycles     = touched_q != used_q;
  assign stored       = takes ? taken : recycles ? free_q : cell_t'(touched_q);
  assign link         = next_q[takes ? taken : free_q];
  assign used_d       = used_q + count_t'(stores) - count_t'(takes);

  logic links;
  cell_t link_from, link_to;

  assign links     = stores ? !starts_queue : takes;
  assign link_from = stores ? tail_q[push_queue] : taken;
  assign link_to   = stores ? stored : free_q;

  always_ff @(posedge clk_i) begin
    if (steps) begin
      if (links) next_q[link_from] <= link_to;
      if (takes) head_q[pop_queue] <= link;
      if (stores) begin
        data_q[stored]     <= data;
        tail_q[push_queue] <= stored;
        if (starts_queue) head_q[push_queue] <= stored;
      end
      if (takes != stores) free_q <= takes ? taken : link;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      filled_q  <= Queues'(0);
      touched_q <= '0;
      used_q    <= '0;
    end else if (steps) begin
      if (takes_last) filled_q[pop_queue] <= 1'b0;
      if (stores) filled_q[push_queue] <= 1'b1;
      if (stores && !takes && !recycles) touched_q <= touched_q + 1'b1;
      used_q <= used_d;
    end
  end

  logic push_refused, pop_refused, emptied;
  logic [Width-1:0] popped;

  assign push_refused = push && !pushes;
  assign pop_refused  = pop && !takes && !passes;
  assign emptied      = passes || (takes_last && !(stores && same_queue));
  assign popped       = takes ? data_q[taken] : passes ? data : '0;

  ifl_pipe #(
    .Width(3 + CountBits + Width),
    .Depth(Stages - 1)
  ) u_results (
    .clk_i,
    .rst_ni,
    .in_valid_i(request_valid),
    .in_ready_o(request_ready),
    .in_data_i ({push_refused, pop_refused, emptied, used_d, popped}),
    .out_valid_o,
    .out_ready_i,
    .out_data_o({push_refused_o, pop_refused_o, emptied_o, used_o, data_o}),
    .empty_o   (results_empty)
  );

  assign idle_o = requests_empty && results_empty;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  logic any_filled;
  assign any_filled = |filled_q;

  a_capacity_fits: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> 32'(capacity_i) <= Cells);
  a_push_queue_exists: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i && push_i |-> 32'(push_queue_i) < Queues);
  a_pop_queue_exists: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i && pop_i |-> 32'(pop_queue_i) < Queues);
  a_no_cell_leaks: assert property (@(posedge clk_i) disable iff (in_reset)
      used_q <= touched_q && touched_q <= capacity_i && any_filled == (used_q != '0));
  a_lists_hold_touched_cells: assert property (@(posedge clk_i) disable iff (in_reset)
      steps && takes |-> count_t'(taken) < touched_q);

  cp_pool_full: cover property (@(posedge clk_i) steps && push_refused);
  cp_pop_at_full_pool: cover property (@(posedge clk_i) steps && push_refused && takes);
  cp_pop_of_empty_queue: cover property (@(posedge clk_i) steps && pop_refused);
  cp_cut_through: cover property (@(posedge clk_i) steps && passes);
  cp_queue_emptied: cover property (@(posedge clk_i) steps && takes && emptied);
  cp_only_cell_replaced: cover property (@(posedge clk_i) steps && takes_last && !emptied);
  cp_cell_changes_queue: cover property (@(posedge clk_i) steps && takes && stores && !same_queue);
  cp_cell_recycled: cover property (@(posedge clk_i) steps && stores && !takes && recycles);
  cp_every_cell_used: cover property (@(posedge clk_i) steps && 32'(used_d) == Cells);
  cp_queues_stalled: cover property (@(posedge clk_i) request_valid && !request_ready);
`endif

endmodule
