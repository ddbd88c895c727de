// The results of the responder block.
package ifl_responder_pkg;

  typedef enum logic [2:0] {
    VerdictAccept    = 3'd0,
    VerdictDuplicate = 3'd1,
    VerdictEarly     = 3'd2,  // to be kept, and offered again in its turn
    VerdictGap       = 3'd3,
    VerdictNotReady  = 3'd4
  } verdict_e;

  typedef enum logic [1:0] {
    ReplyNone        = 2'd0,
    ReplyAck         = 2'd1,
    ReplySequenceNak = 2'd2,
    ReplyNotReadyNak = 2'd3
  } reply_e;

endpackage
