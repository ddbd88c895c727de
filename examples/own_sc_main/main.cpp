// Two HCAs and a switch, beside a clocked module and TLM memories that are not inflight's.
// Each argument is a setting, as in link.length=300m.

#include <inflight/models.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstring>
#include <iostream>
#include <numeric>
#include <vector>

namespace {

constexpr inflight::Bytes kMessage = inflight::kMiB;
/// The HCA keeps its descriptors and completions in the first 4 KiB.
constexpr std::uint64_t kBuffer = 4096;

/// It offers only b_transport, and annotates its latency.
class Ram final : public sc_core::sc_module {
 public:
  explicit Ram(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_b_transport(this, &Ram::b_transport);
  }

  tlm_utils::simple_target_socket<Ram> socket{"socket"};
  std::vector<unsigned char> bytes = std::vector<unsigned char>(kBuffer + kMessage);

 private:
  void b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) {
    const unsigned length = access.get_data_length();
    if (access.get_address() + length > bytes.size())
      return access.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    unsigned char* const place = &bytes[access.get_address()];
    if (access.is_read()) std::memcpy(access.get_data_ptr(), place, length);
    if (access.is_write()) std::memcpy(place, access.get_data_ptr(), length);
    delay += sc_core::sc_time(20, sc_core::SC_NS);
    access.set_response_status(tlm::TLM_OK_RESPONSE);
  }
};

/// Posts one RDMA write, and then polls for its completion on every clock edge.
class Engine final : public sc_core::sc_module {
 public:
  Engine(const sc_core::sc_module_name& name, inflight::Verbs& own, inflight::Verbs& peer)
      : sc_module(name), own_(own), peer_(peer) {
    sc_core::sc_spawn([this] { run(); });
  }

  sc_core::sc_in<bool> clock{"clock"};
  sc_core::sc_time took;

 private:
  void run() {
    wait(clock.posedge_event());
    inflight::WorkRequest write;
    write.local.key = own_.register_memory({kBuffer, kMessage});
    write.remote.key = peer_.register_memory({kBuffer, kMessage});
    write.bytes = kMessage;
    own_.post(inflight::connect_nodes(own_, queue_, peer_, queue_).first, write);

    const sc_dt::uint64 start = sc_core::sc_time_stamp().value();
    std::optional<inflight::Completion> completion;
    while (!(completion = queue_.poll())) wait(clock.posedge_event());
    own_.require_success(*completion);
    took = sc_core::sc_time_stamp() - sc_core::sc_time::from_value(start);
    sc_core::sc_stop();
  }

  inflight::Verbs& own_;
  inflight::Verbs& peer_;
  inflight::CompletionQueue queue_{16};
};

/// An HCA on its memory, cabled to a port of the switch.
struct Node {
  Node(const inflight::FabricPlan& plan, int index, inflight::Switch& chip,
       inflight::Runtime& runtime)
      : device(plan.topology.devices[index]),
        ram((device.name + "_ram").c_str()),
        hca(device.name.c_str(), plan.config.hca, plan.config.link_at(device.ports[0]), device.lid,
            runtime, plan.make_congestion_control),
        adapter((device.name + "_adapter").c_str(), hca.dma, ram.socket) {
    hca.port().connect(chip.port(index));
    chip.table().set_port(device.lid, index);
  }

  const inflight::Topology::Device& device;
  Ram ram;
  inflight::Hca hca;
  inflight::BlockingAdapter adapter;
};

inflight::FabricPlan plan_from(const std::vector<std::string>& assignments) {
  inflight::FabricConfig config;
  inflight::Settings settings;
  config.declare(settings);
  settings.assign("fabric.nodes=2");
  for (const std::string& assignment : assignments) settings.assign(assignment);
  // This checks the settings against each other, and resolves those that are "auto".
  return inflight::plan_fabric(config);
}

}  // namespace

int sc_main(int argc, char* argv[]) try {
  const inflight::FabricPlan plan = plan_from({argv + 1, argv + argc});
  inflight::Calendar calendar("calendar");
  inflight::Runtime runtime(calendar);
  runtime.payload = true;
  inflight::Switch chip("switch", plan.config.switches,
                        inflight::plan_switch(plan, plan.topology.hcas), runtime);
  Node source(plan, 0, chip, runtime);
  Node target(plan, 1, chip, runtime);

  sc_core::sc_clock clock("clock", 2, sc_core::SC_NS);
  Engine engine("engine", source.hca, target.hca);
  engine.clock(clock);

  std::iota(source.ram.bytes.begin() + kBuffer, source.ram.bytes.end(), 1);
  sc_core::sc_start(10, sc_core::SC_MS);
  const bool has_arrived = std::equal(source.ram.bytes.begin() + kBuffer, source.ram.bytes.end(),
                                      target.ram.bytes.begin() + kBuffer);
  if (!has_arrived) throw std::runtime_error("the data has not arrived");
  std::cout << "1 MiB arrived whole in " << engine.took.to_seconds() * 1e6 << " us\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
