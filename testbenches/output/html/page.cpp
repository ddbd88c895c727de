#include "testbenches/output/html/page.h"

#include <boost/json/serialize.hpp>

#include "models/base/containers.h"

namespace inflight::html {

// cmake/EmbedPage.cmake makes these of the files in page/.
extern const char kPageBeforeData[];
extern const char kPageAfterData[];

namespace {

/// Room for the account of an RTL mismatch.
constexpr std::size_t kMaxText = 8000;

void cut_long_texts(json::value& value) {
  if (json::array* array = value.if_array()) {
    for (json::value& item : *array) cut_long_texts(item);
  } else if (json::object* object = value.if_object()) {
    for (auto& field : *object) cut_long_texts(field.value());
  } else if (json::string* text = value.if_string(); text && text->size() > kMaxText) {
    text->resize(kMaxText);
    text->append("... (cut)");
  }
}

}  // namespace

std::string page_with(json::value data) {
  cut_long_texts(data);
  std::string page = kPageBeforeData;
  // Without a "<", no text can end the script element or start a comment in it.
  for (const char letter : json::serialize(data)) {
    if (letter == '<') {
      page += "\\u003c";
    } else {
      page += letter;
    }
  }
  return page + kPageAfterData;
}

}  // namespace inflight::html
