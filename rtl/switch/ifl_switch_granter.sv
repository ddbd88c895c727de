// An output's half of the allocator. While it is free, it chooses a lane that has room, and an
// input that has a packet for that lane, both by round robin. The input answers in the next cycle.
// As in iSLIP, a choice counts only if it is accepted.
// An input that is busy is passed over, so it could wait for ever between two streams. Once the
// output comes round to an input that it has served before, those still waiting are overdue, and
// need no longer be free.
// The aggregation node's packets take turns with the crossbar's.
module ifl_switch_granter #(
  parameter  int unsigned Ports    = 8,
  parameter  int unsigned Lanes    = 4,
  localparam int unsigned PortBits = $clog2(Ports),
  localparam int unsigned LaneBits = $clog2(Lanes)
) (
  input  logic                        clk_i,
  input  logic                        rst_ni,
  input  logic [Lanes-1:0][Ports-1:0] filled_i,   // the queues for this output that get a word
  input  logic [Lanes-1:0][Ports-1:0] emptied_i,  // and those that have given their last
  input  logic [Lanes-1:0]            room_i,
  input  logic [Ports-1:0]            is_free_i,
  input  logic [Ports-1:0]            is_full_i,
  output logic                        grants_o,
  output logic [PortBits-1:0]         input_o,
  output logic [LaneBits-1:0]         lane_o,
  output logic                        overdue_o,
  input  logic                        accepted_i,
  input  logic                        local_waits_i,
  output logic                        takes_local_o,
  input  logic                        ends_i,     // the connection, or the local packet
  output logic                        idle_o
);

  typedef logic [Ports-1:0] ports_t;
  typedef enum logic [1:0] {Free, Granting, Connected, Local} state_e;

  state_e state_q;
  logic [Lanes-1:0][Ports-1:0] requests_q, askers;
  logic [Lanes-1:0][PortBits-1:0] last_inputs_q;
  logic [LaneBits-1:0] last_lane_q, lane;
  logic [PortBits-1:0] chosen;
  logic [Lanes-1:0] asking;
  ports_t served_q, overdue_q, waiting, granted;
  logic was_local_q;

  always_comb begin
    waiting = '0;
    for (int unsigned each = 0; each < Lanes; each++) begin
      askers[each] = room_i[each] ? requests_q[each] : '0;
      waiting |= askers[each];
      askers[each] &= is_free_i | (overdue_q & ~is_full_i);
      asking[each] = askers[each] != '0;
    end
  end

  ifl_round_robin #(.Count(Lanes)) u_lane (
    .candidates_i(asking),
    .last_i      (last_lane_q),
    .choice_o    (lane)
  );

  ifl_round_robin #(.Count(Ports)) u_input (
    .candidates_i(askers[lane]),
    .last_i      (last_inputs_q[lane]),
    .choice_o    (chosen)
  );

  assign granted       = ports_t'(1) << input_o;
  assign grants_o      = state_q == Granting;
  assign overdue_o     = overdue_q[input_o];
  assign takes_local_o = state_q == Local;
  assign idle_o        = state_q == Free && requests_q == '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q       <= Free;
      requests_q    <= '0;
      last_inputs_q <= '0;
      last_lane_q   <= '0;
      served_q      <= '0;
      overdue_q     <= '0;
      was_local_q   <= 1'b0;
    end else begin
      requests_q <= (requests_q & ~emptied_i) | filled_i;
      if (state_q == Free) begin
        if (local_waits_i && (!was_local_q || asking == '0)) begin
          state_q     <= Local;
          was_local_q <= 1'b1;
        end else if (asking != '0) begin
          state_q <= Granting;
        end
      end else if (grants_o && accepted_i) begin
        state_q               <= Connected;
        was_local_q           <= 1'b0;
        last_lane_q           <= lane_o;
        last_inputs_q[lane_o] <= input_o;
        if (served_q[input_o]) begin
          served_q  <= granted;
          overdue_q <= (overdue_q | (waiting & ~served_q)) & ~granted;
        end else begin
          served_q  <= served_q | granted;
          overdue_q <= overdue_q & ~granted;
        end
      end else if (grants_o || ends_i) begin
        state_q <= Free;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (state_q == Free) begin
      input_o <= chosen;
      lane_o  <= lane;
    end
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_served_is_not_overdue: assert property (@(posedge clk_i) disable iff (in_reset)
      (served_q & overdue_q) == '0);
  a_overdue_waits: assert property (@(posedge clk_i) disable iff (in_reset)
      overdue_q != '0 |-> requests_q != '0);
  a_overdue_after_a_round: assert property (@(posedge clk_i) disable iff (in_reset)
      (overdue_q & ~$past(overdue_q)) != '0 |-> $past(served_q[input_o]));

  cp_lanes_want_crossbar: cover property (@(posedge clk_i)
      state_q == Free && (asking & (asking - 1'b1)) != '0);
  cp_output_lane_full: cover property (@(posedge clk_i)
      state_q == Free && requests_q != '0 && waiting == '0);
  cp_overdue_accepted: cover property (@(posedge clk_i)
      grants_o && accepted_i && !is_free_i[input_o]);
  cp_local_meets_crossbar: cover property (@(posedge clk_i)
      state_q == Free && local_waits_i && asking != '0);
`endif

endmodule
