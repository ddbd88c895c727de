// What the parts of ifl_switch share.
package ifl_switch_pkg;

  // Credit is counted in blocks of 64 bytes, by counters that wrap.
  typedef logic [11:0] credit_t;
  typedef logic [6:0] blocks_t;

  // What goes with each word of a packet.
  typedef struct packed {
    logic    last;
    logic    bad;     // with last: the packet is known to be damaged
    blocks_t blocks;  // of the whole packet
  } tag_t;

  // Fields of the local route header, which is a packet's first 8 bytes.
  // verilator lint_off UNUSEDSIGNAL
  function automatic logic [3:0] lane_of(logic [63:0] header);
    return header[7:4];
  endfunction

  function automatic logic [15:0] destination_of(logic [63:0] header);
    return {header[23:16], header[31:24]};
  endfunction

  // The length is in words of 4 bytes. The link's CRC adds 2 bytes, so the last block is not full.
  function automatic blocks_t blocks_of(logic [63:0] header);
    return {header[34:32], header[47:44]} + 7'd1;
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  // A flow-control packet, with its first byte on the left.
  typedef struct packed {
    logic [3:0] operand;
    credit_t    fctbs;
    logic [3:0] lane;
    credit_t    fccl;
  } update_t;

  function automatic logic [31:0] swap_bytes(logic [31:0] word);
    return {word[7:0], word[15:8], word[23:16], word[31:24]};
  endfunction

endpackage
