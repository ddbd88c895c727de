#include "testbenches/cosim/vectors.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <fstream>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "models/topology/text_lines.h"

namespace inflight {
namespace {

constexpr int kVersion = 1;
constexpr std::size_t kBatchBytes = 1 << 16;
constexpr std::array<const char*, 9> kHeaderKeys{"inflight-vectors", "module", "instance",
                                                 "parameters",       "mode",   "period_ps",
                                                 "latency",          "static", "columns"};

std::string columns_of(const Contract& contract) {
  std::vector<std::string> names{"cycle"};
  for (const Layout* layout : {&contract.request, &contract.result}) {
    for (const Port& port : layout->ports) names.push_back(port.name);
  }
  return join(names, " ");
}

std::int64_t read_number(std::string_view text, const char* what, std::int64_t min,
                         std::int64_t max) {
  std::int64_t number = -1;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr == end && number >= min && number <= max)
    return number;
  throw InputError(fmt::format("{} is '{}', but must be from {} to {}", what, text, min, max));
}

void read_hex(std::string_view text, const Port& port, Words& words) {
  std::string_view rest = text;
  bool fits = !rest.empty();
  for (int word = 0; fits && !rest.empty(); ++word) {
    const std::string_view digits =
        rest.substr(rest.size() - std::min<std::size_t>(rest.size(), 8));
    rest.remove_suffix(digits.size());
    std::uint32_t value = 0;
    fits = std::from_chars(digits.begin(), digits.end(), value, 16).ptr == digits.end() &&
           std::uint64_t{value} >> std::clamp(port.bits - 32 * word, 0, 32) == 0;
    if (fits && value != 0) words[port.first_word + word] = value;
  }
  if (fits) return;
  throw InputError(fmt::format("{} is '{}', but must be a hexadecimal number of {}", port.name,
                               text, counted(port.bits, "bit")));
}

class Reader {
 public:
  bool has_header() const { return lines_ >= kHeaderKeys.size(); }
  const VectorHeader& header() const { return header_; }

  void read_header_line(std::string_view line) {
    LineScanner scanner(line);
    const std::string key = kHeaderKeys[lines_++];
    if (scanner.word() != key) {
      throw InputError(
          fmt::format("it should begin with '{}', as in a file that --record writes", key));
    }
    const std::string value(trim(scanner.rest()));
    if (key == "inflight-vectors" && value != std::to_string(kVersion)) {
      throw InputError(
          fmt::format("the format's version is '{}', and this program reads {}; use a newer one",
                      value, kVersion));
    }
    if (key == "module") header_.module = module_names()[choose("module", value, module_names())];
    if (key == "instance") header_.instance = value;
    if (key == "parameters")
      contract_.emplace(header_.module, header_.parameters = parse_parameters(value));
    if (key == "mode")
      header_.mode = static_cast<RtlMode>(choose("mode", value, {"shadow", "drive"}));
    if (key == "period_ps") header_.period = read_number(value, "the period", 2, kMicrosecond);
    if (key == "latency")
      header_.latency = static_cast<int>(read_number(value, "the latency", 1, 1 << 20));
    if (key == "static") read_statics(split(value, " \t="));
    if (key == "columns" && join(split(value, " \t"), " ") != columns_of(*contract_)) {
      throw InputError("the columns must be: " + columns_of(*contract_));
    }
  }

  Transaction read_transaction(std::string_view line) {
    LineScanner scanner(line);
    Transaction transaction;
    transaction.offered = cycle_ =
        read_number(scanner.word(), "the cycle", cycle_, kNever / header_.period / 2);
    transaction.request.resize(contract_->request.words);
    transaction.expected.resize(contract_->result.words);
    for (const Port& port : contract_->request.ports)
      read_hex(scanner.word(), port, transaction.request);
    for (const Port& port : contract_->result.ports)
      read_hex(scanner.word(), port, transaction.expected);
    if (!scanner.word().empty())
      throw InputError("it has more values than columns; remove the rest");
    return transaction;
  }

 private:
  void read_statics(const std::vector<std::string>& words) {
    const std::vector<Port>& ports = contract_->statics.ports;
    header_.statics.resize(contract_->statics.words);
    for (std::size_t index = 0; index < ports.size(); ++index) {
      if (words.size() < 2 * index + 2 || words[2 * index] != ports[index].name) {
        throw InputError(
            fmt::format("static input {} should be {}=VALUE", index + 1, ports[index].name));
      }
      read_hex(words[2 * index + 1], ports[index], header_.statics);
    }
    if (words.size() > 2 * ports.size()) {
      throw InputError(fmt::format("{} has no static input {}; remove it", header_.module,
                                   words[2 * ports.size()]));
    }
  }

  std::size_t lines_ = 0;
  VectorHeader header_;
  std::optional<Contract> contract_;
  std::int64_t cycle_ = 0;
};

}  // namespace

VectorWriter::VectorWriter(std::string path, const Contract& contract, const VectorHeader& header)
    : path_(std::move(path)), contract_(contract) {
  const std::vector<std::string> statics = transformed(
      contract.statics.ports,
      [&](const Port& port) { return port.name + "=" + hex_of(port, header.statics.data()); });
  const std::array<std::string, kHeaderKeys.size()> values{std::to_string(kVersion),
                                                           header.module,
                                                           header.instance,
                                                           text_of(header.parameters),
                                                           std::string(name_of(header.mode)),
                                                           std::to_string(header.period),
                                                           std::to_string(header.latency),
                                                           join(statics, " "),
                                                           columns_of(contract)};
  for (std::size_t line = 0; line < values.size(); ++line) {
    text_ +=
        fmt::format("{}{}{}\n", kHeaderKeys[line], values[line].empty() ? "" : " ", values[line]);
  }
}

void VectorWriter::add(const Transaction& transaction) {
  text_ += std::to_string(transaction.offered);
  for (const Port& port : contract_.request.ports)
    (text_ += ' ') += hex_of(port, transaction.request.data());
  for (const Port& port : contract_.result.ports)
    (text_ += ' ') += hex_of(port, transaction.expected.data());
  text_ += '\n';
  if (text_.size() >= kBatchBytes) save_draft();
}

void VectorWriter::save_draft() {
  if (written_to_.empty()) written_to_ = draft_.add(path_);
  std::ofstream file(written_to_, std::ios::app);
  if (!(file << text_ << std::flush)) draft_.fail(path_, errno);
  text_.clear();
}

void VectorWriter::flush() {
  save_draft();
  draft_.publish();
  written_to_ = path_;
}

void read_vectors(const std::string& path, const std::function<void(const VectorHeader&)>& start,
                  const std::function<void(Transaction)>& take) {
  Reader reader;
  bool has_transactions = false;
  for_each_line(path, "--replay", [&](std::string_view line, int number) {
    if (line.front() == '#') return;
    std::optional<Transaction> transaction;
    try {
      if (reader.has_header()) {
        transaction = reader.read_transaction(line);
      } else {
        reader.read_header_line(line);
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, number, error.what()));
    }
    if (!transaction) return;
    if (!std::exchange(has_transactions, true)) start(reader.header());
    take(std::move(*transaction));
  });
  if (!has_transactions)
    throw InputError(path + " ends before its first transaction; record it again");
}

}  // namespace inflight
