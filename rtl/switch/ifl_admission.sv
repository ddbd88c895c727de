// The accounts of a shared buffer, in cells: dynamic thresholds, XOFF and XON, and ECN marks.
// A lossless packet is charged to its input, and a lossy one to its queue. Either account fills its
// reserve, and then takes from its pool while it has no more of that than alpha times what is free.
// Beyond that a lossy packet is dropped, and a lossless one takes headroom and pauses its input.
// Takes one request a cycle; its result follows Stages cycles later unless stalled.
// A beat moves when valid and ready are high. Valid never waits for ready.
// The accounts are read from synchronous memories as a request enters, and judged a cycle later.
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
  // The top bit of each is a sign.
  typedef logic [CountBits+2:0] sum_t;
  typedef logic [CountBits+17:0] product_t;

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

  input_t stored_account, account, account_d;
  count_t stored_queued, queued, queued_d;
  logic [Queues-1:0] input_written_q, queue_written_q;
  logic enters, commits, knows_input_q, knows_queue_q;

  assign enters  = in_valid_i && in_ready_o;
  assign commits = request_valid && request_ready;

  ifl_sram_bypass #(.Width($bits(input_t)), .Words(Queues)) u_inputs (
    .clk_i,
    .write_i        (commits && lossless),
    .write_address_i(input_index),
    .write_data_i   (account_d),
    .read_i         (enters && lossless_i),
    .read_address_i (input_i),
    .read_data_o    (stored_account)
  );

  ifl_sram_bypass #(.Width(CountBits), .Words(Queues)) u_queues (
    .clk_i,
    .write_i        (commits),
    .write_address_i(queue_index),
    .write_data_i   (queued_d),
    .read_i         (enters),
    .read_address_i (queue_i),
    .read_data_o    (stored_queued)
  );

  // What does not depend on the accounts is worked out as the request enters.
  logic [3:0] alpha;
  sum_t room;       // the pool, and the cells that a release brings back
  sum_t bias;       // added to what an account holds, gives the share to test against its threshold
  count_t least;    // of the pool that must be free
  count_t ramp;
  product_t foot;

  always_ff @(posedge clk_i) begin
    if (enters) begin
      knows_input_q <= lossless_i && (input_written_q[input_i] ||
                                      (commits && lossless && input_index == input_i));
      knows_queue_q <= queue_written_q[queue_i] || (commits && queue_index == queue_i);
      alpha <= lossless_i ? lossless_alpha_i : lossy_alpha_i;
      room  <= sum_t'(count_t'(lossless_i ? lossless_cells_i : lossy_cells_i)) +
               (releases_i ? sum_t'(cells_i) : '0);
      bias  <= (releases_i ? sum_t'(xon_offset_i) - sum_t'(cells_i) : sum_t'(cells_i)) -
               sum_t'(reserve_i);
      least <= releases_i ? xon_offset_i : count_t'(cells_i);
      ramp  <= mark_all_above_i - mark_from_i;
      foot  <= product_t'(mark_chance_i) * product_t'(mark_from_i);
    end
  end

  count_t lossless_used_q, lossy_used_q, used, used_d, held;

  assign account = knows_input_q ? stored_account : '0;
  assign queued  = knows_queue_q ? stored_queued : '0;
  assign used    = lossless ? lossless_used_q : lossy_used_q;
  assign held    = lossless ? account.cells : queued;

  // The next request needs the outcome, so there is time for only one carry chain. Each test is
  // therefore the sign of one sum, and all are made side by side.
  function automatic logic is_negative(sum_t sum);
    return sum >> ($bits(sum_t) - 1) != '0;
  endfunction

  function automatic product_t extended(sum_t sum);
    return product_t'(signed'(sum));
  endfunction

  logic [7:0] spare;  // of a release that empties the headroom, the cells that were in it
  logic empties_headroom, has_least, has_share, within_threshold, was_shared, is_shared;
  sum_t change;  // in what the account holds, if the pool takes the packet or gives it up
  product_t margin;  // by which the account is under its threshold, in 128ths of a cell
  product_t draw;    // negative if the random number is under the ramp

  assign empties_headroom = account.in_headroom <= count_t'(cells);
  assign spare  = releases ? account.in_headroom[7:0] : '0;
  assign change = !releases ? sum_t'(cells) :
                  empties_headroom ? sum_t'(signed'(9'(spare) - 9'(cells))) : '0;
  assign margin = (product_t'(room) << alpha) - (product_t'(used) << alpha) -
                  (product_t'(spare) << alpha) - (product_t'(held) << AlphaOne) -
                  (product_t'(spare) << AlphaOne) - (extended(bias) << AlphaOne);
  assign draw   = product_t'(random) * product_t'(ramp) + foot -
                  product_t'(mark_chance_i) * product_t'(queued);

  assign within_threshold = alpha >= EndlessAlpha || margin >> ($bits(product_t) - 1) == '0;
  assign has_least  = !is_negative(room - sum_t'(least) - sum_t'(used) - sum_t'(spare));
  assign has_share  = !is_negative(room - bias - sum_t'(used) - sum_t'(held));
  assign was_shared = held > reserve_i;
  assign is_shared  = is_negative(sum_t'(reserve_i) - sum_t'(held) - change);

  logic fits, fits_headroom, takes_pool, overflows, dropped, on_ramp, marked, xoff, xon;
  count_t used_after;

  assign fits          = (has_least || has_share) && within_threshold;
  assign fits_headroom = !is_negative(sum_t'(headroom) - sum_t'(cells) -
                                      sum_t'(account.in_headroom));
  assign takes_pool    = releases || (fits && !account.is_paused);
  assign overflows     = !takes_pool && lossless && fits_headroom;
  assign dropped       = !takes_pool && !overflows;

  assign used_after = was_shared ? (is_shared ? used + count_t'(change) : used + reserve_i - held) :
                      is_shared ? used + count_t'(bias) + held : used;
  assign used_d     = takes_pool ? used_after : used;
  assign queued_d   = releases ? queued - count_t'(cells) :
                      dropped ? queued : queued + count_t'(cells);
  assign on_ramp    = queued > mark_from_i && draw >> ($bits(product_t) - 1) != '0;
  assign marked     = !releases && !dropped && markable && (queued > mark_all_above_i || on_ramp);

  // Only a release can end a pause, so an input that holds nothing must not begin one.
  assign xoff = !takes_pool && lossless && !account.is_paused &&
                (account.cells != '0 || (fits_headroom && cells != '0));
  assign xon  = releases && account.is_paused && empties_headroom &&
                (!is_shared || (has_least && within_threshold));

  assign account_d.is_paused   = xoff || (account.is_paused && !xon);
  assign account_d.cells       = takes_pool ? held + count_t'(change) : held;
  assign account_d.in_headroom = overflows ? account.in_headroom + count_t'(cells) :
                                 !releases ? account.in_headroom :
                                 empties_headroom ? '0 : account.in_headroom - count_t'(cells);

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
      commits && releases |-> count_t'(cells) <= queued && !is_negative(sum_t'(held) + change));
  a_pool_never_overflows: assert property (@(posedge clk_i) disable iff (in_reset)
      commits |-> used_d <= (lossless ? lossless_cells_i : lossy_cells_i));
  a_headroom_only_under_pause: assert property (@(posedge clk_i) disable iff (in_reset)
      commits && lossless && account_d.in_headroom != '0 |-> account_d.is_paused);

  cp_within_reserve: cover property (@(posedge clk_i) arrives && fits && !is_shared);
  cp_pool_full: cover property (@(posedge clk_i) arrives && !has_least && !has_share);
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
