// The reducer's aggregator: which children have contributed to each slot. The verdict on a
// contribution comes in the cycle after it is offered. A slot that is complete is empty again.
// One slot must not be offered to in two cycles running. A reset takes a cycle for each slot.
module ifl_reducer_slots
  import ifl_reducer_pkg::*;
#(
  parameter  int unsigned Children = 8,
  parameter  int unsigned Slots    = 2048,
  localparam int unsigned SlotBits = $clog2(Slots)
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  output logic                ready_o,
  input  logic                offers_i,
  input  logic [SlotBits-1:0] slot_i,
  input  logic [Children-1:0] child_i,    // one bit
  input  logic [Children-1:0] members_i,  // all that the slot needs
  output verdict_t            verdict_o
);

  logic [SlotBits-1:0] slot_q;
  logic [Children-1:0] child_q, members_q, seen;
  logic was_offered_q;

  assign verdict_o.is_first     = seen == '0;
  assign verdict_o.is_last      = (seen | child_q) == members_q;
  assign verdict_o.is_duplicate = (seen & child_q) != '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      ready_o       <= 1'b0;
      was_offered_q <= 1'b0;
      slot_q        <= '0;
    end else begin
      was_offered_q <= offers_i;
      slot_q        <= ready_o ? slot_i : slot_q + 1'b1;
      if (&slot_q) ready_o <= 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    child_q   <= child_i;
    members_q <= members_i;
  end

  ifl_sram #(
    .Width(Children),
    .Words(Slots)
  ) u_seen (
    .clk_i,
    .write_i        (was_offered_q || !ready_o),
    .write_address_i(slot_q),
    .write_data_i   (ready_o && !verdict_o.is_last ? seen | child_q : '0),
    .read_i         (offers_i),
    .read_address_i (slot_i),
    .read_data_o    (seen)
  );

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_child_is_member: assert property (@(posedge clk_i) disable iff (in_reset)
      offers_i |-> (child_i & members_i) != '0);

  cp_only_child: cover property (@(posedge clk_i)
      was_offered_q && verdict_o.is_first && verdict_o.is_last);
  cp_duplicate: cover property (@(posedge clk_i) was_offered_q && verdict_o.is_duplicate);
`endif

endmodule
