#include "models/topology/topology_records.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/topology/text_lines.h"
#include "models/topology/topology_shapes.h"

namespace inflight {
namespace {

constexpr const char* kSaveAgain = "save the whole output of ibnetdiscover again";
/// A device's own description has 64 bytes, and one from a node name map may be somewhat longer.
constexpr std::size_t kMaxDescription = 256;

/// The data rate of "4xNDR", net of coding; 0 for any other word.
BitRate rate_of(std::string_view word) {
  constexpr BitRate kMega = 1'000'000;
  constexpr std::array<std::pair<std::string_view, BitRate>, 9> kFourLanes{
      {{"sdr", 8'000 * kMega},
       {"ddr", 16'000 * kMega},
       {"qdr", 32'000 * kMega},
       {"fdr10", 40'000 * kMega},
       {"fdr", 56'250 * kMega * 64 / 66},
       {"edr", 100'000 * kMega},
       {"hdr", 200'000 * kMega},
       {"ndr", 400'000 * kMega},
       {"xdr", 800'000 * kMega}}};
  const std::string lowered = lower_case(word);
  LineScanner scanner(lowered);
  const std::uint64_t lanes = scanner.number().value_or(0);
  const bool is_width = lanes == 1 || lanes == 2 || lanes == 4 || lanes == 8 || lanes == 12;
  if (!is_width || !scanner.take("x")) return 0;
  for (const auto& [name, rate] : kFourLanes) {
    if (scanner.rest() == name) return rate * static_cast<BitRate>(lanes) / 4;
  }
  return 0;
}

BitRate first_rate_in(std::string_view text) {
  BitRate rate = 0;
  for (LineScanner words(text); rate == 0 && !words.rest().empty();) rate = rate_of(words.word());
  return rate;
}

/// A port that no subnet manager has reached shows 0 or 65535.
int unicast_lid(std::optional<std::uint64_t> lid) {
  return lid && *lid <= kLastUnicastLid ? static_cast<int>(*lid) : 0;
}

/// Some terminals start each line of a log with the time, as in "[2025-03-01 12:01:02.345]".
std::string_view without_time_stamp(std::string_view line) {
  LineScanner scanner(line);
  const auto stamp = scanner.enclosed("[", "]");
  return stamp && contains(*stamp, ":") ? trim(scanner.rest()) : line;
}

/// A comment, split at its outermost quotes, since a description may hold anything.
struct Comment {
  explicit Comment(std::string_view text) : before(text), after(text) {
    const std::size_t open = text.find('"');
    const std::size_t close = text.rfind('"');
    if (open == close) return;
    before = text.substr(0, open);
    description = text.substr(open + 1, std::min(close - open - 1, kMaxDescription));
    after = text.substr(close + 1);
  }

  std::string_view before;
  std::string_view description;
  std::string_view after;
};

/// One end of a cable in a row of ibnetdiscover -p: its kind, LID, port and GUID.
struct PortEnd {
  NodeRecord::Kind kind;
  std::string id;
  int lid;
  std::uint64_t port;
};

std::optional<PortEnd> read_port_end(LineScanner& scanner) {
  using Kind = NodeRecord::Kind;
  for (const auto& [word, kind, letter] :
       {std::tuple("SW", Kind::Switch, 'S'), std::tuple("CA", Kind::Adapter, 'H'),
        std::tuple("RT", Kind::Router, 'R')}) {
    if (!scanner.take(word)) continue;
    const auto lid = scanner.number();
    const auto port = scanner.number();
    const auto guid = scanner.take("0x") ? scanner.number(16) : std::nullopt;
    if (!lid || !port || !guid) break;
    return PortEnd{kind, fmt::format("{}-{:016x}", letter, *guid), unicast_lid(lid), *port};
  }
  return std::nullopt;
}

class RecordReader {
 public:
  explicit RecordReader(const std::string& path) : path_(path) {}

  std::map<std::string, NodeRecord> read(std::vector<std::string>& warnings) {
    for_each_line(path_, "fabric.file", [this](std::string_view logged, int number) {
      const std::string_view line = without_time_stamp(logged);
      if (line.empty()) return;
      line_ = number;
      NodeRecord::Link* const unfinished = std::exchange(without_rate_, nullptr);
      if (!read_port_row(line) && !read_node(line) && !read_link(line) && !read_decoration(line) &&
          !read_wrapped_rate(line, unfinished))
        stray_.push_back(number);
    });
    if (records_.empty() && list_line_ != 0) {
      line_ = list_line_;
      fail("this list of devices, as ibnetdiscover -l, -H, -S or -R prints it, has no cables",
           "save the output of ibnetdiscover, run without options");
    }
    if (records_.empty()) {
      throw InputError(fmt::format(
          "{}: has no line such as 'Switch 64 \"S-...\"' or 'Ca 1 \"H-...\"'; set fabric.file to "
          "the output of ibnetdiscover, run without options",
          path_));
    }
    for (const auto& [id, record] : records_) check_far_ends(record);
    join_adapter_ports();
    if (!stray_.empty()) {
      warnings.push_back(fmt::format("{}:{}: skipped {} that ibnetdiscover does not write", path_,
                                     stray_.front(),
                                     counted(static_cast<std::int64_t>(stray_.size()), "line")));
    }
    return std::move(records_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause, std::string_view remedy = kSaveAgain) const {
    throw InputError(fmt::format("{}:{}: {}; {}", path_, line_, cause, remedy));
  }

  /// A line that ibnetdiscover writes, and that describes no cable.
  bool read_decoration(std::string_view line) {
    if (starts_with(line, "# Chassis Switches")) in_chassis_ = true;
    if (starts_with(line, "# Chassis CAs")) in_chassis_ = false;
    if (starts_with(line, "< ") || starts_with(line, "> ")) {
      if (contains(line, "\"S-") || contains(line, "\"H-")) {
        fail("this line of ibnetdiscover --diff, or of a quoted mail, starts with a mark",
             "save the output of ibnetdiscover, run without options");
      }
    }
    for (const char* kind : {"Switch", "Ca", "Router"}) {
      if (LineScanner list(line); list.take(kind) && list.take(":") && list.take("0x")) {
        if (list_line_ == 0) list_line_ = line_;
        return true;
      }
    }
    for (const char* start : {"#", "vendid=", "devid=", "sysimgguid=", "switchguid=", "caguid=",
                              "rtguid=", "Chassis ", "Non-Chassis", "Hostname:", "DR path "}) {
      if (LineScanner(line).take(start)) return true;
    }
    return false;
  }

  /// The record of that id, and whether it is new.
  std::pair<NodeRecord&, bool> record_of(std::string_view id, NodeRecord::Kind kind) {
    const auto [found, is_new] = records_.try_emplace(std::string(id));
    NodeRecord& record = found->second;
    if (!is_new) return {record, false};
    // Each port of an adapter, and each aggregation node, has a LID of its own too.
    if (records_.size() > kLastUnicastLid) {
      fail(fmt::format("the devices need more than a subnet's {} LIDs", kLastUnicastLid),
           "keep the output of one run of ibnetdiscover");
    }
    record.kind = kind;
    record.line = line_;
    record.id = id;
    if (LineScanner guid(id); guid.skip_past("-")) record.guid = guid.number(16).value_or(0);
    return {record, true};
  }

  void add_link(NodeRecord& record, int port, const NodeRecord::Link& link) const {
    if (const auto [found, is_new] = record.links.emplace(port, link); !is_new) {
      fail(fmt::format("port {} of {} is already listed on line {}", port, record.id,
                       found->second.line));
    }
  }

  int port_number(std::uint64_t port) const {
    constexpr int kLastPort = 254;  // InfiniBand's.
    if (port < 1 || port > kLastPort) {
      fail(fmt::format("port {} is not from 1 to {}", port, kLastPort));
    }
    return static_cast<int>(port);
  }

  /// A row of ibnetdiscover -p: "SW 1 7 0xa0 4x NDR - CA 2 1 0xb0 ( 'leaf' - 'a mlx5_0' )".
  bool read_port_row(std::string_view line) {
    LineScanner scanner(line);
    const std::optional<PortEnd> near = read_port_end(scanner);
    if (!near) return false;
    std::string rate(scanner.word());
    rate += scanner.word();
    if (scanner.take("'")) return true;  // A port without a cable.
    const std::optional<PortEnd> far = scanner.take("-") ? read_port_end(scanner) : std::nullopt;
    const auto description = scanner.take("(") ? scanner.enclosed("'", "' - '") : std::nullopt;
    if (!far || !description) fail("the row lacks the far end of its cable, or the descriptions");

    NodeRecord& record = record_of(near->id, near->kind).first;
    record.description = description->substr(0, kMaxDescription);
    record.is_one_port = near->kind != NodeRecord::Kind::Switch;
    NodeRecord::Link link;
    link.line = line_;
    link.peer = far->id;
    link.peer_port = port_number(far->port);
    link.rate = rate_of(rate);
    link.guid = record.guid;
    (record.is_one_port ? link.lid : record.lid) = near->lid;
    add_link(record, port_number(near->port), link);
    return true;
  }

  bool read_node(std::string_view line) {
    // A terminal's log may have lost the tab after the word.
    const std::string_view word = line.substr(0, line.find_first_of("0123456789 \t"));
    const std::string kind = lower_case(word);
    if (kind != "switch" && kind != "ca" && kind != "hca" && kind != "rt") return false;
    LineScanner scanner(line.substr(word.size()));
    if (!scanner.number()) return false;
    const auto id = scanner.enclosed("\"", "\"");
    if (!id && !contains(line, "\"")) return false;
    if (!id) {
      fail("the device has no id in quotes, such as \"S-0002c903008e4900\"",
           "save the output of ibnetdiscover, run without options");
    }

    using Kind = NodeRecord::Kind;
    const auto [record, is_new] = record_of(
        *id, kind == "switch" ? Kind::Switch : (kind == "rt" ? Kind::Router : Kind::Adapter));
    // With -g, a chassis's spine and line switches may be printed again among its other switches.
    if (!is_new && !in_chassis_) {
      fail(fmt::format("{} is already described on line {}", *id, record.line),
           "keep the output of one run of ibnetdiscover");
    }
    record.links.clear();
    record.is_one_port = false;
    const Comment comment(scanner.rest());
    record.description = comment.description;
    if (LineScanner after(comment.after); after.skip_past("lid")) {
      record.lid = unicast_lid(after.number());
    }
    current_ = &record;
    return true;
  }

  /// "[7]", which a chassis's "[ext 3]" may follow.
  std::optional<int> read_port(LineScanner& scanner) const {
    if (!scanner.take("[")) return std::nullopt;
    const auto port = scanner.number();
    if (!port || !scanner.take("]")) return std::nullopt;
    scanner.enclosed("[ext", "]");
    return port_number(*port);
  }

  bool read_link(std::string_view line) {
    // A shell reports its jobs as "[1] 4711".
    if (!contains(line, "\"")) return false;
    LineScanner scanner(line);
    const auto port = read_port(scanner);
    if (!port) return false;
    if (current_ == nullptr) fail("a port comes before any 'Switch' or 'Ca' line");
    NodeRecord::Link link;
    link.line = line_;
    if (const auto guid = scanner.enclosed("(", ")")) {
      link.guid = LineScanner(*guid).number(16).value_or(0);
    }
    const auto peer = scanner.enclosed("\"", "\"");
    const auto peer_port = read_port(scanner);
    if (!peer || !peer_port) fail("the port has no far end, such as \"S-0002c903008e4900\"[7]");
    link.peer = *peer;
    link.peer_port = *peer_port;

    const Comment comment(scanner.rest());
    if (LineScanner before(comment.before); before.skip_past("#") && before.take("lid")) {
      link.lid = unicast_lid(before.number());
    }
    link.rate = first_rate_in(comment.after);
    link.peer_description = comment.description;
    add_link(*current_, *port, link);
    if (link.rate == 0) {
      without_rate_ = &current_->links.at(*port);
      last_word_ = line.substr(line.find_last_of(" \t") + 1);
    }
    return true;
  }

  /// A narrow terminal breaks a port's line, often before or within its rate.
  bool read_wrapped_rate(std::string_view line, NodeRecord::Link* link) const {
    if (link == nullptr) return false;
    link->rate = first_rate_in(line);
    if (link->rate == 0) link->rate = first_rate_in(last_word_ + std::string(line));
    return link->rate != 0;
  }

  void check_far_ends(const NodeRecord& record) {
    for (const auto& [port, link] : record.links) {
      line_ = link.line;
      const auto peer = records_.find(link.peer);
      if (peer == records_.end()) {
        fail(fmt::format("port {} leads to {}, which the file does not describe", port, link.peer));
      }
      const auto back = peer->second.links.find(link.peer_port);
      if (back == peer->second.links.end() || back->second.peer != record.id ||
          back->second.peer_port != port) {
        fail(fmt::format("port {} leads to port {} of {}, whose record on line {} does not lead "
                         "back",
                         port, link.peer_port, link.peer, peer->second.line),
             "list each cable at both ends, as the whole output of ibnetdiscover does");
      }
    }
  }

  /// A list of ports gives each port of an adapter its own GUID. Those of one adapter have the
  /// same description, and GUIDs that lie close together.
  void join_adapter_ports() {
    constexpr std::uint64_t kMaxGuidStep = 16;
    const NodeRecord* before = nullptr;
    for (auto& [id, record] : records_) {
      record.adapter = id;
      if (!record.is_one_port) continue;
      if (before != nullptr && before->description == record.description &&
          record.guid - before->guid <= kMaxGuidStep &&
          before->links.begin()->first < record.links.begin()->first)
        record.adapter = before->adapter;
      before = &record;
    }
  }

  const std::string& path_;
  int line_ = 0;
  std::map<std::string, NodeRecord> records_;
  NodeRecord* current_ = nullptr;
  /// The link of the previous line, if that gave no rate.
  NodeRecord::Link* without_rate_ = nullptr;
  std::string last_word_;  ///< Of the previous line.
  std::vector<int> stray_;
  int list_line_ = 0;  ///< The first line that only lists a device.
  bool in_chassis_ = false;
};

}  // namespace

std::map<std::string, NodeRecord> read_node_records(const std::string& path,
                                                    std::vector<std::string>& warnings) {
  return RecordReader(path).read(warnings);
}

}  // namespace inflight
