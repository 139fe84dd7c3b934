#include "project/devcontainer.h"

#include "base/environment.h"
#include "base/sha256.h"
#include "base/text.h"
#include "document/source_file.h"
#include "project/compose.h"
#include "project/compose_tree.h"
#include "project/devcontainer_keys.h"

namespace sandboxctl::project {
namespace {

constexpr auto metadata_label = "devcontainer.metadata";

// An expression that `value_of` does not know stays as it is.
std::string replace_expressions(
    std::string_view text, const std::function<std::optional<std::string>(const std::string&)>& value_of) {
  std::string whole;
  for (auto start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const auto end = text.find('}', start);
    if (end == std::string_view::npos) break;
    const auto value = value_of(std::string{text.substr(start + 2, end - start - 2)});
    whole.append(text.substr(0, value ? start : end + 1)).append(value.value_or(""));
    text.remove_prefix(end + 1);
    if (whole.size() > 1 * MiB)
      fail(ErrorCode::limit_exceeded, "a value expands to over 1 MiB", "shorten it");
  }
  return whole.append(text);
}

void run_on_host(const SetupCommand& command, const fs::path& folder) {
  for (const auto& argv : command.programs) {
    const auto end = run_subprocess({.argv = argv, .env = own_environment(), .cwd = folder});
    if (end.status == 0) continue;
    fail(ErrorCode::start_failed,
         "it gave the status " + std::to_string(end.status) + "\n" + end.out + end.err,
         "correct the command");
  }
}

struct Reference {
  std::string name;
  std::optional<std::string> fallback;
};

Reference variable_in(const std::string& expression) {
  const auto rest = expression.substr(expression.find(':') + 1);
  const auto colon = rest.find(':');
  return {rest.substr(0, colon),
          colon == std::string::npos ? std::nullopt : std::optional{rest.substr(colon + 1)}};
}

}  // namespace

std::optional<fs::path> devcontainer_in(const fs::path& folder) {
  std::error_code missing;
  for (const auto* place : {".devcontainer/devcontainer.json", ".devcontainer.json", "devcontainer.json"}) {
    if (exists(folder / place, missing)) return folder / place;
  }
  std::set<fs::path> inner;
  for (const auto& entry : fs::directory_iterator{folder / ".devcontainer", missing}) {
    if (exists(entry.path() / "devcontainer.json", missing)) inner.insert(entry.path() / "devcontainer.json");
  }
  return inner.empty() ? std::nullopt : std::optional{*inner.begin()};
}

fs::path find_devcontainer(const fs::path& path) {
  const auto file = is_directory(path) ? devcontainer_in(path) : std::optional{path};
  if (!file || !exists(*file))
    fail(ErrorCode::invalid_argument,
         "there is no devcontainer.json at " + in_quotes(printable(path.string())),
         "give --devcontainer the file, or a folder with .devcontainer/devcontainer.json");
  if (*file != path && file->parent_path().parent_path() == path / ".devcontainer") {
    Words choices;
    for (const auto& entry : fs::directory_iterator{path / ".devcontainer"}) {
      if (exists(entry.path() / "devcontainer.json")) choices.push_back(entry.path());
    }
    if (choices.size() > 1)
      fail(ErrorCode::invalid_argument, "the folder has several dev containers",
           "give --devcontainer one of: " + printable(join(choices, ", ")));
  }
  // A link on the way to the file must not move the project.
  const auto whole = absolute(*file).lexically_normal();
  const auto folder = folder_of_devcontainer(whole);
  return canonical(folder) / whole.lexically_relative(folder);
}

fs::path folder_of_devcontainer(const fs::path& file) {
  auto folder = file.parent_path();
  if (folder.parent_path().filename() == ".devcontainer") folder = folder.parent_path();
  return folder.filename() == ".devcontainer" ? folder.parent_path() : folder;
}

std::string with_container_variables(const std::string& value, const Environment& env) {
  return replace_expressions(value, [&](const std::string& expression) -> std::optional<std::string> {
    if (!expression.starts_with("containerEnv:")) return std::nullopt;
    const auto [name, fallback] = variable_in(expression);
    return env.contains(name) ? env.at(name) : fallback.value_or("");
  });
}

DevContainer::DevContainer(Project& project, const fs::path& file, const FeatureSource& source)
    : project_(project),
      folder_(folder_of_devcontainer(file)),
      config_(parse_jsonc(project.read({}, file), {file, file.parent_path()})) {
  if (config_.kind != Node::Kind::map)
    document::fail_at(file, 1, "this is not a JSON object", "start it with {");
  const auto* files = config_.find("dockerComposeFile");
  guest_folder_ = files != nullptr ? "/" : "/workspaces/" + folder_.filename().string();
  if (config_.find("workspaceFolder") != nullptr) {
    substitute(config_.at("workspaceFolder"));
    guest_folder_ = config_.at("workspaceFolder").text;
  }
  substitute(config_);
  if (const auto* command = config_.find("initializeCommand");
      command != nullptr && project.trusts(command->key)) {
    project.attempt(*command, [&] { run_on_host(read_setup_command(*command), folder_); });
    project.require_no_faults();
  }
  features = gather_features(project, config_, source);
  files = config_.find("dockerComposeFile");
  if (files == nullptr) return;
  project.attempt(*files, [&] {
    std::vector<fs::path> paths;
    for (const auto& name : files->texts())
      paths.push_back(project.resolve_existing(file.parent_path(), name));
    if (paths.empty() || config_.find("service") == nullptr)
      fail(ErrorCode::invalid_argument, "it needs a file, and a 'service'",
           "name the service that is the dev container");
    compose_ = load_compose_tree(project, paths);
  });
  if (!compose_) project.require_no_faults();
}

std::optional<std::string> DevContainer::value_of(const std::string& expression) {
  if (expression == "localWorkspaceFolder") return folder_;
  if (expression == "localWorkspaceFolderBasename") return folder_.filename();
  if (expression == "containerWorkspaceFolder") return guest_folder_;
  if (expression == "containerWorkspaceFolderBasename") return fs::path{guest_folder_}.filename();
  if (expression == "devcontainerId") return sha256_hex(config_.origin->file.native()).substr(0, 24);
  if (!expression.starts_with("localEnv:") && !expression.starts_with("env:")) return std::nullopt;
  const auto [name, fallback] = variable_in(expression);
  return project_.look_up(name, fallback ? document::IfUnset::has_default : document::IfUnset::is_empty)
      .value_or(fallback.value_or(""));
}

// An editor's settings have variables of their own.
void DevContainer::substitute(Node& tree) {
  if (tree.key == "customizations" || project_.skips(tree.key)) return;
  for (auto& item : tree.items) substitute(item);
  if (tree.kind != Node::Kind::scalar) return;
  project_.attempt(tree, [&] {
    tree.text = replace_expressions(tree.text, std::bind_front(&DevContainer::value_of, this));
    project_.count(tree.text.size());
  });
}

// A feature's variables are as an ENV of a Dockerfile, so each sees those before it.
std::vector<Node> DevContainer::layers(const backend::Image& image) {
  std::vector<Node> all;
  if (const auto label = image.labels.find(metadata_label);
      label != image.labels.end() && !label->second.empty()) {
    project_.count(label->second.size());
    auto metadata = parse_jsonc(label->second, {std::string{"the image's "} + metadata_label, folder_});
    all = metadata.kind == Node::Kind::list ? std::move(metadata.items) : std::vector{metadata};
  }
  auto env = image.env;
  env.emplace("PATH", default_search_path);
  const auto look_up = [&](const std::string& name, document::IfUnset /*if_unset*/) {
    return env.contains(name) ? std::optional{env.at(name)} : std::nullopt;
  };
  Environment added;
  for (auto& feature : features) {
    for (auto& variable : all.emplace_back(feature.metadata).at("containerEnv").items) {
      project_.attempt(variable, [&] {
        variable.text = document::interpolate(variable.scalar(), look_up, "set it in the image");
        added[variable.key] = env[variable.key] = variable.text;
      });
    }
    for (const auto& [name, value] : added) feature.step.env[name] = value;
  }
  for (auto& layer : all) substitute(layer);
  return all;
}

Node DevContainer::base_tree(Service& main) {
  if (!compose_) {
    main.name = "devcontainer";
    return config_.derive(Node::Kind::map);
  }
  const auto& named = *config_.find("service");
  project_.attempt(named, [&] { main.name = choose_service(*compose_, named.scalar(), false); });
  if (main.name.empty()) project_.require_no_faults();
  return *compose_;
}

std::vector<Service> DevContainer::read(Service main, const backend::Image& image) {
  auto tree = base_tree(main);
  KeyTranslator translator{project_, tree, main.name, compose_.has_value()};
  for (const auto& layer : layers(image)) project_.attempt(layer, [&] { translator.add_metadata(layer); });
  translator.add_config(config_, folder_, guest_folder_);
  setup = translator.setup;
  auto services = read_services(project_, tree, std::move(main), translator.run_services);
  if (translator.overrides_command) services.front().entrypoint = services.front().command = Words{};
  return services;
}

}  // namespace sandboxctl::project
