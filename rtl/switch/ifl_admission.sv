// The accounts of a shared buffer, in cells: dynamic thresholds, XOFF and XON, and ECN marks.
// A lossless packet is charged to its input, and a lossy one to its queue. Either account fills its
// reserve, and then takes from its pool while it has no more of that than alpha times what is free.
// Beyond that a lossy packet is dropped, and a lossless one takes headroom and pauses its input.
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// No memory is initialised: an account that was not written since reset reads as empty.
// Bit-exact model: inflight::AdmissionBlock.
module ifl_admission #(
  parameter  int unsigned Queues    = 2048,  // and as many inputs; at least 2
  parameter  int unsigned Stages    = 2,     // at least 2; changes timing only, never results
  localparam int unsigned QueueBits = $clog2(Queues),
  localparam int unsigned CountBits = 24
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,            // asynchronous; empties the buffer
  input  logic [CountBits-1:0] lossless_cells_i,  // static, like all inputs down to mark_chance_i
  input  logic [3:0]           lossless_alpha_i,  // alpha is 2**(code - 7); 14 has no limit
  input  logic [CountBits-1:0] lossy_cells_i,
  input  logic [3:0]           lossy_alpha_i,
  input  logic [CountBits-1:0] reserve_i,
  input  logic [CountBits-1:0] xon_offset_i,
  input  logic [CountBits-1:0] mark_from_i,
  input  logic [CountBits-1:0] mark_all_above_i,
  input  logic [16:0]          mark_chance_i,     // out of 2**16
  input  logic                 in_valid_i,
  output logic                 in_ready_o,
  input  logic                 releases_i,        // otherwise the packet arrives
  input  logic                 lossless_i,
  input  logic [QueueBits-1:0] input_i,
  input  logic [QueueBits-1:0] queue_i,
  input  logic [7:0]           cells_i,
  input  logic [CountBits-1:0] headroom_i,        // of that input
  input  logic                 markable_i,
  input  logic [15:0]          random_i,
  output logic                 out_valid_o,
  input  logic                 out_ready_i,
  output logic                 dropped_o,
  output logic                 marked_o,
  output logic                 xoff_o,            // this request pauses the input
  output logic                 xon_o,             // this request ends its pause
  output logic [CountBits-1:0] queued_o,          // after the request
  output logic [CountBits-1:0] pool_used_o,       // after the request
  output logic                 idle_o             // the clock may stop until in_valid_i
);

  if (Queues < 2 || Stages < 2) begin : gen_check_parameters
    $error("ifl_admission: Queues and Stages must be at least 2");
  end

  localparam logic [3:0] AlphaOne = 7, EndlessAlpha = 14;

  typedef logic [CountBits-1:0] count_t;
  typedef logic [CountBits:0] sum_t;
  typedef logic [CountBits+16:0] product_t;

  typedef struct packed {
    logic   is_paused;
    count_t in_headroom;
    count_t cells;  // not counting those in headroom
  } input_t;

  logic releases, lossless, markable, request_valid, request_ready, requests_empty, results_empty;
  logic [QueueBits-1:0] input_index, queue_index;
  logic [7:0] cells;
  logic [15:0] random;
  count_t headroom;

  ifl_pipe #(
    .Width(3 + 2 * QueueBits + 8 + CountBits + 16),
    .Depth(1)
  ) u_requests (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .in_data_i({releases_i, lossless_i, markable_i, input_i, queue_i, cells_i, headroom_i, random_i}),
    .out_valid_o(request_valid),
    .out_ready_i(request_ready),
    .out_data_o({releases, lossless, markable, input_index, queue_index, cells, headroom, random}),
    .empty_o(requests_empty)
  );

  input_t inputs_q[Queues];
  count_t queued_q[Queues];
  logic [Queues-1:0] input_written_q, queue_written_q;
  count_t lossless_used_q, lossy_used_q;

  input_t account, account_d;
  count_t queued, queued_d, pool, used, used_d, held, from_headroom;
  logic [3:0] alpha;
  logic commits;

  assign commits = request_valid && request_ready;
  assign account = input_written_q[input_index] ? inputs_q[input_index] : '0;
  assign queued  = queue_written_q[queue_index] ? queued_q[queue_index] : '0;
  assign pool    = lossless ? lossless_cells_i : lossy_cells_i;
  assign alpha   = lossless ? lossless_alpha_i : lossy_alpha_i;
  assign used    = lossless ? lossless_used_q : lossy_used_q;
  assign held    = lossless ? account.cells : queued;

  function automatic count_t shared_part(count_t total);
    return total > reserve_i ? total - reserve_i : '0;
  endfunction

  function automatic logic is_within_threshold(sum_t shared, count_t free);
    return alpha >= EndlessAlpha || product_t'(shared) << AlphaOne <= product_t'(free) << alpha;
  endfunction

  count_t shared_after, needed, left;
  logic fits, fits_headroom, may_resume, on_ramp, dropped, marked, xoff, xon;

  assign shared_after  = shared_part(held + count_t'(cells));
  assign needed        = shared_after - shared_part(held);
  assign fits          = needed <= pool - used && is_within_threshold(sum_t'(shared_after), pool - used);
  assign fits_headroom = sum_t'(account.in_headroom) + sum_t'(cells) <= sum_t'(headroom);

  assign from_headroom = !lossless ? '0 : account.in_headroom < count_t'(cells) ? account.in_headroom : count_t'(cells);
  assign left          = held - (count_t'(cells) - from_headroom);

  always_comb begin
    account_d = account;
    used_d    = used;
    dropped   = 1'b0;
    xoff      = 1'b0;
    if (releases) begin
      used_d                = used - (shared_part(held) - shared_part(left));
      account_d.cells       = left;
      account_d.in_headroom = account.in_headroom - from_headroom;
    end else if (fits && !(lossless && account.is_paused)) begin
      used_d          = used + needed;
      account_d.cells = held + count_t'(cells);
    end else begin
      dropped = !(lossless && fits_headroom);
      if (!dropped) account_d.in_headroom = account.in_headroom + count_t'(cells);
      // Only a release can end a pause, so an input that holds nothing must not begin one.
      xoff = lossless && !account.is_paused && (account.cells | account_d.in_headroom) != '0;
    end
    may_resume = shared_part(left) == '0 || (xon_offset_i <= pool - used_d &&
        is_within_threshold(sum_t'(shared_part(left)) + sum_t'(xon_offset_i), pool - used_d));
    xon = releases && lossless && account.is_paused && account_d.in_headroom == '0 && may_resume;
    account_d.is_paused = xoff || (account.is_paused && !xon);
  end

  assign queued_d = releases ? queued - count_t'(cells) : dropped ? queued : queued + count_t'(cells);
  assign on_ramp  = queued > mark_from_i &&
      product_t'(random) * product_t'(count_t'(mark_all_above_i - mark_from_i)) <
      product_t'(mark_chance_i) * product_t'(count_t'(queued - mark_from_i));
  assign marked   = !releases && !dropped && markable && (queued > mark_all_above_i || on_ramp);

  always_ff @(posedge clk_i) begin
    if (commits) begin
      queued_q[queue_index] <= queued_d;
      if (lossless) inputs_q[input_index] <= account_d;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      input_written_q <= Queues'(0);
      queue_written_q <= Queues'(0);
      lossless_used_q <= '0;
      lossy_used_q    <= '0;
    end else if (commits) begin
      queue_written_q[queue_index] <= 1'b1;
      if (lossless) begin
        input_written_q[input_index] <= 1'b1;
        lossless_used_q <= used_d;
      end else begin
        lossy_used_q <= used_d;
      end
    end
  end

  ifl_pipe #(
    .Width(4 + 2 * CountBits),
    .Depth(Stages - 1)
  ) u_results (
    .clk_i,
    .rst_ni,
    .in_valid_i(request_valid),
    .in_ready_o(request_ready),
    .in_data_i ({dropped, marked, xoff, xon, queued_d, used_d}),
    .out_valid_o,
    .out_ready_i,
    .out_data_o({dropped_o, marked_o, xoff_o, xon_o, queued_o, pool_used_o}),
    .empty_o   (results_empty)
  );

  assign idle_o = requests_empty && results_empty;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  logic arrives;
  assign arrives = commits && !releases;

  a_releases_what_it_holds: assert property (@(posedge clk_i) disable iff (in_reset)
      commits && releases |-> count_t'(cells) <= queued && count_t'(cells) - from_headroom <= held);
  a_pool_never_overflows: assert property (@(posedge clk_i) disable iff (in_reset)
      commits |-> used_d <= pool);
  a_headroom_only_under_pause: assert property (@(posedge clk_i) disable iff (in_reset)
      commits && lossless && account_d.in_headroom != '0 |-> account_d.is_paused);

  cp_within_reserve: cover property (@(posedge clk_i) arrives && fits && needed == '0);
  cp_pool_full: cover property (@(posedge clk_i) arrives && needed > pool - used);
  cp_over_threshold_drop: cover property (@(posedge clk_i) arrives && dropped && !lossless);
  cp_headroom_drop: cover property (@(posedge clk_i) arrives && dropped && lossless);
  cp_drop_without_pause: cover property (@(posedge clk_i)
      arrives && dropped && lossless && !account_d.is_paused);
  cp_xoff: cover property (@(posedge clk_i) commits && xoff);
  cp_xon: cover property (@(posedge clk_i) commits && xon);
  cp_xon_awaits_offset: cover property (@(posedge clk_i)
      commits && releases && lossless && account_d.is_paused && account_d.in_headroom == '0);
  cp_marked_on_ramp: cover property (@(posedge clk_i) commits && marked && queued <= mark_all_above_i);
  cp_marked_above_ramp: cover property (@(posedge clk_i) commits && marked && queued > mark_all_above_i);
  cp_admission_stalled: cover property (@(posedge clk_i) request_valid && !request_ready);
`endif

endmodule
