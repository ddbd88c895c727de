#pragma once

#include <string>
#include <string_view>

namespace inflight {

/// What an HCA's node description says, as in "gpu7 mlx5_0".
struct HcaDescription {
  std::string host;    ///< Empty for a factory default, or a name such as localhost.
  std::string device;  ///< Empty if there is only the host's name.
};

HcaDescription parse_hca_description(std::string_view description);

/// These take a host's, a device's or a switch's name. Management includes login and CPU-only
/// hosts.
bool is_storage_name(std::string_view name);
bool is_management_name(std::string_view name);
bool is_gpu_name(std::string_view name);

}  // namespace inflight
