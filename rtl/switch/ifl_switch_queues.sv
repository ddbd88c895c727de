// An input's virtual output queues: linked lists of words that share one SRAM. It takes a word and
// gives one in every cycle.
// Each queue ends in an empty cell. So a word's link is known when it is written, and is stored
// with it, and a queue is empty when its head is its tail.
module ifl_switch_queues
  import ifl_switch_pkg::*;
#(
  parameter  int unsigned Width     = 576,
  parameter  int unsigned Queues    = 32,
  parameter  int unsigned Words     = 8192,
  localparam int unsigned QueueBits = $clog2(Queues)
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  logic                      write_i,
  input  logic [QueueBits-1:0]      write_queue_i,
  input  logic [Width-1:0]          word_i,
  input  tag_t                      tag_i,
  input  logic [1:0][QueueBits-1:0] watched_i,
  output logic [1:0]                filled_o,  // whether each watched queue has a word to read
  input  logic                      read_i,
  input  logic                      which_i,   // of the watched queues
  // In the cycle after a read:
  output logic                      valid_o,
  output logic [Width-1:0]          word_o,
  output tag_t                      tag_o,
  output logic                      emptied_o
);

  // A freed cell takes a few cycles to pass the free list.
  localparam int unsigned Cells = Words + Queues + 4;
  localparam int unsigned CellBits = $clog2(Cells + 1);

  typedef logic [CellBits-1:0] cell_t;

  (* ram_style = "registers" *) cell_t heads_q[Queues], tails_q[Queues];
  logic [Queues-1:0] was_read_q, was_written_q;  // until then, a queue's cell is its own number
  logic [QueueBits-1:0] read_queue_q;
  cell_t unused_q, recycled, spare, next, write_cell, read_cell;
  logic [1:0][CellBits-1:0] heads;
  logic has_recycled;

  function automatic cell_t tail_of(logic [QueueBits-1:0] queue);
    return was_written_q[queue] ? tails_q[queue] : cell_t'(queue);
  endfunction

  for (genvar which = 0; which < 2; which++) begin : gen_watched
    logic [QueueBits-1:0] queue;
    cell_t stored;
    assign queue           = watched_i[which];
    assign stored          = was_read_q[queue] ? heads_q[queue] : cell_t'(queue);
    assign heads[which]    = valid_o && read_queue_q == queue ? next : stored;
    assign filled_o[which] = heads[which] != tail_of(queue);
  end

  assign spare      = has_recycled ? recycled : unused_q;
  assign write_cell = tail_of(write_queue_i);
  assign read_cell  = heads[which_i];
  assign emptied_o  = valid_o && next == tail_of(read_queue_q);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_o       <= 1'b0;
      was_read_q    <= '0;
      was_written_q <= '0;
      unused_q      <= cell_t'(Queues);
    end else begin
      valid_o <= read_i;
      if (valid_o) was_read_q[read_queue_q] <= 1'b1;
      if (write_i) was_written_q[write_queue_i] <= 1'b1;
      if (write_i && !has_recycled) unused_q <= unused_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    read_queue_q <= watched_i[which_i];
    if (valid_o) heads_q[read_queue_q] <= next;
    if (write_i) tails_q[write_queue_i] <= spare;
  end

  ifl_sram #(
    .Width(CellBits + $bits(tag_t) + Width),
    .Words(Cells + 1)
  ) u_cells (
    .clk_i,
    .write_i,
    .write_address_i(write_cell),
    .write_data_i   ({spare, tag_i, word_i}),
    .read_i,
    .read_address_i (read_cell),
    .read_data_o    ({next, tag_o, word_o})
  );

  // verilator lint_off PINCONNECTEMPTY
  ifl_fifo #(
    .Width      (CellBits),
    .AddressBits(CellBits)
  ) u_free (
    .clk_i,
    .rst_ni,
    .push_i  (read_i),
    .commit_i(1'b1),
    .data_i  (read_cell),
    .valid_o (has_recycled),
    .pop_i   (write_i && has_recycled),
    .data_o  (recycled),
    .empty_o ()
  );
  // verilator lint_on PINCONNECTEMPTY

`ifndef SYNTHESIS
  logic in_reset;  // naming rst_ni in a property would count as a synchronous use of it
  assign in_reset = !rst_ni;

  a_peer_had_credit: assert property (@(posedge clk_i) disable iff (in_reset)
      write_i |-> 32'(spare) < Cells);
  a_read_has_word: assert property (@(posedge clk_i) disable iff (in_reset)
      read_i |-> filled_o[which_i]);

  cp_read_while_arriving: cover property (@(posedge clk_i) emptied_o && !tag_o.last);
  cp_cell_recycled: cover property (@(posedge clk_i) write_i && has_recycled);
`endif

endmodule
