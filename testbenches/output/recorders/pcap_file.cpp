#include "testbenches/output/recorders/pcap_file.h"

#include <cerrno>

namespace inflight {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kNanosecondMagic = 0xa1b23c4d;
constexpr unsigned kSnapLength = 65535;
constexpr unsigned kErfLinkType = 197;
constexpr unsigned kEthernetLinkType = 1;

constexpr std::size_t kErfHeaderBytes = 16;
constexpr unsigned kErfInfiniband = 21;
constexpr unsigned kErfInfinibandLink = 25;
constexpr unsigned kErfVaryingLength = 0x04;
constexpr unsigned kErfReceiveError = 0x10;
/// Wireshark's summary reads a flow-control packet as if it had an LRH and, by the low bits of its
/// FCTBS, a BTH or a GRH. It calls a shorter one malformed.
constexpr std::size_t kFlowControlRecordBytes = 48;

Octets file_header(unsigned link_type) {
  Octets header;
  append_little(header, kNanosecondMagic, 4);
  append_little(header, 2, 2);  // Version 2.4.
  append_little(header, 4, 2);
  append_little(header, 0, 8);  // No time zone or accuracy.
  append_little(header, kSnapLength, 4);
  append_little(header, link_type, 4);
  return header;
}

/// Seconds, with 32 bits on each side of the point.
std::uint64_t erf_time(Time at) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<std::uint64_t>((static_cast<Wide>(at) << 32) / kSecond);
}

}  // namespace

PcapFile::PcapFile(const fs::path& path, bool is_ethernet)
    : path_(path), is_ethernet_(is_ethernet), file_(draft_.add(path), std::ios::binary) {
  note_failure();
  if (failure_ != 0) draft_.fail(path_, failure_);
  put(file_header(is_ethernet ? kEthernetLinkType : kErfLinkType));
  flush();
}

void PcapFile::write(const Record& record) {
  const std::size_t length =
      record.is_flow_control ? kFlowControlRecordBytes : record.octets.size();
  Octets header;
  append_little(header, record.at / kSecond, 4);
  append_little(header, record.at % kSecond / kNanosecond, 4);
  const std::size_t whole = is_ethernet_ ? record.octets.size() : kErfHeaderBytes + length;
  append_little(header, whole, 4);
  append_little(header, whole, 4);
  if (is_ethernet_) {
    put(header);
    return put(record.octets);
  }

  append_little(header, erf_time(record.at), 8);
  append_big(header, record.is_flow_control ? kErfInfinibandLink : kErfInfiniband, 1);
  append_big(header,
             kErfVaryingLength | record.interface | (record.is_damaged ? kErfReceiveError : 0), 1);
  append_big(header, kErfHeaderBytes + length, 2);
  append_big(header, 0, 2);  // No record was lost.
  append_big(header, length, 2);
  put(header);
  put(record.octets);
  put(Octets(length - record.octets.size()));
}

void PcapFile::flush() {
  file_.flush();
  note_failure();
}

void PcapFile::finish(std::string_view suffix) {
  file_.close();
  note_failure();
  if (failure_ != 0) draft_.fail(path_, failure_);
  draft_.publish(suffix);
}

void PcapFile::put(const Octets& octets) {
  file_.write(reinterpret_cast<const char*>(octets.data()),
              static_cast<std::streamsize>(octets.size()));
  note_failure();
}

void PcapFile::note_failure() {
  if (!file_ && failure_ == 0) failure_ = errno != 0 ? errno : EIO;
}

}  // namespace inflight
