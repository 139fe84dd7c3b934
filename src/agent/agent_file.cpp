#include "agent/agent_file.h"

#include <algorithm>

#include <sandboxctl/agent.h>
#include <sandboxctl/text.h>

#include "agent/program.h"
#include "base/sha256.h"
#include "base/text.h"
#include "spec/tool_file.h"
#include "wire/requests.h"

namespace sandboxctl {
namespace embedded {
std::string_view agent_definitions();
}

namespace agent {
namespace {

using document::YamlDocument;
using document::YamlNode;

std::string parse_plain_name(const std::string& text) {
  wire::validate_name(text, "name");
  return text;
}

std::string parse_inner_path(const std::string& text) {
  const auto parts = split(text, '/');
  if (printable(text) != text ||
      std::ranges::any_of(parts, [](auto part) { return part.empty() || part == "." || part == ".."; }))
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a path within a folder",
         "write a relative path, with no '..'");
  return text;
}

std::vector<std::string> texts_at(const YamlDocument& document, const YamlNode& map, const std::string& key) {
  std::vector<std::string> texts;
  for (const auto* item : document::items_of(map, key)) texts.push_back(document.scalar(key, *item));
  return texts;
}

ProgramSource read_program(const YamlDocument& document, const YamlNode& node) {
  document.require_map(node, {"name", "package", "version", "folder", "path", "marker"}, "name");
  ProgramSource source;
  document.take(node, "name", source.name, parse_plain_name);
  source.path = source.name;
  document.take(node, "package", source.package, parse_plain_name);
  document.take(node, "version", source.version, parse_plain_name);
  document.take(node, "folder", source.folder, parse_inner_path);
  document.take(node, "path", source.path, parse_inner_path);
  document.take(node, "marker", source.marker, parse_inner_path);
  if (source.package.empty() != source.version.empty() || source.package.empty() != source.folder.empty())
    document.refuse(node, "'package', 'version' and 'folder' go together", "give all three, or none");
  return source;
}

LoginChoice read_login_choice(const YamlDocument& document, const YamlNode& node) {
  document.require_map(node, {"inference", "models", "unless_set"}, "inference");
  return {std::make_shared<YamlNode>(*find(node, "inference")), texts_at(document, node, "models"),
          texts_at(document, node, "unless_set")};
}

Environment read_variables(const YamlDocument& document, const YamlNode& node) {
  if (node.kind != YamlNode::Kind::map) document.refuse(node, "'env' must be a map", "write NAME: VALUE");
  Environment env;
  for (std::size_t at = 0; at < node.items.size(); at += 2)
    env[node.items[at]->text] = document.scalar("env", *node.items[at + 1]);
  document.at(node, "env", [&] { wire::validate_environment(env); });
  return env;
}

std::vector<Agent> parse_builtin_agents() {
  std::vector<Agent> agents;
  for (const auto text : split(embedded::agent_definitions(), '\f')) {
    if (!trim(text).empty()) agents.push_back(parse_agent(text, "a built-in agent"));
  }
  std::ranges::sort(agents, {}, &Agent::name);
  return agents;
}

}  // namespace

Agent parse_agent(std::string_view text, const std::filesystem::path& file) {
  const YamlDocument document{text, file};
  const auto& top = document.top();
  document.require_first_version("format");
  document.require_known(top, {"format", "name", "program", "packages", "install_commands", "verify_commands",
                               "env", "logins", "login_hint", "conversation", "start"});
  for (const std::string key : {"name", "logins", "start"}) {
    if (find(top, key) == nullptr)
      document.refuse(top, in_quotes(key) + " is missing", "add it, as docs/reference/agents.md shows");
  }
  Agent agent{.file = file, .digest = sha256_hex(text), .login_hint = "provide one of those"};
  document.take(top, "name", agent.name, parse_plain_name);
  document.take(top, "login_hint", agent.login_hint, std::identity{});
  document.take(top, "conversation", agent.conversation, parse_inner_path);
  document.take(top, "start", agent.start, std::identity{});
  if (const auto* node = find(top, "program")) agent.program = read_program(document, *node);
  if (const auto* node = find(top, "env")) agent.env = read_variables(document, *node);
  for (const auto* node : document::items_of(top, "logins"))
    agent.logins.push_back(read_login_choice(document, *node));
  if (agent.logins.empty()) document.refuse(top, "'logins' is empty", "add a way to reach the model");
  Tool tool{.name = agent.name,
            .description = "The agent " + agent.name,
            .packages = spec::read_per_distribution(document, "packages"),
            .install = spec::read_per_distribution(document, "install_commands"),
            .verify = spec::read_per_distribution(document, "verify_commands")};
  if (!tool.packages.empty() || !tool.install.empty() || !tool.verify.empty())
    agent.installation = std::move(tool);
  return agent;
}

Agent load_agent(const std::string& name_or_file) {
  if (spec::names_a_file(name_or_file)) {
    const auto file = std::filesystem::absolute(name_or_file).lexically_normal();
    std::vector<std::filesystem::path> sources;
    auto agent = parse_agent(document::read_source(sources, file), file);
    agent.source_files = std::move(sources);
    return agent;
  }
  for (auto& agent : parse_builtin_agents()) {
    if (agent.name == name_or_file) return std::move(agent);
  }
  fail(ErrorCode::invalid_argument, "there is no built-in agent " + in_quotes(printable(name_or_file)),
       "use one of " + join(builtin_agents(), ", ") + "; or an agent's YAML file");
}

std::string start_script(const Agent& agent) {
  return "set -e; mode=$1 prompt=$2 model=$3 continues=$4 program=" +
         shell_quote(agent.program ? program_path(*agent.program) : "") + "; shift 4\n" + agent.start + "\n";
}

}  // namespace agent

std::vector<std::string> builtin_agents() {
  std::vector<std::string> names;
  std::ranges::transform(agent::parse_builtin_agents(), std::back_inserter(names), &agent::Agent::name);
  return names;
}

}  // namespace sandboxctl
