#include "models/cost/area_config.h"

#include "models/base/settings.h"

namespace inflight {

AreaConfig::AreaConfig() { apply_defaults(*this); }

void AreaConfig::declare(Settings& settings) {
  settings.add_idle_rules("area", needs(Feature::Switches) | needs(Feature::Hardware));
  settings.add(sram.cell_um2,
               {"area.sram.cell_um2", "0.021", "0.001", "10", Origin::Published,
                "Square micrometres of one SRAM bit. The default is TSMC N5's densest cell."});
  settings.add(sram.efficiency,
               {"area.sram.efficiency", "0.7", "0.05", "1", Origin::Assumed,
                "Share of an SRAM that is cells. With the default cell, 0.7 is 31.8 Mib/mm2."});
  settings.add(sram.check_bits, {"area.sram.check_bits", "0.125", "0", "1", Origin::Assumed,
                                 "Error-correcting bits for each bit stored."});
  settings.add(sram.two_port,
               {"area.sram.two_port", "1.5", "1", "4", Origin::Assumed,
                "Size of a two-port SRAM over that of one port. Descriptors and tables have two."});
  settings.add(sram.column_um2,
               {"area.sram.column_um2", "1", "0", "100", Origin::Assumed,
                "Square micrometres of sense amplifier and driver, for each bit of each port of "
                "each bank of aggregation memory.",
                needs("link.layer", {"infiniband"}, Feature::LinkLayer)});
  settings.add(logic.gate_um2,
               {"area.logic.gate_um2", "0.03", "0.001", "10", Origin::Assumed,
                "Square micrometres of a gate equivalent, which is a NAND of four transistors. The "
                "default is that of a 5 nm chip's average transistors."});
  settings.add(logic.flip_flop, {"area.logic.flip_flop", "6", "1", "20", Origin::Assumed,
                                 "Gate equivalents of a flip-flop, without its enable."});
  settings.add(logic.utilization,
               {"area.logic.utilization", "0.7", "0.05", "1", Origin::Assumed,
                "Share of a logic block that is gates. The rest is for wires, clocks and timing."});
  settings.add(descriptor_bits, Unit::Count,
               {"area.descriptor_bits", "32", "0", "1024", Origin::Assumed,
                "Bits that a queue keeps for each cell of its buffer, besides the link to the "
                "next."});
}

}  // namespace inflight
