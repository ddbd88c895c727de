#include "testbenches/cosim/bench/stimulus.h"

#include <map>

namespace inflight {

std::vector<Stimulus> stimuli_of(const std::string& module) {
  static const std::map<std::string, std::vector<Stimulus> (*)()> makers{
      {"credit.sender", credit_sender_stimuli},
      {"credit.receiver", credit_receiver_stimuli},
      {"vl_arbiter", vl_arbiter_stimuli},
      {"allocator", allocator_stimuli},
      {"voq", voq_stimuli},
      {"alu", alu_stimuli},
      {"aggregator", aggregator_stimuli},
      {"icrc", icrc_stimuli},
      {"responder", responder_stimuli},
      {"admission", admission_stimuli}};
  return makers.at(module)();
}

}  // namespace inflight
