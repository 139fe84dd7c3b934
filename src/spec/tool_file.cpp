#include "spec/tool_file.h"

#include <algorithm>

#include "base/text.h"
#include "document/source_file.h"
#include "spec/resolve.h"

namespace sandboxctl {
namespace embedded {
std::string_view tool_definitions();
}

namespace {

namespace fs = std::filesystem;
using document::YamlNode;
using Kind = YamlNode::Kind;

// An alias of a list within a list stands for its items.
std::vector<std::string> flat_texts(const document::YamlDocument& document, const std::string& key,
                                    const YamlNode* node) {
  if (node == nullptr || node->kind == Kind::null) return {};
  if (node->kind != Kind::list) return {document.scalar(key, *node)};
  std::vector<std::string> all;
  for (const auto& item : node->items)
    std::ranges::move(flat_texts(document, key, item.get()), std::back_inserter(all));
  return all;
}

class ToolLoader {
 public:
  ToolLoader(std::string_view text, const fs::path& file) : document_(text, file) {}

  Tool load(std::vector<fs::path> source_files = {}) && {
    tool_.source_files = std::move(source_files);
    document_.require_first_version("format");
    // Microbots ignores other keys, and files keep their anchors under them. A typo would lose commands.
    document_.require_known(
        document_.top(),
        {"format", "name", "description", "usage_instructions_to_llm", "tool_type", "parameters", "needs",
         "env_variables", "files_to_copy", "packages", "install_commands", "verify_commands",
         "setup_commands", "uninstall_commands", "uninstall_packages"},
        2);
    tool_.name = required(document_.top(), "name");
    tool_.description = required(document_.top(), "description");
    tool_.usage = required(document_.top(), "usage_instructions_to_llm");
    require_internal();
    tool_.needs = texts("needs", find(document_.top(), "needs"));
    tool_.env_variables = texts("env_variables", find(document_.top(), "env_variables"));
    tool_.packages = lists("packages");
    tool_.install = lists("install_commands");
    tool_.verify = lists("verify_commands");
    tool_.setup = lists("setup_commands");
    tool_.uninstall = lists("uninstall_commands");
    tool_.uninstall_packages = lists("uninstall_packages");
    if (const auto* files = find(document_.top(), "files_to_copy")) take_files(*files);
    try {
      spec::check_tool(tool_);
    } catch (const Error& error) {
      fail(error.code(), printable(document_.file().string()) + ": " + error.what(), error.hint());
    }
    return std::move(tool_);
  }

 private:
  [[nodiscard]] const std::string& required(const YamlNode& map, const std::string& key) const {
    if (const auto* value = find(map, key)) return document_.scalar(key, *value);
    document_.refuse(map, in_quotes(key) + " is missing", "add it, as docs/reference/tools.md shows");
  }

  void require_internal() const {
    const auto& type = required(document_.top(), "tool_type");
    if (type == "internal") return;
    document_.refuse(*find(document_.top(), "tool_type"),
                     type == "external" ? "an external tool would run on the host, outside the sandbox"
                                        : in_quotes(type) + " is not a tool's type",
                     "write 'tool_type: internal' to have it installed in the sandbox");
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& key, const YamlNode* node) const {
    return flat_texts(document_, key, node);
  }

  [[nodiscard]] PerDistribution lists(const std::string& key) const {
    return spec::read_per_distribution(document_, key);
  }

  void take_files(const YamlNode& files) {
    const auto is_map = [](const auto& item) { return item->kind == Kind::map; };
    if (files.kind != Kind::list || !std::ranges::all_of(files.items, is_map)) {
      document_.refuse(files, "'files_to_copy' is not a list of maps",
                       "give each a src, a dest and permissions");
    }
    for (const auto& item : files.items) {
      const auto permissions = parse_integer<unsigned>(required(*item, "permissions")).value_or(8);
      if (permissions > 7)
        document_.refuse(*item, "'permissions' is not from 0 to 7", "write 7 for a program");
      const auto source = document::path_from(document_.file().parent_path(), required(*item, "src"));
      tool_.files.push_back({.content = document::read_source(tool_.source_files, source, 64 * MiB),
                             .destination = workspace::normal_guest_path("/" + required(*item, "dest")),
                             .permissions = permissions});
    }
  }

  document::YamlDocument document_;
  Tool tool_;
};

}  // namespace

bool spec::names_a_file(std::string_view name_or_file) {
  return contains(name_or_file, "/") || name_or_file.ends_with(".yaml") || name_or_file.ends_with(".yml");
}

PerDistribution spec::read_per_distribution(const document::YamlDocument& document, const std::string& key) {
  const auto* node = find(document.top(), key);
  if (node == nullptr) return {};
  if (node->kind != Kind::map) return {{"default", flat_texts(document, key, node)}};
  PerDistribution all;
  for (std::size_t at = 0; at < node->items.size(); at += 2)
    all[lower_case(node->items[at]->text)] = flat_texts(document, key, node->items[at + 1].get());
  return all;
}

std::vector<Tool> builtin_tools() {
  std::vector<Tool> tools;
  for (const auto text : split(embedded::tool_definitions(), '\f')) {
    if (!trim(text).empty()) tools.push_back(ToolLoader{text, "a built-in tool"}.load());
  }
  std::ranges::sort(tools, {}, &Tool::name);
  return tools;
}

Tool load_tool(const std::string& name_or_file, const fs::path& base) {
  if (spec::names_a_file(name_or_file)) {
    const auto file = document::path_from(base, name_or_file);
    std::vector<fs::path> sources;
    const auto text = document::read_source(sources, file);
    return ToolLoader{text, file}.load(sources);
  }
  std::vector<std::string> names;
  for (auto& tool : builtin_tools()) {
    if (tool.name == name_or_file) return std::move(tool);
    names.push_back(tool.name);
  }
  fail(ErrorCode::invalid_argument, "there is no built-in tool " + in_quotes(printable(name_or_file)),
       "use one of " + join(names, ", ") + "; a YAML file; or --package");
}

}  // namespace sandboxctl
