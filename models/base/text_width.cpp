#include "models/base/text_width.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

namespace inflight {

std::size_t display_width(std::string_view text) {
  const auto letters =
      icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())});
  std::size_t width = 0;
  for (std::int32_t at = 0; at < letters.length(); at = letters.moveIndex32(at, 1)) {
    const UChar32 letter = letters.char32At(at);
    if (u_hasBinaryProperty(letter, UCHAR_GRAPHEME_BASE) == 0) continue;
    const int kind = u_getIntPropertyValue(letter, UCHAR_EAST_ASIAN_WIDTH);
    width += kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
  }
  return width;
}

}  // namespace inflight
