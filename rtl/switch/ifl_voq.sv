// The queues of one switch input, as linked lists in one pool of cells. A request may push to one
// queue and pop from one; the push comes first, so a pop can take what the same request brings.
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// A push to a full pool and a pop from an empty queue are refused and change nothing.
// No memory is initialised: cells that were never used are counted off, not listed.
// The memories are synchronous. A queue's ends are read as a request enters, and its first cell a
// cycle later, so that cell's link arrives just in time for the next request.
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

  logic [1:0] load;
  logic enters, steps;
  logic [2+CountBits+Width:0] result;

  ifl_stages #(
    .Width ($bits(result)),
    .Depth (2),
    .Stages(Stages)
  ) u_stages (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .load_o  (load),
    .result_i(result),
    .out_valid_o,
    .out_ready_i,
    .result_o({push_refused_o, pop_refused_o, emptied_o, used_o, data_o}),
    .empty_o (idle_o)
  );

  assign {steps, enters} = load;

  logic push, pop;
  logic [QueueBits-1:0] push_queue, pop_queue;
  logic [Width-1:0] data;

  always_ff @(posedge clk_i) begin
    if (enters) begin
      {push, push_queue, data} <= {push_i, push_queue_i, data_i};
      {pop, pop_queue}         <= {pop_i, pop_queue_i};
    end
  end

  // A queue's head is the cell that it started with, until a pop has moved it. So pushes and pops
  // write to different memories, and each memory needs only one port of either kind.
  logic [Queues-1:0] filled_q, moved_q;
  cell_t start, moved_head, pop_tail, push_tail;  // of the request's queues, if they are filled

  // The free list holds touched_q - used_q cells. It grows at its tail, so that a pop does not
  // write the link that it reads.
  cell_t free_head_q, free_tail_q;
  count_t touched_q, used_q, used_d;

  // What the last request did. Its link and its data are stored as the next one steps.
  logic took_q, stored_q, recycled_q, passed_q;
  logic [QueueBits-1:0] popped_queue_q;
  cell_t stored_cell_q, link;
  logic [Width-1:0] pushed_q, popped;

  logic pushes, same_queue, passes, stores, takes, takes_last, starts_queue, has_free;
  logic frees, recycles;
  cell_t taken, stored, free_head;

  assign pushes       = push && used_q < capacity_i;
  assign same_queue   = push_queue == pop_queue;
  assign takes        = pop && filled_q[pop_queue];
  assign passes       = pushes && pop && same_queue && !takes;
  assign stores       = pushes && !passes;
  assign taken        = !moved_q[pop_queue] ? start :
                        took_q && popped_queue_q == pop_queue ? link : moved_head;
  assign takes_last   = takes && taken == pop_tail;
  assign starts_queue = !filled_q[push_queue] || (same_queue && takes_last);

  // A push beside a pop takes over the popped cell, and leaves the free list alone.
  assign has_free  = touched_q != used_q;
  assign frees     = takes && !stores;
  assign recycles  = stores && !takes && has_free;
  assign free_head = recycled_q ? link : free_head_q;
  assign stored    = takes ? taken : has_free ? free_head : cell_t'(touched_q);
  assign used_d    = stores == takes ? used_q : stores ? used_q + 1'b1 : used_q - 1'b1;

  ifl_sram_bypass #(.Width($bits(cell_t)), .Words(Queues)) u_starts (
    .clk_i,
    .write_i        (steps && stores && starts_queue),
    .write_address_i(push_queue),
    .write_data_i   (stored),
    .read_i         (enters && pop_i),
    .read_address_i (pop_queue_i),
    .read_data_o    (start)
  );

  ifl_sram_bypass #(.Width($bits(cell_t)), .Words(Queues)) u_heads (
    .clk_i,
    .write_i        (steps && took_q),
    .write_address_i(popped_queue_q),
    .write_data_i   (link),
    .read_i         (enters && pop_i),
    .read_address_i (pop_queue_i),
    .read_data_o    (moved_head)
  );

  // A copy for the pop to read, and one for the push.
  ifl_sram_bypass #(.Width($bits(cell_t)), .Words(Queues)) u_tails[1:0] (
    .clk_i,
    .write_i        (steps && stores),
    .write_address_i(push_queue),
    .write_data_i   (stored),
    .read_i         ({enters && pop_i, enters && push_i}),
    .read_address_i ({pop_queue_i, push_queue_i}),
    .read_data_o    ({pop_tail, push_tail})
  );

  ifl_sram #(.Width($bits(cell_t)), .Words(Cells)) u_links (
    .clk_i,
    .write_i        (steps && (stores ? !starts_queue : takes && has_free)),
    .write_address_i(stores ? push_tail : free_tail_q),
    .write_data_i   (stored),
    .read_i         (steps && (takes || recycles)),
    .read_address_i (stored),
    .read_data_o    (link)
  );

  ifl_sram_bypass #(.Width(Width), .Words(Cells)) u_data (
    .clk_i,
    .write_i        (steps && stored_q),
    .write_address_i(stored_cell_q),
    .write_data_i   (pushed_q),
    .read_i         (steps && takes),
    .read_address_i (taken),
    .read_data_o    (popped)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      filled_q  <= Queues'(0);
      touched_q <= '0;
      used_q    <= '0;
      {took_q, stored_q, recycled_q} <= '0;
    end else if (steps) begin
      if (takes_last) filled_q[pop_queue] <= 1'b0;
      if (stores) filled_q[push_queue] <= 1'b1;
      if (stores && !takes && !has_free) touched_q <= touched_q + 1'b1;
      used_q <= used_d;
      {took_q, stored_q, recycled_q} <= {takes, stores, recycles};
    end
  end

  logic push_refused, pop_refused, emptied;
  logic [2:0] outcome_q;

  assign push_refused = push && !pushes;
  assign pop_refused  = pop && !takes && !passes;
  assign emptied      = passes || (takes_last && !(stores && same_queue));

  always_ff @(posedge clk_i) begin
    if (steps) begin
      if (takes) moved_q[pop_queue] <= 1'b1;
      if (stores && starts_queue) moved_q[push_queue] <= 1'b0;
      if (frees) free_tail_q <= taken;
      free_head_q    <= frees && !has_free ? taken : free_head;
      passed_q       <= passes;
      popped_queue_q <= pop_queue;
      stored_cell_q  <= stored;
      pushed_q       <= data;
      outcome_q      <= {push_refused, pop_refused, emptied};
    end
  end

  assign result = {outcome_q, used_q, took_q ? popped : passed_q ? pushed_q : Width'(0)};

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
  cp_cell_recycled: cover property (@(posedge clk_i) steps && recycles);
  cp_every_cell_used: cover property (@(posedge clk_i) steps && 32'(used_d) == Cells);
  cp_link_forwarded: cover property (@(posedge clk_i)
      steps && takes && took_q && popped_queue_q == pop_queue && moved_q[pop_queue]);
  cp_data_forwarded: cover property (@(posedge clk_i)
      steps && takes && stored_q && stored_cell_q == taken);
  cp_queues_stalled: cover property (@(posedge clk_i) in_valid_i && !in_ready_o);
`endif

endmodule
