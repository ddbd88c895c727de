#pragma once

#include "models/link/credit/credit_blocks.h"
#include "models/link/icrc_block.h"
#include "models/link/vl_arbiter_block.h"
#include "models/sharp/aggregator_block.h"
#include "models/sharp/alu_block.h"
#include "models/switch/input_queued/allocator_block.h"
#include "models/switch/input_queued/voq_block.h"
#include "models/switch/shared_buffer/admission_block.h"
#include "models/transport/responder_block.h"
#include "testbenches/cosim/contracts/shape.h"
#include "testbenches/cosim/contracts/wires.h"

namespace inflight {

/// The width of the credit blocks' counter ports.
constexpr int kCounterBits = 28;

/// Ties a block's Config to its static inputs, its Request to its other data inputs, or its Result
/// to its data outputs. ports.cpp has one for each, and so defines the ports.
template <class Part>
void wire(Wires& wires, const Shape& shape, Part& part);

template <class Part>
Layout layout_of(const Shape& shape) {
  Layout layout;
  Wires wires(layout);
  Part part{};
  wire(wires, shape, part);
  return layout;
}

template <class Part>
Words pack(const Layout& layout, const Shape& shape, const Part& part) {
  Words words(layout.words);
  Wires wires(Wires::Direction::Pack, words.data());
  wire(wires, shape, const_cast<Part&>(part));  // Packing only reads.
  return words;
}

template <class Part>
Part unpack(const Shape& shape, const Words& words) {
  Part part{};
  Wires wires(Wires::Direction::Unpack, const_cast<std::uint32_t*>(words.data()));
  wire(wires, shape, part);
  return part;
}

}  // namespace inflight
