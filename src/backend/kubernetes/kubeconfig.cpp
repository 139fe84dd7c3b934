#include "backend/kubernetes/kubeconfig.h"

#include <algorithm>
#include <list>
#include <map>

#include "base/environment.h"
#include "base/text.h"
#include "document/yaml_document.h"

namespace sandboxctl::backend::kubernetes {
namespace {

namespace fs = std::filesystem;
using document::YamlDocument;
using document::YamlNode;

constexpr auto service_account = "/var/run/secrets/kubernetes.io/serviceaccount";

// A map in one of the files. Keys that we do not know are kubectl's business.
struct Entry {
  const YamlDocument* document;
  const YamlNode* map;

  [[nodiscard]] std::optional<Entry> part(const std::string& key) const {
    const auto* node = find(*map, key);
    return node != nullptr ? std::optional{entry_at(*node, key)} : std::nullopt;
  }

  [[nodiscard]] std::vector<Entry> parts(const std::string& key) const {
    std::vector<Entry> entries;
    for (const auto* node : items_of(*map, key)) entries.push_back(entry_at(*node, key));
    return entries;
  }

  [[nodiscard]] std::string text(const std::string& key) const {
    const auto* node = find(*map, key);
    return node != nullptr ? document->scalar(key, *node) : "";
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const {
    std::vector<std::string> all;
    for (const auto* node : items_of(*map, key)) all.push_back(document->scalar(key, *node));
    return all;
  }

  [[nodiscard]] bool flag(const std::string& key) const {
    bool value = false;
    document->take(*map, key, value, document::parse_switch);
    return value;
  }

  [[nodiscard]] fs::path path(const std::string& key) const {
    return text(key).empty() ? "" : fs::absolute(document->file()).parent_path() / text(key);
  }

  [[nodiscard]] std::string pem(const std::string& key) const {
    if (auto encoded = text(key + "-data"); !encoded.empty()) {
      std::erase_if(encoded, [](char letter) { return contains(" \r\n", {&letter, 1}); });
      if (auto decoded = from_base64(encoded)) return std::move(*decoded);
      refuse(key + "-data is not base64", "fetch the kubeconfig again");
    }
    if (text(key).empty()) return {};
    return document->at(*find(*map, key), key, [&] { return document::read_source(path(key)); });
  }

  [[noreturn]] void refuse(const std::string& message, const std::string& hint) const {
    document->refuse(*map, message, hint);
  }

 private:
  [[nodiscard]] Entry entry_at(const YamlNode& node, const std::string& key) const {
    if (node.kind != YamlNode::Kind::map)
      document->refuse(node, key + " needs keys and values", "check the file with 'kubectl config view'");
    return {document, &node};
  }
};

std::vector<fs::path> kubeconfig_files() {
  const auto listed = variable("KUBECONFIG").value_or(variable("HOME").value_or("") + "/.kube/config");
  std::vector<fs::path> files;
  std::error_code closed;
  for (const fs::path file : split(listed, ':')) {
    if (fs::exists(file, closed)) files.push_back(file);
  }
  return files;
}

// Of several files, the first to have a name wins.
class Kubeconfig {
 public:
  Kubeconfig() {
    for (const auto& file : kubeconfig_files()) {
      const auto& document = documents_.emplace_back(document::read_source(file, 4 * MiB), file);
      const Entry top{&document, &document.top()};
      if (current_context.empty()) current_context = top.text("current-context");
      for (const std::string kind : {"cluster", "context", "user"}) {
        for (const auto& item : top.parts(kind + "s"))
          entries_[kind].emplace(item.text("name"), item.part(kind).value_or(item));
      }
    }
  }

  bool has(const std::string& kind, const std::string& name) { return entries_[kind].contains(name); }

  Entry get(const std::string& kind, const std::string& name) {
    if (has(kind, name)) return entries_[kind].at(name);
    fail(ErrorCode::invalid_argument, "the kubeconfig has no " + kind + " " + in_quotes(printable(name)),
         "see them with 'kubectl config get-" + kind + "s'" +
             (kind == "context" ? "; a namespace alone is written k8s:///NAMESPACE" : ""));
  }

  std::string current_context;

 private:
  std::list<YamlDocument> documents_;
  std::map<std::string, std::map<std::string, Entry>> entries_;
};

Plugin read_plugin(const Entry& exec) {
  const auto command = exec.text("command");
  if (command.empty()) exec.refuse("exec has no command", "name the program that prints the credential");
  Plugin plugin{.argv = exec.texts("args"),
                .api_version = exec.text("apiVersion"),
                .install_hint = exec.text("installHint"),
                .wants_cluster = exec.flag("provideClusterInfo")};
  plugin.argv.insert(plugin.argv.begin(), contains(command, "/") ? exec.path("command").string() : command);
  for (const auto& one : exec.parts("env")) plugin.env.push_back(one.text("name") + "=" + one.text("value"));
  return plugin;
}

void read_user(const Entry& user, Access& access) {
  for (const auto* key : {"auth-provider", "username", "as-user-extra"}) {
    if (find(*user.map, key) != nullptr)
      user.refuse(in_quotes(key) + " is not supported",
                  "use a token, a client certificate or an exec plugin");
  }
  access.credential = {user.text("token"), user.pem("client-certificate"), user.pem("client-key")};
  access.token_file = user.path("tokenFile");
  if (const auto exec = user.part("exec")) access.plugin = read_plugin(*exec);
  for (const auto& [key, header] : {std::pair{"as", "User"}, {"as-uid", "Uid"}, {"as-groups", "Group"}}) {
    for (const auto& value : user.texts(key))
      access.headers.push_back(std::string{"Impersonate-"} + header + ": " + value);
  }
}

Access access_by_context(Kubeconfig& config, const std::string& name) {
  const auto context = config.get("context", name);
  const auto cluster = config.get("cluster", context.text("cluster"));
  Access access{.server = cluster.text("server"),
                .name_space = context.text("namespace"),
                .authority = cluster.pem("certificate-authority"),
                .verifies = !cluster.flag("insecure-skip-tls-verify"),
                .server_name = cluster.text("tls-server-name"),
                .proxy = cluster.text("proxy-url")};
  if (!access.server.starts_with("https://") && !access.server.starts_with("http://"))
    cluster.refuse("the cluster's server is not a URL", "write server: https://HOST:PORT");
  while (access.server.ends_with('/')) access.server.pop_back();
  if (const auto user = context.text("user"); !user.empty()) read_user(config.get("user", user), access);
  return access;
}

Access access_from_inside() {
  const fs::path folder = service_account;
  const auto host = variable("KUBERNETES_SERVICE_HOST");
  if (!host || !fs::exists(folder / "token")) {
    fail(ErrorCode::invalid_argument, "there is no kubeconfig with a current context, and no service account",
         "set KUBECONFIG, or name a context as k8s://CONTEXT");
  }
  return {.server = "https://" + (contains(*host, ":") ? "[" + *host + "]" : *host) + ":" +
                    variable("KUBERNETES_SERVICE_PORT").value_or("443"),
          .name_space = std::string{trim(document::read_source(folder / "namespace"))},
          .authority = document::read_source(folder / "ca.crt"),
          .token_file = folder / "token"};
}

}  // namespace

Access find_access(std::string_view url) {
  Kubeconfig config;
  std::string context{url.substr(scheme.size())};
  std::string name_space;
  // A context's own name may have a slash, as those of EKS do.
  if (const auto slash = context.rfind('/'); slash != std::string::npos && !config.has("context", context)) {
    name_space = context.substr(slash + 1);
    context.erase(slash);
  }
  if (context.empty()) context = config.current_context;
  auto access = context.empty() ? access_from_inside() : access_by_context(config, context);
  if (!name_space.empty()) access.name_space = name_space;
  if (access.name_space.empty()) access.name_space = "default";
  if (access.name_space.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    fail(ErrorCode::invalid_argument, in_quotes(printable(access.name_space)) + " cannot be a namespace",
         "use a-z, 0-9 and -");
  }
  return access;
}

}  // namespace sandboxctl::backend::kubernetes
