// One weighted round-robin table of ifl_vl_arbiter. An entry keeps the turn while it has weight
// left and its lane contends. The turn then goes round, paying each entry its weight, until a
// contender is out of debt.
//
// That can take 128 laps, so a debt is kept already divided by its entry's weight: as the lap in
// which the entry can next have the turn, and what it will then still owe. The earliest contender
// wins. A charge only records its winner. The next one divides that winner's debt, and pays the
// other entries for the laps that went by, while it searches among them.
module ifl_vl_table
  import ifl_vl_arbiter_pkg::*;
#(
  parameter int unsigned Entries = 64
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,        // asynchronous; forgives debts, and starts at entry 0
  input  entry_t [Entries-1:0] table_i,       // static
  input  logic                 carry_i,       // static; an overdraft is owed next turn
  input  logic                 charges_i,     // one of the contenders has weight in this table
  input  logic [15:0]          contenders_i,
  input  bytes_t [14:0]        sizes_i,
  output lane_t                lane_o,        // of the last charge
  output bytes_t               size_o
);

  localparam int unsigned IndexBits = Entries > 1 ? $clog2(Entries) : 1;
  // The search is a heat in each group of entries, and a final.
  localparam int unsigned GroupSize = 2 ** ((IndexBits + 1) / 2);
  localparam int unsigned Groups = (Entries + GroupSize - 1) / GroupSize;

  typedef logic [IndexBits-1:0] index_t;

  // The largest packet costs 128 units of weight.
  typedef struct packed {
    logic [7:0] lap;   // 0 is that of the turn
    logic [7:0] rest;  // less than the weight
  } debt_t;

  typedef struct packed {
    debt_t  debt;
    index_t index;
    entry_t entry;
  } runner_t;

  // The laps of these two count from where the turn was before it last moved.
  debt_t [Entries-1:0] debts_q;
  runner_t turn_q;  // its debt does not include size_o
  logic started_q;

  // In units of weight, since the entry that has the turn was last paid.
  logic [8:0] spent;
  logic is_spent, contends, keeps_turn;

  assign spent      = 9'(turn_q.debt.rest) + 9'(size_o[12:6]) + 9'(size_o[5:0] != '0);
  assign is_spent   = spent >= 9'(turn_q.entry.weight);
  assign contends   = started_q && contenders_i[lane_o];
  assign keeps_turn = contends && !is_spent;
  assign lane_o     = turn_q.entry.lane;

  // With a weight of up to 8, what is spent is under 144, and is divided by looking it up. With a
  // greater weight it makes at most 15 laps, which are all tried at once.
  typedef debt_t [143:0] quotients_t;

  // verilator coverage_off
  function automatic quotients_t quotients_by(int weight);
    for (int sixteens = 0; sixteens < 144; sixteens += 16) begin
      for (int amount = sixteens; amount < sixteens + 16; amount++) begin
        quotients_by[amount] = {8'(amount / weight), 8'(amount % weight)};
      end
    end
  endfunction
  // verilator coverage_on

  debt_t [7:0] looked_up;

  for (genvar weight = 1; weight <= 8; weight++) begin : gen_quotients
    localparam quotients_t Quotients = quotients_by(weight);
    assign looked_up[weight%8] = Quotients[spent[7:0]];
  end

  function automatic debt_t divided(logic [7:0] weight);
    debt_t tried = '0;
    logic more_fit = 1'b0;
    for (int laps = 15; laps >= 0; laps--) begin
      logic [11:0] paid = 12'(laps) * 12'(weight);
      logic fits = 12'(spent) >= paid;
      tried |= {8'(laps), spent[7:0] - paid[7:0]} & {$bits(debt_t){fits & !more_fit}};
      more_fit = fits;
    end
    return weight <= 8'd8 ? looked_up[weight[2:0]] : tried;
  endfunction

  // An entry that the turn has passed in its lap owes nothing, and is next in this lap or the next.
  function automatic debt_t debt_of(index_t index);
    debt_t debt = debts_q[index];
    logic is_passed = {debt.lap, index} <= {turn_q.debt.lap, turn_q.index};
    return is_passed ? {8'(index <= turn_q.index), 8'd0} : {debt.lap - turn_q.debt.lap, debt.rest};
  endfunction

  typedef logic [GroupSize:0] field_t;

  // Of those that run, the one that the turn reaches first, as a mask. All pairs are compared at
  // once.
  function automatic field_t earliest(field_t runs, runner_t runners[GroupSize+1]);
    earliest = runs;
    for (int unsigned one = 0; one <= GroupSize; one++) begin
      for (int unsigned other = 0; other < one; other++) begin
        logic leads = {runners[one].debt.lap, runners[one].index} <
                      {runners[other].debt.lap, runners[other].index};
        earliest[one] &= leads | !runs[other];
        earliest[other] &= !leads | !runs[one];
      end
    end
  endfunction

  function automatic runner_t runner_at(field_t only, runner_t runners[GroupSize+1]);
    runner_at = '0;
    for (int unsigned place = 0; place <= GroupSize; place++) begin
      runner_at |= runners[place] & {$bits(runner_t){only[place]}};
    end
  endfunction

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      debts_q   <= '0;
      turn_q    <= '{index: index_t'(Entries - 1), default: '0};
      size_o    <= '0;
      started_q <= 1'b0;
    end else if (charges_i && keeps_turn) begin
      turn_q.debt.rest <= spent[7:0];
      size_o           <= sizes_i[lane_o];
    end else if (charges_i) begin
      automatic runner_t heat[GroupSize+1] = '{default: '0};
      automatic runner_t finalists[GroupSize+1] = '{default: '0};
      automatic field_t in_heat = '0, in_final = '0, winner;
      automatic bytes_t size = '0;
      // The entry that has the turn goes straight to the final.
      finalists[GroupSize] = turn_q;
      finalists[GroupSize].debt = carry_i ? divided(turn_q.entry.weight) : {7'd0, is_spent, 8'd0};
      in_final[GroupSize] = contends;
      for (int unsigned group = 0; group < Groups; group++) begin
        in_heat = '0;
        for (int unsigned place = 0; place < GroupSize && group * GroupSize + place < Entries;
             place++) begin
          automatic index_t index = index_t'(group * GroupSize + place);
          automatic entry_t entry = table_i[index];
          automatic logic has_turn = started_q && index == turn_q.index;
          heat[place]    = {debt_of(index), index, entry};
          in_heat[place] = entry.weight != '0 && contenders_i[entry.lane] && !has_turn;
          debts_q[index] <= has_turn ? finalists[GroupSize].debt : heat[place].debt;
        end
        in_final[group] = in_heat != '0;
        if (in_final[group]) finalists[group] = runner_at(earliest(in_heat, heat), heat);
      end
      winner = earliest(in_final, finalists);
      for (int unsigned place = 0; place <= GroupSize; place++) begin
        size |= sizes_i[finalists[place].entry.lane] & {$bits(size){winner[place]}};
      end
      turn_q    <= runner_at(winner, finalists);
      size_o    <= size;
      started_q <= 1'b1;
    end
  end

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  logic moves, overdrawn;
  assign moves     = charges_i && started_q && !keeps_turn;
  assign overdrawn = spent > 9'(turn_q.entry.weight);

  a_winner_has_weight_left: assert property (@(posedge clk_i) disable iff (in_reset)
      started_q |-> turn_q.debt.rest < turn_q.entry.weight);

  cp_turn_kept: cover property (@(posedge clk_i) charges_i && keeps_turn);
  cp_weight_forfeited: cover property (@(posedge clk_i) moves && !is_spent);
  cp_table_wraps: cover property (@(posedge clk_i) moves && turn_q.debt.lap != '0);
  cp_debt_carried: cover property (@(posedge clk_i) moves && carry_i && overdrawn);
  cp_debt_forgiven: cover property (@(posedge clk_i) moves && !carry_i && overdrawn);
  cp_all_contenders_in_debt: cover property (@(posedge clk_i) moves && turn_q.debt.lap > 8'd1);
  cp_longest_debt: cover property (@(posedge clk_i) moves && turn_q.debt.lap == 8'd128);
`endif

endmodule
