#include "testbenches/cosim/selections.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/cosim/contracts/contract.h"
#include "testbenches/system/from_flag.h"

namespace inflight {
namespace {

bool names(const std::string& glob, const std::string& path) {
  return fnmatch(glob.c_str(), path.c_str(), 0) == 0 ||
         fnmatch((glob + ".*").c_str(), path.c_str(), 0) == 0;
}

}  // namespace

Selections::Selections(const std::vector<std::string>& texts) {
  for (const std::string& text : texts)
    selections_.push_back(from_flag("--rtl " + text, parse, text));
}

Selections::Selection Selections::parse(const std::string& text) {
  Selection selection{text, "", "*"};
  std::string rest = text;
  if (const std::size_t colon = rest.rfind(':'); colon != std::string::npos) {
    selection.mode =
        static_cast<RtlMode>(choose("mode", rest.substr(colon + 1), {"shadow", "drive", "model"}));
    rest.erase(colon);
  }
  if (const std::size_t at = rest.find('@'); at != std::string::npos) {
    selection.instance = rest.substr(at + 1);
    rest.erase(at);
  }
  std::vector<std::string> blocks = block_names();
  blocks.insert(blocks.end(), {"credit.sender", "credit.receiver", "all"});
  selection.block = blocks[choose("RTL block", rest, blocks)];
  return selection;
}

RtlMode Selections::mode_for(const std::string& module, const std::string& instance) {
  instances_[block_of(module)].push_back(instance);
  RtlMode mode = RtlMode::Model;
  for (Selection& selection : selections_) {
    if ((selection.block == module || selection.block == block_of(module) ||
         selection.block == "all") &&
        names(selection.instance, instance)) {
      selection.matched = true;
      mode = selection.mode;
    }
  }
  return mode;
}

bool Selections::may_match_later(const Selection& selection) const {
  const auto switches = instances_.find("allocator");
  if (switches == instances_.end() ||
      (selection.block != "alu" && selection.block != "aggregator" && selection.block != "all")) {
    return false;
  }
  const std::string device = selection.instance.substr(0, selection.instance.find(".sharp"));
  return any_of(switches->second, [&](const std::string& name) {
    return names(device, name) || names(device, name + ".sharp.alu0") ||
           names(device, name + ".sharp.tree0");
  });
}

void Selections::require_all_can_match() const {
  for (const Selection& selection : selections_) {
    // "BLOCK:model" is no error in a fabric that lacks the block.
    const bool is_moot = selection.mode == RtlMode::Model && selection.instance == "*";
    if (selection.matched || is_moot || may_match_later(selection)) continue;
    const bool is_in_sharp = selection.block == "alu" || selection.block == "aggregator";
    const auto candidates = instances_.find(is_in_sharp                ? "allocator"
                                            : selection.block == "all" ? "vl_arbiter"
                                                                       : block_of(selection.block));
    if (candidates == instances_.end()) {
      throw InputError(fmt::format(
          "--rtl {}: this fabric has none: credit, voq, allocator and SHARP's blocks are "
          "InfiniBand's, admission is Ethernet's, and all but credit need a switch; choose "
          "another block or fabric",
          selection.text));
    }
    throw InputError(fmt::format(
        "--rtl {}: no instance matches '{}'; name one such as {}, a device, or a glob of either",
        selection.text, selection.instance, nearest_match(selection.instance, candidates->second)));
  }
}

std::vector<std::string> Selections::unmatched() const {
  std::vector<std::string> texts;
  for (const Selection& selection : selections_) {
    if (!selection.matched && selection.mode != RtlMode::Model) texts.push_back(selection.text);
  }
  return texts;
}

}  // namespace inflight
