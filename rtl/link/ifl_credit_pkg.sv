// The requests of the two halves of the credit block.
package ifl_credit_pkg;

  typedef enum logic {
    SenderLimit = 1'b0,  // the value is an FCCL from the peer
    SenderSend  = 1'b1   // a packet of that many blocks starts
  } sender_action_e;

  typedef enum logic [1:0] {
    ReceiverArrive  = 2'd0,  // a packet of that many blocks enters the buffer
    ReceiverRelease = 2'd1,  // one has left it
    ReceiverSync    = 2'd2   // the value is the peer's FCTBS
  } receiver_action_e;

endpackage
