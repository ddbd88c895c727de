// McKeown's iSLIP, which matches a crossbar's inputs to its outputs, with a pipeline stage for each
// round. Only the first round moves the pointers, and an output has one for each lane.
// Takes one request a cycle; its result follows 1 + iterations_i + ExtraStages cycles later unless
// stalled. A beat moves when valid and ready are high. Valid never waits for ready.
// Bit-exact model: inflight::AllocatorBlock.
module ifl_allocator #(
  parameter  int unsigned Ports       = 64,  // 2 to 256
  parameter  int unsigned Iterations  = 4,   // 1 to 16; the most that iterations_i can select
  parameter  int unsigned Lanes       = 15,  // 1 to 15
  parameter  int unsigned ExtraStages = 0,   // changes timing only, never results
  localparam int unsigned PortBits    = $clog2(Ports)
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,        // asynchronous; port 0 is then served first
  input  logic [4:0]                     iterations_i,  // static
  input  logic                           slips_i,       // static; if low, a declined grant moves
                                                        // its pointer too: plain round robin
  input  logic                           in_valid_i,
  output logic                           in_ready_o,
  input  logic [Ports-1:0][Ports-1:0]    requests_i,    // [input][output]
  input  logic [Ports-1:0][3:0]          lanes_i,       // for each output, the lane asked for
  output logic                           out_valid_o,
  input  logic                           out_ready_i,
  output logic [Ports-1:0]               matched_o,     // for each input
  output logic [Ports-1:0][PortBits-1:0] outputs_o,     // for each input; 0 unless matched
  output logic                           idle_o         // the clock may stop until in_valid_i
);

  if (Ports < 2 || Ports > 256 || Iterations < 1 || Iterations > 16 || Lanes < 1 || Lanes > 15)
  begin : gen_check_parameters
    $error("ifl_allocator: Ports must be 2 to 256, Iterations 1 to 16, and Lanes 1 to 15");
  end

  typedef logic [Ports-1:0] ports_t;
  typedef logic [Ports-1:0][PortBits-1:0] indices_t;

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;
`endif

  // Stage 0 holds a request, and stage n its matching after n rounds. The last in use is the exit.
  logic [Iterations:0] valid_q, valid_d, unused_stages, moves;
  logic [$clog2(Iterations + 1)-1:0] last;
  logic result_ready, results_empty;

  assign last          = $bits(last)'(iterations_i);
  assign unused_stages = {{Iterations{1'b1}}, 1'b0} << last;
  assign valid_d       = {valid_q[Iterations-1:0], in_valid_i} & ~unused_stages;
  assign in_ready_o    = moves[0];
  assign idle_o        = valid_q == '0 && results_empty;

  for (genvar stage = 0; stage <= Iterations; stage++) begin : gen_moves
    assign moves[stage] = result_ready ||
                          !(&(valid_q[Iterations:stage] | unused_stages[Iterations:stage]));
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) valid_q <= '0;
    else valid_q <= (moves & valid_d) | (~moves & valid_q);
  end

  logic [Ports-1:0][Lanes-1:0][PortBits-1:0] grant_pointers_q;
  indices_t accept_pointers_q;
  ports_t matched_q[1:Iterations];
  indices_t outputs_q[1:Iterations];

  // Round n works on stage n, and loads stage n + 1.
  for (genvar round = 0; round < Iterations; round++) begin : gen_round
    logic loads, enable;
    logic [Ports-1:0][Ports-1:0] requests_q;
    indices_t grant_pointers, accept_pointers, outputs_before, outputs, grantees;
    ports_t matched_before, taken_before, matched, taken, granted;

    assign loads = moves[round+1] && valid_d[round+1];

    if (round == 0) begin : gen_first
      assign enable         = valid_q[0];
      assign matched_before = '0;
      assign outputs_before = '0;
      assign taken_before   = '0;

      always_ff @(posedge clk_i) begin
        if (in_valid_i && in_ready_o) requests_q <= requests_i;
      end
    end else begin : gen_later
      // A round in which every grant is accepted leaves none for the next to make.
      ports_t granted_before;

      assign enable         = valid_q[round] && (granted_before & ~taken_before) != '0;
      assign matched_before = matched_q[round];
      assign outputs_before = outputs_q[round];

      always_ff @(posedge clk_i) begin
        if (gen_round[round-1].loads) begin
          granted_before <= gen_round[round-1].granted;
          taken_before   <= gen_round[round-1].taken;
          if (gen_round[round-1].enable) requests_q <= gen_round[round-1].requests_q;
        end
      end
    end

    // The second round finds the pointers as its own request left them. Later ones need a copy.
    if (round < 2) begin : gen_live_pointers
      logic [Ports-1:0][3:0] lanes_q;

      if (round == 0) begin : gen_from_port
        always_ff @(posedge clk_i) if (in_valid_i && in_ready_o) lanes_q <= lanes_i;
      end else begin : gen_from_stage
        always_ff @(posedge clk_i) begin
          if (gen_round[0].loads) lanes_q <= gen_round[0].gen_live_pointers.lanes_q;
        end
      end

      assign accept_pointers = accept_pointers_q;

      always_comb begin
        grant_pointers = '0;
        if (enable) begin
          for (int unsigned out = 0; out < Ports; out++) begin
            grant_pointers[out] = grant_pointers_q[out][lanes_q[out]];
          end
        end
      end
    end else begin : gen_copied_pointers
      always_ff @(posedge clk_i) begin
        if (gen_round[round-1].loads) begin
          grant_pointers  <= gen_round[round-1].grant_pointers;
          accept_pointers <= gen_round[round-1].accept_pointers;
        end
      end
    end

    ifl_allocator_round #(
      .Ports(Ports)
    ) u_round (
      .enable_i         (enable),
      .requests_i       (requests_q),
      .grant_pointers_i (grant_pointers),
      .accept_pointers_i(accept_pointers),
      .matched_i        (matched_before),
      .outputs_i        (outputs_before),
      .taken_i          (taken_before),
      .matched_o        (matched),
      .outputs_o        (outputs),
      .taken_o          (taken),
      .granted_o        (granted),
      .grantees_o       (grantees)
    );

    always_ff @(posedge clk_i) begin
      if (loads) begin
        matched_q[round+1] <= matched;
        outputs_q[round+1] <= outputs;
      end
    end

`ifndef SYNTHESIS
    logic is_requested, grants_are_requested;
    ports_t outputs_seen;

    always_comb begin
      is_requested         = 1'b1;
      grants_are_requested = 1'b1;
      outputs_seen         = '0;
      if (enable) begin
        for (int unsigned port = 0; port < Ports; port++) begin
          if (matched[port]) begin
            is_requested &= requests_q[port][outputs[port]];
            outputs_seen[outputs[port]] = 1'b1;
          end
          if (granted[port]) grants_are_requested &= requests_q[grantees[port]][port];
        end
      end
    end

    a_grants_are_requested: assert property (@(posedge clk_i) disable iff (in_reset)
        grants_are_requested);
    a_matches_are_requested: assert property (@(posedge clk_i) disable iff (in_reset) is_requested);
    a_no_output_matched_twice: assert property (@(posedge clk_i) disable iff (in_reset)
        enable |-> outputs_seen == taken && $countones(taken) == $countones(matched));
    a_grants_make_a_match: assert property (@(posedge clk_i) disable iff (in_reset)
        granted != '0 |-> matched != matched_before);
`endif
  end

  logic [Ports-1:0][3:0] first_lanes;
  ports_t moving_outputs;

  assign first_lanes    = gen_round[0].gen_live_pointers.lanes_q;
  assign moving_outputs = slips_i ? gen_round[0].taken : gen_round[0].granted;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      for (int unsigned out = 0; out < Ports; out++) grant_pointers_q[out] <= '1;
      accept_pointers_q <= '1;
    end else if (gen_round[0].loads) begin
      for (int unsigned port = 0; port < Ports; port++) begin
        if (moving_outputs[port]) begin
          grant_pointers_q[port][first_lanes[port]] <= gen_round[0].grantees[port];
        end
        if (gen_round[0].matched[port]) begin
          accept_pointers_q[port] <= gen_round[0].outputs[port];
        end
      end
    end
  end

  if (ExtraStages == 0) begin : gen_direct
    assign out_valid_o   = valid_q[last];
    assign result_ready  = out_ready_i;
    assign matched_o     = matched_q[last];
    assign outputs_o     = outputs_q[last];
    assign results_empty = 1'b1;
  end else begin : gen_delayed
    ifl_pipe #(
      .Width($bits(ports_t) + $bits(indices_t)),
      .Depth(ExtraStages)
    ) u_results (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid_q[last]),
      .in_ready_o(result_ready),
      .in_data_i ({matched_q[last], outputs_q[last]}),
      .out_valid_o,
      .out_ready_i,
      .out_data_o({matched_o, outputs_o}),
      .empty_o   (results_empty)
    );
  end

`ifndef SYNTHESIS
  logic steps, lanes_exist, inputs_collide;
  ports_t asked;
  logic [Iterations-1:0] adds;

  assign steps = gen_round[0].loads;

  for (genvar round = 0; round < Iterations; round++) begin : gen_adds
    assign adds[round] = gen_round[round].loads && gen_round[round].granted != '0;
  end

  always_comb begin
    lanes_exist    = 1'b1;
    inputs_collide = 1'b0;
    asked          = '0;
    if (valid_q[0]) begin
      for (int unsigned port = 0; port < Ports; port++) begin
        if (gen_round[0].granted[port]) lanes_exist &= 32'(first_lanes[port]) < Lanes;
        inputs_collide |= (asked & gen_round[0].requests_q[port]) != '0;
        asked |= gen_round[0].requests_q[port];
      end
    end
  end

  a_iterations_are_built: assert property (@(posedge clk_i) disable iff (in_reset)
      in_valid_i |-> iterations_i != '0 && 32'(iterations_i) <= Iterations);
  a_lanes_exist: assert property (@(posedge clk_i) disable iff (in_reset) lanes_exist);

  cp_no_requests: cover property (@(posedge clk_i) steps && !adds[0]);
  cp_output_contended: cover property (@(posedge clk_i) steps && inputs_collide);
  cp_grant_declined: cover property (@(posedge clk_i)
      steps && slips_i && gen_round[0].granted != gen_round[0].taken);
  cp_declined_grant_moves_pointer: cover property (@(posedge clk_i)
      steps && moving_outputs != gen_round[0].taken);
  cp_every_port_matched: cover property (@(posedge clk_i) out_valid_o && &matched_o);
  cp_later_round_adds: cover property (@(posedge clk_i) adds >> 1 != '0);
  cp_last_round_adds: cover property (@(posedge clk_i) adds[Iterations-1]);
  cp_allocator_stalled: cover property (@(posedge clk_i) valid_q[0] && !moves[0]);
`endif

endmodule
