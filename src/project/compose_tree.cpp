#include "project/compose_tree.h"

#include "base/text.h"
#include "document/source_file.h"
#include "project/limits.h"

namespace sandboxctl::project {
namespace {

using Kind = Node::Kind;

std::optional<fs::path> first_existing(const fs::path& folder, const Words& names) {
  const auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return exists(folder / name); });
  return found == names.end() ? std::nullopt : std::optional{folder / *found};
}

// Each item is split at the first of `separators`. One that has none gets no value.
void list_to_map(Node& node, const char* separators) {
  if (node.kind != Kind::list) return;
  auto map = node.derive(Kind::map);
  for (const auto& item : node.items) {
    const auto end = item.scalar().find_first_of(separators);
    auto value = end == std::string::npos ? item.derive(Kind::null)
                                          : item.derive(Kind::scalar, item.text.substr(end + 1));
    value.key = item.text.substr(0, end);
    map.at(value.key) = value;
  }
  node = std::move(map);
}

void scalar_to_map(Node& node, const std::string& key) {
  if (node.kind != Kind::scalar) return;
  auto map = node.derive(Kind::map);
  auto& value = map.at(key);
  value.kind = Kind::scalar;
  value.text = node.text;
  node = std::move(map);
}

void lengthen(Node& key) {
  if (key.key == "environment" || key.key == "labels") list_to_map(key, "=");
  if (key.key == "extra_hosts") list_to_map(key, "=:");
  if (key.key == "networks") list_to_map(key, "");
  if (key.key == "extends") scalar_to_map(key, "service");
  if (key.key == "build") scalar_to_map(key, "context");
  if (key.key == "build" && key.find("args") != nullptr) list_to_map(key.at("args"), "=");
  if (key.key == "depends_on" && key.kind == Kind::list) {
    list_to_map(key, "");
    for (auto& needed : key.items) {
      needed = needed.derive(Kind::scalar, "service_started");
      scalar_to_map(needed, "condition");
    }
  }
  if ((key.key == "env_file" || key.key == "tmpfs") && key.kind == Kind::scalar) {
    auto list = key.derive(Kind::list);
    list.items = {key};
    key = std::move(list);
  }
}

class TreeLoader {
 public:
  TreeLoader(Project& project, fs::path folder) : project_(project), folder_(std::move(folder)) {}

  Node load(const fs::path& file) {
    auto tree = read(folder_, file, folder_);
    const auto as_written = tree;
    if (tree.find("services") == nullptr) return tree;
    for (auto& service : tree.at("services").items)
      project_.attempt(service, [&] { service = extended(service, as_written, 0); });
    return tree;
  }

 private:
  std::optional<std::string> look_up(const std::string& name, document::IfUnset if_unset) {
    if (name == "PWD") return folder_;
    if (name != "COMPOSE_PROJECT_NAME") return project_.look_up(name, if_unset);
    return project_.look_up(name, document::IfUnset::has_default)
        .value_or(lower_case(folder_.filename().native()));
  }

  void expand(Node& node) {
    if (project_.skips(node.key)) return;
    for (auto& item : node.items) expand(item);
    if (node.kind != Kind::scalar) return;
    project_.attempt(node, [&] {
      node.text = document::interpolate(node.text, std::bind_front(&TreeLoader::look_up, this),
                                        project_.how_to_set_variable());
      project_.count(node.text.size());
    });
  }

  Node read(const fs::path& from, const fs::path& file, const fs::path& base) {
    auto tree = parse_compose_yaml(project_.read(from, file),
                                   {document::path_from(from, file).lexically_normal(), base});
    if (tree.kind != Kind::map && (tree.kind != Kind::null || !project_.is_task))
      document::fail_at(tree.origin->file, tree.line, "this is not a Compose file",
                        "list the containers under 'services'");
    project_.count(tree.bytes());
    expand(tree);
    if (tree.find("services") == nullptr) return tree;
    for (auto& service : tree.at("services").items) {
      for (auto& key : service.items) project_.attempt(key, [&] { lengthen(key); });
    }
    return tree;
  }

  Node extended(const Node& service, const Node& tree, std::size_t depth) {
    const auto* extends = service.find("extends");
    if (extends == nullptr) return service;
    if (depth == limits::extends_depth)
      fail(ErrorCode::limit_exceeded,
           "'extends' goes in a circle, or over " + std::to_string(depth) + " deep", "shorten the chain");
    std::string name;
    std::optional<Node> other;
    const auto read_other = [&](const Node& file) {
      const auto& base = file.origin->base;
      other = read(base, file.scalar(), document::path_from(base, file.text).parent_path());
    };
    project_.read_keys(*extends,
                       {{"service", [&](const Node& one) { name = one.scalar(); }}, {"file", read_other}});
    const auto& home = other ? *other : tree;
    const auto* services = home.find("services");
    const auto* parent = services != nullptr ? services->find(name) : nullptr;
    if (parent == nullptr) {
      if (!other && extends->find("file") != nullptr) return service;
      fail(ErrorCode::invalid_argument, "it extends " + in_quotes(name) + ", which is no service",
           "correct 'extends'");
    }
    auto whole = service.derive(Kind::map);
    whole.items = extended(*parent, home, depth + 1).items;
    project_.count(whole.bytes());
    merge(whole, service);
    return whole;
  }

  Project& project_;
  fs::path folder_;
};

}  // namespace

std::vector<fs::path> find_compose_files(const std::vector<fs::path>& named) {
  std::vector<fs::path> files;
  for (const auto& path : named) {
    const auto file = is_directory(path) ? first_existing(path, {"compose.yaml", "compose.yml",
                                                                 "docker-compose.yml", "docker-compose.yaml"})
                                         : first_existing({}, {path});
    if (!file)
      fail(ErrorCode::invalid_argument, "there is no Compose file at " + in_quotes(printable(path.string())),
           "give --compose the file, or a folder with a compose.yaml");
    const auto folder = canonical(absolute(*file).parent_path());
    files.push_back(folder / file->filename());
    const auto over =
        is_directory(path)
            ? first_existing(folder, {"compose.override.yml", "compose.override.yaml",
                                      "docker-compose.override.yml", "docker-compose.override.yaml"})
            : std::nullopt;
    if (over) files.push_back(*over);
  }
  return files;
}

Node load_compose_tree(Project& project, const std::vector<fs::path>& files) {
  const auto folder = files.front().parent_path();
  project.read_dotenv(folder);
  TreeLoader loader{project, folder};
  Node tree;
  for (const auto& file : files) merge(tree, loader.load(file));
  return tree;
}

}  // namespace sandboxctl::project
