#include "models/base/settings_yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <map>
#include <optional>

#include "models/base/input_file.h"
#include "models/base/text.h"
#include "models/base/yaml_check.h"

namespace inflight {
namespace {

/// Deeper than any key, and shallow enough to stop an alias that contains itself.
constexpr int kDeepestSection = 8;
constexpr Bytes kMaxFile = kMiB;
constexpr int kMaxListItems = 10'000;

class SettingsReader {
 public:
  SettingsReader(Settings& settings, const std::string& name, Settings::Source source)
      : settings_(settings), name_(name), source_(source) {}

  void read_document(const YAML::Node& document) {
    if (document.IsNull()) return;
    if (!document.IsMap()) {
      throw InputError(fmt::format("{}: expected 'key: value' lines, such as 'link.rate: 400Gb/s'",
                                   place_of(document)));
    }
    // The version comes first, since a later format's keys would only confuse.
    for (const auto& item : document) {
      if (key_of(item.first) == "version") check_version(item.second);
    }
    read_section(document, "", 0);
  }

  static std::string key_of(const YAML::Node& node) { return lower_case(trim(node.Scalar())); }

  std::string place_of(const YAML::Node& node) const {
    return fmt::format("{}:{}", name_, node.Mark().line + 1);
  }

  void check_version(const YAML::Node& node) const {
    if (trim(node.Scalar()) == std::to_string(kSettingsFormatVersion)) return;
    throw InputError(
        fmt::format("{}: settings format '{}' is unknown; this release reads version {}",
                    place_of(node), node.Scalar(), kSettingsFormatVersion));
  }

 private:
  /// A list of plain values reads as those values with commas between.
  static std::optional<std::string> text_of(const YAML::Node& node) {
    if (node.IsScalar()) return node.Scalar();
    if (!node.IsSequence()) return {};
    std::vector<std::string> items;
    for (const YAML::Node& item : node) {
      if (!item.IsScalar()) return {};
      items.push_back(item.Scalar());
    }
    return join(items, ",");
  }

  void read_section(const YAML::Node& section, const std::string& prefix, int depth) {
    for (const auto& item : section) {
      const std::string key = prefix + key_of(item.first);
      const std::string place = place_of(item.first);
      if (key == "version") continue;
      if (item.second.IsMap() && depth < kDeepestSection) {
        read_section(item.second, key + ".", depth + 1);
      } else if (const std::optional<std::string> value = text_of(item.second)) {
        const auto [earlier, is_first] = places_.emplace(key, place);
        if (!is_first) {
          throw InputError(fmt::format("{}: {} was already set at {}; keep one of the two", place,
                                       key, earlier->second));
        }
        settings_.set(key, settings_.is_path(key) ? beside_this_file(*value) : *value, place,
                      source_);
      } else if (!item.second.IsNull() || !is_section(key)) {
        throw InputError(fmt::format("{}: {} needs one value; write 'key: value'", place, key));
      }
    }
  }

  std::string beside_this_file(const std::string& path) const {
    const std::filesystem::path beside = std::filesystem::path(name_).parent_path() / trim(path);
    std::error_code ignored;
    return !trim(path).empty() && std::filesystem::exists(beside, ignored) ? beside.string() : path;
  }

  /// A section whose lines are all commented out is harmless.
  bool is_section(const std::string& key) const {
    for (const Settings::Entry& entry : settings_.entries()) {
      if (starts_with(entry.spec.key, key + ".")) return true;
    }
    return false;
  }

  Settings& settings_;
  const std::string& name_;
  Settings::Source source_;
  std::map<std::string, std::string> places_;
};

/// Mends what editors and web pages do to a file, and keeps its line numbers.
std::string tidied(std::string text) {
  boost::replace_all(text, "\r\n", "\n");
  boost::replace_all(text, "\r", "\n");
  boost::replace_all(text, "\u00a0", " ");
  for (std::size_t at = 0; (at = text.find("```", at)) != std::string::npos; ++at) {
    if (at == 0 || text[at - 1] == '\n') text[at] = '#';
  }
  return text;
}

template <class Read>
void for_each_document(const std::string& yaml, const std::string& name, const Read& read) {
  try {
    const std::string text = tidied(yaml);
    require_finite_yaml(text);
    for (const YAML::Node& document : YAML::LoadAll(text)) read(document);
  } catch (const YAML::Exception& error) {
    throw InputError(
        fmt::format("{}:{}: not valid YAML ({}); write 'key: value' lines, indented with spaces",
                    name, error.mark.line + 1, error.msg));
  }
}

}  // namespace

void load_settings_text(Settings& settings, const std::string& yaml, const std::string& name,
                        Settings::Source source) {
  SettingsReader reader(settings, name, source);
  for_each_document(yaml, name,
                    [&](const YAML::Node& document) { reader.read_document(document); });
}

void load_settings_lists(
    const std::string& path, const std::string& flag, const std::vector<std::string>& lists,
    const std::function<Settings&(std::size_t, const std::string&)>& add_item) {
  Settings none;
  const SettingsReader top(none, path, Settings::Source::User);
  const auto refusal = [&](const YAML::Node& node) {
    return InputError(fmt::format("{}: expected '{}:', and under it items that begin with '- '",
                                  top.place_of(node), join(lists, ":' or '")));
  };
  int items = 0;
  for_each_document(read_yaml_file(path, flag), path, [&](const YAML::Node& document) {
    if (!document.IsMap() && !document.IsNull()) throw refusal(document);
    for (const auto& entry : document) {
      if (SettingsReader::key_of(entry.first) == "version") top.check_version(entry.second);
    }
    for (const auto& entry : document) {
      const std::string key = SettingsReader::key_of(entry.first);
      const auto list = std::find(lists.begin(), lists.end(), key);
      if (key == "version") continue;
      if (list == lists.end() || !(entry.second.IsSequence() || entry.second.IsNull()))
        throw refusal(entry.first);
      for (const YAML::Node& item : entry.second) {
        if (++items > kMaxListItems) {
          throw InputError(fmt::format("{}: that is over {} items; list fewer", top.place_of(item),
                                       kMaxListItems));
        }
        SettingsReader(add_item(list - lists.begin(), top.place_of(item)), path,
                       Settings::Source::User)
            .read_document(item);
      }
    }
  });
}

std::string read_yaml_file(const std::string& path, const std::string& flag) {
  const auto require_small = [&](Bytes size) {
    if (size <= kMaxFile) return;
    throw InputError(fmt::format("{}: over {}, too large to be meant; give {} a YAML file", path,
                                 readable_bytes(kMaxFile), flag));
  };
  std::error_code has_no_size;
  require_small(static_cast<Bytes>(std::filesystem::file_size(path, has_no_size)));
  std::string text;
  try {
    for (InputFile file(path); !file.chunk().empty(); file.advance())
      require_small(static_cast<Bytes>(text.append(file.chunk()).size()));
  } catch (const UnreadableFile& error) {
    throw InputError(fmt::format("{}; give {} a YAML file", error.what(), flag));
  }
  return tidied(text);
}

void load_settings_file(Settings& settings, const std::string& path) {
  load_settings_text(settings, read_yaml_file(path, "--config"), path, Settings::Source::User);
}

std::string yaml_scalar(const std::string& value) {
  YAML::Emitter emitter;
  emitter << value;
  return emitter.c_str();
}

}  // namespace inflight
