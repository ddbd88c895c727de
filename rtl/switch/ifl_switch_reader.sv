// An input's half of the allocator. It accepts one of the outputs' grants, and reads that queue a
// word a cycle until the packet ends.
// It can hold a second connection, for an output at which it is overdue. That one gets its first
// word at once, which is all of an acknowledgement, and then the cycles that the leader leaves.
// Short packets go on over the same connection, so that they too can use most cycles.
module ifl_switch_reader #(
  parameter  int unsigned Ports      = 8,
  parameter  int unsigned Lanes      = 4,
  parameter  int unsigned BurstWords = 16,
  localparam int unsigned PortBits   = $clog2(Ports),
  localparam int unsigned LaneBits   = $clog2(Lanes)
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic [Ports-1:0]                  grants_i,
  input  logic [Ports-1:0]                  overdue_i,  // of each output's grant
  input  logic [Ports-1:0][LaneBits-1:0]    lanes_i,    // likewise
  output logic                              accepts_o,
  output logic [PortBits-1:0]               accepted_o,
  output logic                              is_free_o,  // it has no connection
  output logic                              is_full_o,  // it has both
  // The queues, which are numbered by output and then lane.
  output logic [1:0][PortBits+LaneBits-1:0] watched_o,
  input  logic [1:0]                        filled_i,
  output logic                              read_o,
  output logic                              which_o,
  input  logic                              valid_i,
  input  logic                              last_i,
  // About the word that the queues give now:
  output logic [PortBits-1:0]               output_o,
  output logic [LaneBits-1:0]               lane_o,
  output logic                              is_steady_o,  // the rest follows as fast as it arrives
  output logic                              ends_o        // the connection
);

  localparam int unsigned BurstBits = $clog2(BurstWords + 1);

  logic [1:0] active_q, ending, can_read;
  logic leader_q, follower, has_followed_q, which_q, vacant, goes_on;
  logic [PortBits-1:0] last_accepted_q;
  logic [BurstBits-1:0] burst_q;  // the leader's words, up to BurstWords
  logic [Ports-1:0] acceptable;

  assign follower   = !leader_q;
  assign is_free_o  = !active_q[leader_q];
  assign is_full_o  = active_q[follower];
  assign acceptable = is_free_o ? grants_i : is_full_o ? '0 : grants_i & overdue_i;
  assign accepts_o  = acceptable != '0;
  assign vacant     = is_free_o ? leader_q : follower;

  ifl_round_robin #(.Count(Ports)) u_accept (
    .candidates_i(acceptable),
    .last_i      (last_accepted_q),
    .choice_o    (accepted_o)
  );

  assign goes_on  = !is_full_o && 32'(burst_q) < BurstWords && filled_i[which_q];
  assign ends_o   = valid_i && last_i && !goes_on;
  assign ending   = 2'(ends_o) << which_q;
  assign can_read = active_q & filled_i & ~ending;
  assign read_o   = can_read != '0;
  assign which_o  = can_read[follower] && (!has_followed_q || !can_read[leader_q]) ? follower
                                                                                   : leader_q;
  assign {output_o, lane_o} = watched_o[which_q];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      active_q        <= '0;
      leader_q        <= 1'b0;
      last_accepted_q <= '0;
      watched_o       <= '0;
    end else begin
      active_q <= (active_q & ~ending) | (2'(accepts_o) << vacant);
      if (ending[leader_q]) leader_q <= follower;
      if (accepts_o) begin
        last_accepted_q   <= accepted_o;
        watched_o[vacant] <= {accepted_o, lanes_i[accepted_o]};
      end
    end
  end

  always_ff @(posedge clk_i) begin
    which_q        <= which_o;
    is_steady_o    <= which_o == leader_q;
    has_followed_q <= is_full_o && (has_followed_q || which_o == follower);
    if (is_free_o) burst_q <= '0;
    else if (read_o && 32'(burst_q) < BurstWords) burst_q <= burst_q + 1'b1;
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_follower_has_leader: assert property (@(posedge clk_i) disable iff (in_reset)
      is_full_o |-> !is_free_o);

  cp_grant_declined: cover property (@(posedge clk_i) (grants_i & (grants_i - 1'b1)) != '0);
  cp_follower_cuts_in: cover property (@(posedge clk_i) &can_read && which_o == follower);
  cp_follower_waits: cover property (@(posedge clk_i) &can_read && which_o == leader_q);
  cp_follower_takes_over: cover property (@(posedge clk_i) is_full_o && ending[leader_q]);
  cp_burst: cover property (@(posedge clk_i) valid_i && last_i && goes_on);
`endif

endmodule
