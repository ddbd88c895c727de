#include "testbenches/cosim/selections.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/cosim/contracts/contract.h"
#include "testbenches/cosim/devices/device_contract.h"
#include "testbenches/system/from_flag.h"

namespace inflight {
namespace {

bool names(const std::string& glob, const std::string& path) {
  return fnmatch(glob.c_str(), path.c_str(), 0) == 0 ||
         fnmatch((glob + ".*").c_str(), path.c_str(), 0) == 0;
}

bool is_in_sharp(const std::string& block) {
  return block == "alu" || block == "aggregator" || block == "reducer";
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
  blocks.insert(blocks.end(), {"credit.sender", "credit.receiver", "switch", "reducer", "all"});
  selection.block = blocks[choose("RTL block", rest, blocks)];
  if (selection.block == "switch" && selection.mode == RtlMode::Shadow) {
    throw InputError(
        "a whole switch cannot shadow the model, since their packets part ways; write it with "
        ":drive");
  }
  return selection;
}

std::vector<std::string> Selections::switches() const {
  std::vector<std::string> globs;
  for (const Selection& selection : selections_) {
    if (selection.block == "switch" && selection.mode == RtlMode::Drive)
      globs.push_back(selection.instance);
  }
  return globs;
}

RtlMode Selections::mode_for(const std::string& module, const std::string& instance) {
  instances_[block_of(module)].push_back(instance);
  RtlMode mode = RtlMode::Model;
  for (Selection& selection : selections_) {
    if ((selection.block == module || selection.block == block_of(module) ||
         (selection.block == "all" && !is_device(module))) &&
        names(selection.instance, instance)) {
      selection.matched = true;
      mode = selection.mode;
    }
  }
  return mode;
}

std::vector<std::string> Selections::candidates_for(const std::string& block) const {
  std::vector<std::string> names;
  const auto add = [&](const std::string& kind) {
    if (const auto found = instances_.find(kind); found != instances_.end())
      append(names, found->second);
  };
  if (is_in_sharp(block) || block == "switch") {
    add("allocator");
    add("switch");
  } else {
    add(block == "all" ? "vl_arbiter" : block_of(block));
  }
  return names;
}

bool Selections::may_match_later(const Selection& selection) const {
  if (!is_in_sharp(selection.block) && selection.block != "all") return false;
  const std::string device = selection.instance.substr(0, selection.instance.find(".sharp"));
  return any_of(candidates_for("alu"), [&](const std::string& name) {
    return names(device, name) || names(device, name + ".sharp.alu0") ||
           names(device, name + ".sharp.tree0");
  });
}

void Selections::require_all_can_match() const {
  for (const Selection& selection : selections_) {
    // "BLOCK:model" is no error in a fabric that lacks the block.
    const bool is_moot = selection.mode == RtlMode::Model && selection.instance == "*";
    if (selection.matched || is_moot || may_match_later(selection)) continue;
    const std::vector<std::string> candidates = candidates_for(selection.block);
    if (candidates.empty()) {
      throw InputError(fmt::format(
          "--rtl {}: this fabric has none: credit, voq, allocator and SHARP's blocks are "
          "InfiniBand's, admission is Ethernet's, and all but credit need a switch that "
          "is not RTL as a whole; choose another block or fabric",
          selection.text));
    }
    throw InputError(fmt::format(
        "--rtl {}: no instance matches '{}'; name one such as {}, a device, or a glob of either",
        selection.text, selection.instance, nearest_match(selection.instance, candidates)));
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
