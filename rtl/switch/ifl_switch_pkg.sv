// What the parts of ifl_switch share.
package ifl_switch_pkg;

  // What a port carries in one cycle: eight bytes, the first most significant.
  typedef union packed {
    logic [63:0] bits;
    // A packet's first flit is InfiniBand's local route header.
    struct packed {
      logic [3:0]  lane;
      logic [11:0] ignored;
      logic [15:0] destination;
      logic [4:0]  reserved;
      logic [10:0] words;        // of four bytes, up to the VCRC
      logic [15:0] source;
    } header;
    // A flow-control packet is one flit.
    struct packed {
      logic [3:0]  operand;
      logic [11:0] fctbs;
      logic [3:0]  lane;
      logic [11:0] fccl;
      logic [31:0] ignored;
    } update;
  } flit_t;

  typedef logic [1:0] port_t;
  typedef logic [10:0] flits_t;
  typedef logic [11:0] blocks_t;  // of 64 bytes, as credit is counted

  // The switch decides once in a slot of eight cycles, the time of the shortest packet.
  typedef enum logic [2:0] {
    PhaseChoose = 3'd0,  // each output asks which lane is to cross
    PhaseMatch  = 3'd2,  // the allocator is asked for those lanes
    PhaseGrant  = 3'd4,  // a matched packet leaves its input's queue, and joins its output's
    PhasePick   = 3'd5,  // each port asks which lane is to be sent
    PhaseBook   = 3'd7   // that packet spends its credit, and makes room in its output's buffer
  } phase_e;

  // A packet that is to cross in the next slot.
  typedef struct packed {
    logic       valid;
    port_t      port;    // at the other side of the crossbar
    logic [3:0] lane;
    flits_t     flits;
    logic [2:0] offset;  // the cycle of the slot in which both its ports are free
  } transfer_t;

  function automatic blocks_t blocks_of(flits_t flits);
    return (blocks_t'(flits) + 12'd7) >> 3;
  endfunction

  // How many of the flits booked at the start of one slot remain at the start of the next.
  function automatic flits_t after_slot(flits_t booked);
    return booked > 11'd8 ? booked - 11'd8 : '0;
  endfunction

endpackage
