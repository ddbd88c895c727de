// One round of ifl_allocator, without registers. Each free output grants the free input that asks
// for it next from its pointer, and each input accepts the granting output next from its own.
// A pointer names the port that was served last.
module ifl_allocator_round #(
  parameter  int unsigned Ports    = 64,
  localparam int unsigned PortBits = $clog2(Ports)
) (
  input  logic                           enable_i,           // if low, the round adds nothing
  input  logic [Ports-1:0][Ports-1:0]    requests_i,         // [input][output]
  input  logic [Ports-1:0][PortBits-1:0] grant_pointers_i,   // for each output
  input  logic [Ports-1:0][PortBits-1:0] accept_pointers_i,  // for each input
  input  logic [Ports-1:0]               matched_i,          // the matching so far: its inputs,
  input  logic [Ports-1:0][PortBits-1:0] outputs_i,          // the output of each,
  input  logic [Ports-1:0]               taken_i,            // and those outputs as a mask
  output logic [Ports-1:0]               matched_o,
  output logic [Ports-1:0][PortBits-1:0] outputs_o,
  output logic [Ports-1:0]               taken_o,
  output logic [Ports-1:0]               granted_o,          // the outputs that made a grant
  output logic [Ports-1:0][PortBits-1:0] grantees_o          // and the input that each chose
);

  typedef logic [Ports-1:0] ports_t;
  typedef logic [PortBits-1:0] port_t;

  // All the ports after the first of these.
  function automatic ports_t after_first(ports_t ports);
    ports_t after = ports << 1;
    for (int unsigned level = 0; level < PortBits; level++) after |= after << (1 << level);
    return after;
  endfunction

  // The first candidate after the pointer, or else the first of all, as a mask. Both are looked for
  // at once.
  function automatic ports_t next_after(port_t pointer, ports_t candidates);
    ports_t rest = candidates & (~ports_t'(1) << pointer);
    return rest != '0 ? rest & ~after_first(rest) : candidates & ~after_first(candidates);
  endfunction

  // For each bit of a port's number, the ports that have it set.
  // verilator coverage_off
  function automatic logic [PortBits-1:0][Ports-1:0] number_masks();
    for (int unsigned level = 0; level < PortBits; level++) begin
      ports_t mask = ~({Ports{1'b1}} << (1 << level)) << (1 << level);
      for (int unsigned above = level + 1; above < PortBits; above++) mask |= mask << (1 << above);
      number_masks[level] = mask;
    end
  endfunction
  // verilator coverage_on

  localparam logic [PortBits-1:0][Ports-1:0] NumberMasks = number_masks();

  function automatic port_t number_of(ports_t only);
    for (int unsigned level = 0; level < PortBits; level++) begin
      number_of[level] = (only & NumberMasks[level]) != '0;
    end
  endfunction

  ports_t grants[Ports];  // for each output, the input that it chose
  ports_t askers, grantors, accepted, chosen;

  // The conditions only save a simulator work. The masks are gathered outside them, so that they
  // are trees of gates and not chains.
  always_comb begin
    matched_o  = matched_i;
    outputs_o  = outputs_i;
    taken_o    = taken_i;
    granted_o  = '0;
    grantees_o = '0;
    grants     = '{default: '0};
    askers     = '0;
    grantors   = '0;
    accepted   = '0;
    chosen     = '0;
    if (enable_i) begin
      for (int unsigned in = 0; in < Ports; in++) begin
        granted_o |= requests_i[in] & ~taken_i & {Ports{!matched_i[in]}};
      end
      for (int unsigned out = 0; out < Ports; out++) begin
        if (granted_o[out]) begin
          for (int unsigned in = 0; in < Ports; in++) askers[in] = requests_i[in][out];
          grants[out]     = next_after(grant_pointers_i[out], askers & ~matched_i);
          grantees_o[out] = number_of(grants[out]);
        end
        chosen |= grants[out];
      end
      for (int unsigned in = 0; in < Ports; in++) begin
        accepted = '0;
        if (chosen[in]) begin
          for (int unsigned out = 0; out < Ports; out++) grantors[out] = grants[out][in];
          accepted      = next_after(accept_pointers_i[in], grantors);
          outputs_o[in] = number_of(accepted);
        end
        taken_o |= accepted;
      end
      matched_o |= chosen;
    end
  end

endmodule
