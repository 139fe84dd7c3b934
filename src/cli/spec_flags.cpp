#include "spec_flags.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace sandboxctl::cli {
namespace {

// A flag replaces the file's mount at the same place, its tool of the same name, and its choice between an
// image and a Dockerfile. Other lists grow.
class Overrider {
 public:
  explicit Overrider(Spec& spec) : spec_(spec) {}

  void load(const std::string& file) {
    if (std::exchange(is_loaded_, true))
      fail(ErrorCode::invalid_argument, "it was given twice", "name one file");
    spec_ = load_spec(file);
    mounts_from_file_ = spec_.mounts.size();
    tools_from_file_ = spec_.tools.size();
  }

  void set(const SpecField& field, const std::string& value) {
    if ((field.key == "image" || field.key == "build") && !std::exchange(has_image_flag_, true)) {
      spec_.image = Spec{}.image;
      spec_.build.clear();
    }
    field.set(spec_, field.shape == SpecField::Shape::on_off ? "true" : value, {});
    if (field.key == "tools")
      let_last_win(spec_.tools, tools_from_file_, [](const Tool& tool) { return tool.name; });
    if (field.key == "mounts") {
      let_last_win(spec_.mounts, mounts_from_file_, [](const Mount& mount) {
        return (std::filesystem::path{mount.guest} / "").lexically_normal();
      });
    }
  }

 private:
  template <typename Item, typename Key>
  static void let_last_win(std::vector<Item>& items, std::size_t from_file, Key key) {
    const auto end = items.begin() + static_cast<std::ptrdiff_t>(from_file);
    const auto replaced = std::ranges::find(items.begin(), end, key(items.back()), key);
    if (replaced == end) return;
    *replaced = items.back();
    items.pop_back();
  }

  Spec& spec_;
  bool is_loaded_ = false, has_image_flag_ = false;
  std::size_t mounts_from_file_ = 0, tools_from_file_ = 0;
};

}  // namespace

// Flags take effect in the order of this list, wherever they stand on the command line.
std::vector<Flag> spec_flags(Spec& spec, const std::vector<std::string>& only_keys) {
  const auto overrider = std::make_shared<Overrider>(spec);
  std::vector<Flag> flags{{"-f,--file", "FILE", "Read these settings from a sandbox.yaml; flags win",
                           [overrider](const std::string& file) { overrider->load(file); }}};
  for (auto& field : spec_fields()) {
    if (!only_keys.empty() && std::ranges::count(only_keys, field.key) == 0) continue;
    flags.push_back({field.flag, field.value_name, field.help,
                     [overrider, field](const std::string& value) { overrider->set(field, value); }});
  }
  if (!only_keys.empty()) return flags;
  // This is no key of sandbox.yaml, which lies in the same repository as the files that it would trust.
  flags.push_back({"--trust-key", "KEY",
                   "Allow such a file's build.network, external, features or initializeCommand",
                   [&spec](const std::string& key) { spec.trusted_keys.push_back(key); }});
  // Not keys of sandbox.yaml, since a token is for one sandbox.
  const auto link = [&spec]() -> BridgeLink& { return spec.bridge ? *spec.bridge : spec.bridge.emplace(); };
  flags.push_back({"--bridge-url", "URL", "Let it use a bridge that is running, as bridge.local",
                   [link](const std::string& url) { link().url = url; }});
  flags.push_back({"--token-file", "FILE", "With this caller's token, which stays on the host",
                   [link](const std::string& file) { link().token_file = file; }});
  return flags;
}

}  // namespace sandboxctl::cli
