# NVIDIA Spectrum-4 as 128 x 400GbE and ConnectX-7, with ECMP, PFC and DCQCN.
version: 1
link:
  layer: ethernet
  rate: 400Gb/s
  lanes: 8
  sl_to_vl: 3,1,2,3,4,5,6,7 # as in NVIDIA's RoCE profile: data on priority 3, CNPs strictly on 6
  pfc.priorities: 3
  arbitration.strict: 6
  arbitration.low: 0:64,1:64,2:64,3:64,4:64,5:64,6:64,7:64
switch:
  ports: 128 # 51.2 Tb/s each way; also 64 x 800Gb/s or 256 x 200Gb/s
  packet_rate: 37600M/s
  # Undisclosed. We assume 600 ns in all.
  stage: {receive: 130, route: 170, enqueue: 50, allocate: 100, crossbar: 100, transmit: 50}
fabric:
  routing: ecmp
hca:
  congestion_control: dcqcn
  message_rate: 330M/s
  rx_latency: 350ns # ConnectX-6's data sheets give Ethernet 200 ns more than InfiniBand.
pcie:
  generation: 5
