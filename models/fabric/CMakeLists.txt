inflight_library(topology
  SOURCES aggregation_manager.cpp cluster.cpp credit_loop.cpp dragonfly_routing.cpp
          hca_description.cpp host_ranking.cpp lfts_reader.cpp rail_assignment.cpp
          multicast_tree.cpp route_balancer.cpp routes.cpp switch_graph.cpp text_lines.cpp
          topology.cpp topology_config.cpp topology_dragonfly.cpp topology_file.cpp
          topology_records.cpp topology_tree.cpp tree_planner.cpp up_down.cpp
  PUBLIC inflight::base
  PRIVATE Boost::headers)

inflight_library(fabric
  SOURCES buffer_plan.cpp fabric.cpp fabric_config.cpp fabric_plan.cpp fabric_trees.cpp fabric_use.cpp
          faults.cpp pause_cycle.cpp subnet_manager.cpp
  PUBLIC inflight::sharp inflight::topology)
