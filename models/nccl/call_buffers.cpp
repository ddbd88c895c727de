#include "models/nccl/call_buffers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "models/base/errors.h"

namespace inflight {

void CallOutputs::open(int member, Bytes size) {
  const auto pages = static_cast<std::size_t>(divide_up(size, kPageBytes));
  outputs_.resize(std::max<std::size_t>(outputs_.size(), member + 1));
  outputs_[member] = {size, std::vector<std::shared_ptr<Page>>(pages)};
  first_whole_.resize(std::max(first_whole_.size(), pages));
}

template <class Action>
void CallOutputs::for_each_page(int member, Bytes offset, Bytes bytes, const Action& action) const {
  if (bytes > 0 && (offset < 0 || offset + bytes > outputs_.at(member).size)) {
    throw InternalError(
        fmt::format("member {} has no {} bytes of output at {}", member, bytes, offset));
  }
  for (Bytes done = 0; done < bytes;) {
    const Bytes within = (offset + done) % kPageBytes;
    const Bytes piece = std::min(kPageBytes - within, bytes - done);
    action((offset + done) / kPageBytes, within, piece, done);
    done += piece;
  }
}

void CallOutputs::write(int member, Bytes offset, Bytes bytes, const std::byte* data) {
  Output& output = outputs_.at(member);
  for_each_page(member, offset, bytes, [&](Bytes index, Bytes within, Bytes piece, Bytes done) {
    std::shared_ptr<Page>& page = output.pages[index];
    if (page.use_count() != 1) {
      const Bytes size = std::min(kPageBytes, output.size - index * kPageBytes);
      Page own{std::unique_ptr<std::byte[]>(new std::byte[size]), size, size};
      if (piece < size) read(member, index * kPageBytes, size, own.data.get());
      page = std::make_shared<Page>(std::move(own));
    }
    std::copy_n(data + done, piece, page->data.get() + within);
    if ((page->unwritten -= piece) == 0) share_if_equal(index, page);
  });
}

void CallOutputs::share_if_equal(std::size_t index, std::shared_ptr<Page>& page) {
  std::shared_ptr<Page>& first = first_whole_[index];
  if (!first) {
    first = page;
  } else if (first->size == page->size &&
             std::memcmp(first->data.get(), page->data.get(), page->size) == 0) {
    page = first;
  }
}

void CallOutputs::visit(int member, Bytes offset, Bytes bytes, const Visitor& visitor) const {
  static const std::vector<std::byte> zeros(kPageBytes);
  for_each_page(member, offset, bytes, [&](Bytes index, Bytes within, Bytes piece, Bytes done) {
    const std::shared_ptr<Page>& page = outputs_[member].pages[index];
    visitor(offset + done, piece, (page ? page->data.get() : zeros.data()) + within);
  });
}

void CallOutputs::read(int member, Bytes offset, Bytes bytes, std::byte* data) const {
  visit(member, offset, bytes, [&](Bytes at, Bytes piece, const std::byte* held) {
    std::copy_n(held, piece, data + (at - offset));
  });
}

bool CallOutputs::share_all_pages(int member, int other) const {
  const Output& a = outputs_.at(member);
  const Output& b = outputs_.at(other);
  return a.size == b.size && a.pages == b.pages;
}

}  // namespace inflight
