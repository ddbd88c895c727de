// One round of ifl_allocator, without registers. Each free output grants the free input that asks
// for it next from its pointer, and each input accepts the granting output next from its own.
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

  // The first candidate from the pointer on, or else the first of all, found by halving.
  function automatic port_t next_from(port_t pointer, ports_t candidates);
    ports_t rest = candidates & ({Ports{1'b1}} << pointer);
    port_t first = '0;
    if (rest == '0) rest = candidates;
    for (int level = PortBits - 1; level >= 0; level--) begin
      first[level] = (rest & ~({Ports{1'b1}} << (1 << level))) == '0;
      if (first[level]) rest >>= 1 << level;
    end
    return first;
  endfunction

  ports_t askers, grantors, chosen;

  always_comb begin
    matched_o  = matched_i;
    outputs_o  = outputs_i;
    taken_o    = taken_i;
    granted_o  = '0;
    grantees_o = '0;
    askers     = '0;
    grantors   = '0;
    chosen     = '0;
    if (enable_i) begin
      for (int unsigned in = 0; in < Ports; in++) begin
        if (!matched_i[in]) granted_o |= requests_i[in] & ~taken_i;
      end
      for (int unsigned out = 0; out < Ports; out++) begin
        if (granted_o[out]) begin
          for (int unsigned in = 0; in < Ports; in++) askers[in] = requests_i[in][out];
          grantees_o[out] = next_from(grant_pointers_i[out], askers & ~matched_i);
          chosen |= ports_t'(1) << grantees_o[out];
        end
      end
      for (int unsigned in = 0; in < Ports; in++) begin
        if (chosen[in]) begin
          grantors = requests_i[in] & granted_o;
          for (int unsigned out = 0; out < Ports; out++) begin
            if (grantors[out]) grantors[out] = grantees_o[out] == port_t'(in);
          end
          outputs_o[in] = next_from(accept_pointers_i[in], grantors);
          taken_o |= ports_t'(1) << outputs_o[in];
        end
      end
      matched_o |= chosen;
    end
  end

endmodule
