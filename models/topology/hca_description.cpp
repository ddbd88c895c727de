#include "models/topology/hca_description.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight {
namespace {

constexpr std::string_view kNameSeparators = " /:;,._-()[]";

bool is_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at])) != 0;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return any_of(starts, [&](std::string_view start) { return starts_with(text, start); });
}

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// Whether `text`, in lower case, starts with a name that drivers, udev or people give an HCA.
bool starts_with_device(std::string_view text) {
  for (const std::string_view stem :
       {"mlx", "mthca", "hfi", "qib", "hca", "hca-", "hca_", "ib", "ibp", "ibs", "ibo", "nic",
        "rail", "rdma", "hca ", "nic ", "port ", "rail "}) {
    if (starts_with(text, stem) && is_digit_at(text, stem.size())) return true;
  }
  return starts_with(text, "connectx");
}

/// Where the device's name starts, or npos. A word of its own counts before the end of one, since
/// a host may be called hpc-ib1.
std::size_t find_device(const std::string& text) {
  // NVIDIA's tools write "host/U1".
  if (const std::size_t at = text.find("/u"); at != std::string::npos && is_digit_at(text, at + 2))
    return at + 1;
  for (const std::string_view separators : {std::string_view(" "), kNameSeparators}) {
    for (std::size_t at = 1; at < text.size(); ++at) {
      if (contains(separators, text.substr(at - 1, 1)) && starts_with_device(text.substr(at)))
        return at;
    }
  }
  // rdma-ndd writes the host and then the device, whatever that has been renamed to.
  const std::size_t space = text.find(' ');
  const bool is_two_words = space != std::string::npos && space == text.rfind(' ');
  if (is_two_words && !starts_with_device(text) && !is_digit_at(text, space + 1) &&
      !starts_with_any(text.substr(space + 1), {"node", "host", "server"}))
    return space + 1;
  return starts_with_device(text) ? 0 : std::string::npos;
}

std::string without_separators(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kNameSeparators);
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(kNameSeparators) + 1 - first));
}

/// A domain, as in gpu7.mgmt.example.org, says nothing about the host.
std::string without_domain(std::string_view name) {
  return lower_case(name.substr(0, name.find('.')));
}

std::vector<std::string> words_in_name(std::string_view name) {
  return split(without_domain(name), std::string(kNameSeparators) + "0123456789");
}

bool names_no_host(const std::string& host) {
  for (const char* word : {"mellanox technologies", "connectx", "connectib", "connect-ib",
                           "infinihost", "infiniband", "qlogic", "nvidia corporation"}) {
    if (contains(host, word)) return true;
  }
  // An unnamed card gives its part number, such as MT4129.
  const bool is_part = starts_with(host, "mt") && host.size() >= 6 &&
                       host.find_first_not_of("0123456789", 2) == std::string::npos;
  return is_part || starts_with(host, "localhost") || host == "none" || host == "unknown" ||
         host == "mellanox" || host == "nvidia";
}

}  // namespace

HcaDescription parse_hca_description(std::string_view description) {
  const std::string text = join(split(lower_case(description), " \t"), " ");
  const std::size_t at = std::min(find_device(text), text.size());
  HcaDescription parts{without_separators(text.substr(0, at)), without_separators(text.substr(at))};
  if (const std::size_t space = text.find(' ');
      at == 0 && space != std::string::npos && !is_digit_at(text, space + 1))
    parts = {without_separators(text.substr(space)), text.substr(0, space)};
  if (names_no_host(parts.host) || contains(parts.device, "mellanox technologies") ||
      (at > 0 && text.find(' ') == text.rfind(' ') && names_no_host(text)))
    return {};
  return parts;
}

bool is_storage_name(std::string_view name) {
  const std::vector<std::string> words = words_in_name(name);
  return any_of(words, [](const std::string& word) {
    return starts_with_any(word, {"storage", "lustre", "gpfs", "beegfs", "weka", "ceph"}) ||
           is_any_of(word, {"stor", "oss", "mds", "nsd", "nfs", "nas", "ddn"});
  });
}

bool is_management_name(std::string_view name) {
  const std::vector<std::string> words = words_in_name(name);
  return any_of(words, [](const std::string& word) {
    return starts_with_any(word, {"ufm", "opensm", "login", "admin", "mgmt", "management"}) ||
           word == "cpu";
  });
}

bool is_gpu_name(std::string_view name) {
  const std::string text = without_domain(name);
  const auto parts = {"gpu", "dgx", "hgx", "v100", "a100", "h100", "h200", "b200"};
  return any_of(parts, [&](const char* part) { return contains(text, part); });
}

}  // namespace inflight
