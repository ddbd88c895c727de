// Decides once a slot which packets cross ifl_switch's crossbar. Each output's arbiter chooses a
// lane, and one round of iSLIP then matches inputs to outputs. A port that comes free during the
// slot counts as free, so that transfers run back to back.
module ifl_switch_scheduler
  import ifl_switch_pkg::*;
  import ifl_vl_arbiter_pkg::entry_t;
#(
  parameter int unsigned Lanes   = 4,
  parameter int unsigned Entries = 4
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic [2:0]                   phase_i,
  input  entry_t [Entries-1:0]         high_table_i,
  input  entry_t [Entries-1:0]         low_table_i,
  input  logic [7:0]                   high_limit_i,
  input  logic                         carry_i,
  input  logic [3:0][Lanes-1:0][3:0]   filled_i,         // [input][lane][output]
  input  flits_t [3:0][Lanes-1:0][3:0] first_i,
  input  logic [3:0][Lanes-1:0]        room_i,           // [output][lane]
  output transfer_t [3:0]              input_grants_o,   // in PhaseGrant
  output transfer_t [3:0]              output_grants_o
);

  typedef logic [$clog2(Lanes)-1:0] lane_index_t;

  flits_t [3:0] input_booked_q, output_booked_q;  // from the start of the slot being decided
  logic [3:0][Lanes-1:0][3:0] asking, asking_q;   // [output][lane][input]
  logic [3:0][3:0] lanes, lanes_q, requests;
  logic [3:0] chosen;

  always_comb begin
    asking = asking_q;
    if (phase_i == PhaseChoose) begin
      for (int unsigned out = 0; out < 4; out++) begin
        for (int unsigned lane = 0; lane < Lanes; lane++) begin
          for (int unsigned in = 0; in < 4; in++) begin
            asking[out][lane][in] = filled_i[in][lane][out] && room_i[out][lane] &&
                                    input_booked_q[in] < 8 && output_booked_q[out] < 8;
          end
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    asking_q <= asking;
    if (phase_i == PhaseMatch) lanes_q <= lanes;
  end

  // A lane's choice may find no match. So the arbiter is first asked with no size, and then, with
  // the same contenders, charged for the packet that won.
  for (genvar out = 0; out < 4; out++) begin : gen_output
    logic [14:0] contenders;
    logic charges, answers, granted, unused_ready, unused_idle;

    always_comb begin
      contenders = '0;
      for (int unsigned lane = 0; lane < Lanes; lane++) contenders[lane] = |asking[out][lane];
    end

    assign charges = output_grants_o[out].valid;

    ifl_vl_arbiter #(
      .Entries (Entries),
      .ZeroAsks(1'b1)
    ) u_lanes (
      .clk_i,
      .rst_ni,
      .high_table_i,
      .low_table_i,
      .high_limit_i,
      .carry_i,
      .in_valid_i  (charges || (phase_i == PhaseChoose && contenders != '0)),
      .in_ready_o  (unused_ready),
      .contenders_i(contenders),
      .sizes_i     ({15{charges ? 13'({output_grants_o[out].flits, 3'b0}) : 13'b0}}),
      .out_valid_o (answers),
      .out_ready_i (1'b1),
      .granted_o   (granted),
      .lane_o      (lanes[out]),
      .idle_o      (unused_idle)
    );

    assign chosen[out] = phase_i == PhaseMatch && answers && granted;

    for (genvar in = 0; in < 4; in++) begin : gen_input
      assign requests[in][out] = chosen[out] && asking_q[out][lane_index_t'(lanes[out])][in];
    end

`ifndef SYNTHESIS
    a_choice_is_what_is_charged: assert property (@(posedge clk_i) disable iff (in_reset)
        answers && phase_i != PhaseMatch |-> lanes[out] == lanes_q[out]);
    a_lanes_have_weight: assert property (@(posedge clk_i) disable iff (in_reset)
        answers |-> granted);

    cp_lanes_want_crossbar: cover property (@(posedge clk_i) charges && !$onehot(contenders));
    cp_choice_unmatched: cover property (@(posedge clk_i)
        phase_i == PhaseGrant && !charges && !$onehot0(contenders));
`endif
  end

  logic matches_come, unused_ready, unused_idle;
  logic [3:0] matched;
  port_t [3:0] outputs;

  ifl_allocator #(
    .Ports     (4),
    .Iterations(1),
    .Lanes     (Lanes)
  ) u_allocator (
    .clk_i,
    .rst_ni,
    .iterations_i(5'd1),
    .slips_i     (1'b1),
    .in_valid_i  (chosen != '0),
    .in_ready_o  (unused_ready),
    .requests_i  (requests),
    .lanes_i     (lanes),
    .out_valid_o (matches_come),
    .out_ready_i (1'b1),
    .matched_o   (matched),
    .outputs_o   (outputs),
    .idle_o      (unused_idle)
  );

  function automatic transfer_t transfer_from(port_t in);
    port_t out = outputs[in];
    return '{
      valid: 1'b1,
      port: out,
      lane: lanes_q[out],
      flits: first_i[in][lane_index_t'(lanes_q[out])][out],
      offset: 3'(input_booked_q[in] > output_booked_q[out] ? input_booked_q[in]
                                                           : output_booked_q[out])
    };
  endfunction

  always_comb begin
    input_grants_o  = '0;
    output_grants_o = '0;
    for (int unsigned in = 0; in < 4; in++) begin
      if (matches_come && matched[in]) begin
        input_grants_o[in]                = transfer_from(port_t'(in));
        output_grants_o[outputs[in]]      = input_grants_o[in];
        output_grants_o[outputs[in]].port = port_t'(in);
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      input_booked_q  <= '0;
      output_booked_q <= '0;
    end else if (phase_i == PhaseGrant) begin
      for (int unsigned port = 0; port < 4; port++) begin
        input_booked_q[port] <= after_slot(!input_grants_o[port].valid ? input_booked_q[port] :
            input_grants_o[port].flits + flits_t'(input_grants_o[port].offset));
        output_booked_q[port] <= after_slot(!output_grants_o[port].valid ? output_booked_q[port] :
            output_grants_o[port].flits + flits_t'(output_grants_o[port].offset));
      end
    end
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_matches_come_on_time: assert property (@(posedge clk_i) disable iff (in_reset)
      matches_come |-> phase_i == PhaseGrant);
`endif

endmodule
