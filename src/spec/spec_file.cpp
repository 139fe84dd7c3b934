#include <sandboxctl/spec_file.h>

#include "base/text.h"
#include "document/lines.h"
#include "document/source_file.h"
#include "document/yaml_document.h"
#include "spec/build_secret.h"
#include "spec/resolve.h"

namespace sandboxctl {
namespace {

namespace fs = std::filesystem;
using document::YamlNode;
using Kind = YamlNode::Kind;
using Shape = SpecField::Shape;

std::string csv_field(const std::string& text) {
  std::string field = "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

// An empty file is more likely a failed download or an unsaved editor than a wish for every default.
std::string read_settings(std::vector<fs::path>& sources, const fs::path& file) {
  auto text = document::read_source(sources, file);
  if (document::trim_blanks(without_bom(text)).empty())
    document::fail_at(file, 1, "the file is empty",
                      "save its settings, or write 'version: 1' for the defaults");
  return text;
}

class SpecLoader {
 public:
  explicit SpecLoader(const fs::path& file)
      : base_(file.parent_path()), document_(read_settings(spec_.source_files, file), file) {}

  Spec load() && {
    const auto& top = document_.top();
    const auto fields = spec_fields();
    std::vector<std::string> keys{"version"};
    for (const auto& field : fields) keys.push_back(field.key);
    document_.require_first_version("version");
    document_.require_known(top, keys);
    for (const auto& field : fields) {
      if (const auto* value = find(top, field.key)) take(field, *value);
    }
    return std::move(spec_);
  }

 private:
  void take(const SpecField& field, const YamlNode& value) {
    if (field.shape == Shape::pairs && value.kind == Kind::map) {
      for (std::size_t at = 0; at < value.items.size(); at += 2) {
        const auto& name = *value.items[at];
        if (contains(name.text, "="))
          document_.refuse(name, in_quotes(name.text) + " is not a name", "write NAME: VALUE");
        set(field, name, name.text + "=" + document_.scalar(name.text, *value.items[at + 1]));
      }
    } else if (value.kind == Kind::list && (field.shape == Shape::list || field.shape == Shape::pairs)) {
      for (const auto& item : value.items) {
        set(field, *item,
            field.key == "mounts" && item->kind == Kind::map ? long_mount(*item)
                                                             : document_.scalar(field.key, *item));
      }
    } else {
      set(field, value, document_.scalar(field.key, value));
    }
  }

  [[nodiscard]] std::string long_mount(const YamlNode& map) const {
    const std::vector<std::string> keys{"host", "guest", "mode"};
    document_.require_known(map, keys);
    std::vector<std::string> parts;
    for (const auto& key : keys) {
      if (const auto* value = find(map, key))
        parts.push_back(csv_field(key + "=" + document_.scalar(key, *value)));
    }
    return join(parts, ",");
  }

  // The value is also checked in a spec of its own, so that a bad one is told with its line.
  void set(const SpecField& field, const YamlNode& node, const std::string& value) {
    try {
      field.set(spec_, value, base_);
      if (field.key == "env_files") return;
      Spec alone;
      field.set(alone, value, base_);
      spec::check_values(alone);
    } catch (const Error& error) {
      document::fail_at(document_.file(), node.line, field.key + ": " + error.what(), error.hint(),
                        error.code());
    }
  }

  Spec spec_;
  fs::path base_;
  document::YamlDocument document_;
};

std::vector<fs::path> paths_outside(const fs::path& folder, const Spec& spec, const fs::path& own_file) {
  auto paths = spec.source_files;
  for (const auto& mount : spec.mounts) paths.push_back(mount.host);
  for (const auto& tool : spec.tools)
    paths.insert(paths.end(), tool.source_files.begin(), tool.source_files.end());
  if (!spec.build.empty()) paths.push_back(spec.build);
  if (!spec.devcontainer.empty()) paths.push_back(spec.devcontainer);
  paths.insert(paths.end(), spec.compose.begin(), spec.compose.end());
  for (const auto& text : spec.build_secrets) {
    if (const auto secret = spec::parse_build_secret(text); !secret.file.empty())
      paths.push_back(secret.file);
  }
  if (spec.policy) paths.push_back(spec.policy->file);
  std::erase_if(paths, [&](const fs::path& path) {
    std::error_code told_by_the_start;
    return workspace::is_within(fs::weakly_canonical(path, told_by_the_start), folder) ||
           fs::equivalent(path, own_file, told_by_the_start);
  });
  return paths;
}

}  // namespace

Spec load_spec(const fs::path& file) {
  auto spec = SpecLoader{file}.load();
  for (auto& mount : spec.mounts) mount.host = fs::absolute(mount.host);
  if (!spec.build.empty()) spec.build = fs::absolute(spec.build);
  if (!spec.devcontainer.empty()) spec.devcontainer = fs::absolute(spec.devcontainer);
  for (auto& path : spec.compose) path = fs::absolute(path);
  if (spec.policy) spec.policy->file = fs::absolute(spec.policy->file);
  spec.stray_paths = paths_outside(fs::weakly_canonical(fs::absolute(file).parent_path()), spec, file);
  return spec;
}

Policy load_policy(const fs::path& file) { return {document::read_source(file), file}; }

}  // namespace sandboxctl
