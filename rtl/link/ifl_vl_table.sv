// One weighted round-robin table of ifl_vl_arbiter. An entry keeps the turn while it has weight
// left and its lane contends. The turn then goes round, paying each entry its weight, until a
// contender is out of debt.
// That can take 128 laps, so a debt is kept already divided by its entry's weight: the contender
// with the fewest laps to sit out wins, and one divider serves the whole table.
module ifl_vl_table
  import ifl_vl_arbiter_pkg::*;
#(
  parameter int unsigned Entries = 64
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,        // asynchronous; forgives debts, and starts at entry 0
  input  entry_t [Entries-1:0] table_i,       // static
  input  logic                 carry_i,       // static; an overdraft is owed next turn
  input  logic                 asks_i,        // one of the contenders has weight in this table
  input  logic [15:0]          contenders_i,
  output lane_t                lane_o,        // in the same cycle
  input  logic                 charges_i,     // moves the turn to that lane, and charges it size_i
  input  bytes_t               size_i
);

  typedef logic [(Entries > 1 ? $clog2(Entries) : 1)-1:0] index_t;

  // In units of weight: laps * weight + rest. The largest packet overdraws by 127.
  typedef struct packed {
    logic [6:0] laps;
    logic [6:0] rest;
  } debt_t;

  debt_t [Entries-1:0] debts_q;
  index_t turn_q;
  logic [7:0] left_q;  // of the weight of the entry that has the turn

  // A contender's place in the queue for the turn. The smallest wins.
  typedef struct packed {
    logic [6:0] laps;
    logic       wraps;  // the turn passes the table's end to reach it
    index_t     index;
  } place_t;

  logic keeps_turn;
  place_t winner;

  always_comb begin
    keeps_turn = left_q != '0 && contenders_i[table_i[turn_q].lane];
    winner     = '{laps: '0, wraps: 1'b0, index: turn_q};
    if (asks_i && !keeps_turn) begin
      winner = '1;
      for (int unsigned index = 0; index < Entries; index++) begin
        if (table_i[index].weight != '0 && contenders_i[table_i[index].lane]) begin
          if (place_of(index_t'(index)) < winner) winner = place_of(index_t'(index));
        end
      end
    end
  end

  function automatic place_t place_of(index_t index);
    return '{laps: debts_q[index].laps, wraps: index <= turn_q, index: index};
  endfunction

  // The entries up to the winner are paid once more than those after it.
  function automatic debt_t after_laps(index_t index);
    logic [7:0] payments = 8'(winner.laps) +
        8'({index <= turn_q, index} <= {winner.wraps, winner.index});
    debt_t owed = '{laps: debts_q[index].laps - 7'(payments), rest: debts_q[index].rest};
    return payments > 8'(debts_q[index].laps) ? '0 : owed;
  endfunction

  logic [7:0] weight, balance, cost, overdraft;

  assign lane_o    = table_i[winner.index].lane;
  assign weight    = table_i[winner.index].weight;
  assign balance   = keeps_turn ? left_q : weight - 8'(debts_q[winner.index].rest);
  assign cost      = 8'(size_i[12:6]) + 8'(size_i[5:0] != '0);
  assign overdraft = carry_i && cost > balance ? cost - balance : '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      debts_q <= '0;
      turn_q  <= index_t'(Entries - 1);
      left_q  <= '0;
    end else if (charges_i) begin
      if (!keeps_turn) begin
        for (int unsigned index = 0; index < Entries; index++) begin
          if (debts_q[index] != '0) debts_q[index] <= after_laps(index_t'(index));
        end
      end
      debts_q[winner.index] <= '{laps: 7'(overdraft / weight), rest: 7'(overdraft % weight)};
      turn_q <= winner.index;
      left_q <= balance > cost ? balance - cost : '0;
    end
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_winner_has_weight_left: assert property (@(posedge clk_i) disable iff (in_reset)
      charges_i |-> balance != '0 && balance <= weight);

  cp_turn_kept: cover property (@(posedge clk_i) charges_i && keeps_turn);
  cp_weight_forfeited: cover property (@(posedge clk_i) charges_i && !keeps_turn && left_q != '0);
  cp_table_wraps: cover property (@(posedge clk_i) charges_i && winner.wraps);
  cp_debt_carried: cover property (@(posedge clk_i) charges_i && overdraft != '0);
  cp_debt_forgiven: cover property (@(posedge clk_i) charges_i && !carry_i && cost > balance);
  cp_all_contenders_in_debt: cover property (@(posedge clk_i) charges_i && winner.laps != '0);
  cp_longest_debt: cover property (@(posedge clk_i) charges_i && winner.laps == '1);
`endif

endmodule
