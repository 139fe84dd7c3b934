#include "policy/policy_file.h"

#include "base/names.h"
#include "document/source_file.h"
#include "document/yaml_document.h"
#include "policy/limits.h"
#include "policy/profiles.h"
#include "workspace/mounts.h"

namespace sandboxctl::policy {
namespace {

namespace fs = std::filesystem;
using document::YamlNode;
using Keys = std::vector<std::string>;

std::string as_written(std::string_view text) { return std::string{text}; }

template <typename Integer>
Integer parse_count(std::string_view text) {
  if (const auto count = parse_integer<Integer>(text)) return *count;
  fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a number that fits", "write a whole number");
}

auto name_of(std::string_view more_letters) {
  return [more_letters](std::string_view text) {
    const auto letters = "abcdefghijklmnopqrstuvwxyz0123456789" + std::string{more_letters};
    if (!text.empty() && lower_case(text).find_first_not_of(letters) == std::string::npos)
      return std::string{text};
    fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a name",
         "use letters, digits and " + in_quotes(more_letters));
  };
}

net::Url parse_base_url(std::string_view text) {
  auto url = net::parse_url(text);
  if (!url.query.empty()) fail(ErrorCode::invalid_argument, "the URL has a query", "leave it out");
  return url;
}

constexpr std::string_view tcp_scheme = "tcp://";

net::Site parse_tcp_url(std::string_view text) {
  text.remove_prefix(tcp_scheme.size());
  auto site = net::parse_site(text, false);
  if (!text.ends_with(":" + std::to_string(site.port)))
    fail(ErrorCode::invalid_argument, "the URL has no port", "write tcp://HOST:PORT");
  return site;
}

class PolicyReader {
 public:
  PolicyReader(const Policy& policy, const RemoteFinder& remotes)
      : folder_(fs::absolute(policy.file.empty() ? "policy" : policy.file).parent_path()),
        document_(policy.text, policy.file.empty() ? "policy" : policy.file),
        remotes_(remotes) {}

  Rules read() {
    const auto& top = document_.top();
    document_.require_first_version("version");
    document_.require_known(
        top, {"version", "allow", "registries", "providers", "inference", "services", "filesystem"});
    Rules rules;
    for (const auto* node : items(top, "allow"))
      rules.allow.push_back(rule(*node, "allow[" + std::to_string(rules.allow.size() + 1) + "]", true));
    for (const auto& ready_made : each(top, "registries", registry_rules))
      rules.allow.insert(rules.allow.end(), ready_made.begin(), ready_made.end());
    for (const auto* node : items(top, "providers")) {
      if (auto found = provider(*node)) rules.providers.push_back(std::move(*found));
    }
    if (const auto* node = find(top, "inference")) rules.inference = inference(*node);
    if (const auto* node = find(top, "services")) rules.services = services(*node);
    if (const auto* node = find(top, "filesystem")) rules.filesystem = filesystem(*node);
    return rules;
  }

 private:
  // Aliases can make a small file hold very many.
  std::vector<const YamlNode*> items(const YamlNode& map, const std::string& key) {
    auto all = document::items_of(map, key);
    item_count_ += all.size();
    if (item_count_ > limits::policy_items) {
      document_.refuse(*find(map, key),
                       "the policy has over " + std::to_string(limits::policy_items) + " items",
                       "cover several with a wildcard");
    }
    return all;
  }

  template <typename Parser, typename Value = std::invoke_result_t<Parser, std::string>>
  std::vector<Value> each(const YamlNode& map, const std::string& key, Parser parse,
                          const std::vector<Value>& fallback = {}) {
    if (find(map, key) == nullptr) return fallback;
    std::vector<Value> values;
    for (const auto* node : items(map, key)) values.push_back(document_.parsed(*node, key, parse));
    return values;
  }

  [[nodiscard]] auto host_path() const {
    return [this](const std::string& text) { return document::path_from(folder_, text).lexically_normal(); };
  }

  void refuse_for_tcp(const YamlNode& node, const Keys& keys) const {
    for (const auto& key : keys) {
      if (const auto* found = find(node, key))
        document_.refuse(*found, in_quotes(key) + " cannot apply to TCP, whose bytes are not read",
                         "leave it out");
    }
  }

  Login login(const YamlNode& node) {
    document_.require_map(node, {"file", "access_token", "refresh_token", "id_token", "expires_at",
                                 "refreshed_at", "headers", "token_url", "client_id", "locks"});
    const Keys for_refresh{"refresh_token", "token_url", "client_id"};
    Keys needed{"file", "access_token"};
    if (std::ranges::any_of(for_refresh, [&](const auto& key) { return find(node, key) != nullptr; }))
      needed.insert(needed.end(), for_refresh.begin(), for_refresh.end());
    for (const auto& key : needed) {
      if (find(node, key) == nullptr) document_.refuse(node, "the login lacks " + in_quotes(key), "add it");
    }
    Login made;
    made.locks = each(node, "locks", host_path());
    document_.take(node, "file", made.file, host_path());
    document_.take(node, "token_url", made.token_url, parse_base_url);
    document_.take(node, "client_id", made.client_id, as_written);
    for (auto [key, place] : made.places()) document_.take(node, key, *place, parse_json_pointer);
    const auto* headers = find(node, "headers");
    if (headers != nullptr && headers->kind != YamlNode::Kind::map)
      document_.refuse(*headers, "'headers' must be a map", "write NAME: /place/in/the/file");
    for (std::size_t at = 0; headers != nullptr && at < headers->items.size(); at += 2) {
      made.headers[lower_case(document_.parsed(*headers->items[at], "headers", name_of("-_")))] =
          document_.parsed(*headers->items[at + 1], "headers", parse_json_pointer);
    }
    return made;
  }

  Rule rule(const YamlNode& node, std::string name, bool has_host) {
    Rule made{.name = std::move(name)};
    if (has_host && node.kind == YamlNode::Kind::scalar) {
      made.host = document_.parsed(node, "allow", parse_host_pattern);
      return made;
    }
    Keys keys{"methods", "paths", "encoded_slashes"};
    if (has_host) keys.insert(keys.begin(), {"host", "port", "protocol"});
    document_.require_map(node, keys, has_host ? "host" : "");
    document_.take(node, "host", made.host, parse_host_pattern);
    document_.take(node, "encoded_slashes", made.allows_encoded_slashes, document::parse_switch);
    made.ports = each(node, "port", parse_count<std::uint16_t>, made.ports);
    made.methods = each(node, "methods", parse_method, made.methods);
    made.paths = each(node, "paths", parse_path_pattern, made.paths);
    document_.take(node, "protocol", made.is_tcp, parse_protocol);
    if (!made.is_tcp) return made;
    refuse_for_tcp(node, {"methods", "paths", "encoded_slashes"});
    if (find(node, "port") == nullptr) document_.refuse(node, "a TCP rule needs a port", "add 'port'");
    return made;
  }

  void read_secret(const YamlNode& node, Keys keys, Credential& credential) {
    keys.insert(keys.begin(), {"env", "file", "command", "login", "expires"});
    document_.require_map(node, keys);
    SecretSource source{.variables = each(node, "env", name_of("_")),
                        .command = each(node, "command", as_written),
                        .folder = folder_};
    document_.take(node, "file", source.file, host_path());
    document_.take(node, "expires", source.lifetime, parse_duration);
    if (const auto* found = find(node, "login")) source.login = login(*found);
    if (std::ranges::count(
            std::array{source.variables.empty(), source.file.empty(), source.command.empty(), !source.login},
            false) != 1)
      document_.refuse(node, "a secret has exactly one of env, file, command and login", "write {env: NAME}");
    credential.secret = std::make_shared<Secret>(std::move(source));
    credential.variables = each(node, "as", name_of("_"), credential.variables);
    if (const auto* header = find(node, "header"))
      credential.headers = {lower_case(document_.parsed(*header, "header", name_of("-_")))};
  }

  void read_upstream(const YamlNode& node, const Keys& more_secret_keys, Upstream& upstream) {
    document_.take(node, "url", upstream.url, parse_base_url);
    document_.take(node, "ca_file", upstream.ca_file, host_path());
    if (const auto* secret = find(node, "secret"))
      read_secret(*secret, more_secret_keys, upstream.credential);
  }

  std::optional<Provider> provider(const YamlNode& node) {
    const bool is_short = node.kind == YamlNode::Kind::scalar;
    if (!is_short)
      document_.require_map(
          node, {"profile", "repos", "branch_prefix", "secret", "url", "api_url", "ca_file"}, "profile");
    auto made = document_.parsed(is_short ? node : *find(node, "profile"), "profile", provider_for);
    if (!made) return made;
    auto& found = *made;
    read_upstream(node, {}, found);
    move_provider(found, net::Url{found.url});
    document_.take(node, "api_url", found.api_url, parse_base_url);
    document_.take(node, "branch_prefix", found.branch_prefix, parse_branch_prefix);
    found.repositories =
        each(node, "repos", [&](const std::string& text) { return parse_repository(found, text); });
    if (found.repositories.empty())
      found.repositories = document_.at(node, "repos", [&] { return repositories_among(found, remotes_()); });
    return made;
  }

  Inference inference(const YamlNode& node) {
    document_.require_map(node, {"url", "model", "secret", "max_requests", "ca_file", "strip_version"},
                          "url");
    Inference made;
    made.credential = {.label = "inference",
                       .headers = {"authorization", "x-api-key"},
                       .variables = {"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "CODEX_API_KEY"}};
    read_upstream(node, {"as", "header"}, made);
    document_.take(node, "strip_version", made.strips_version, document::parse_switch);
    document_.take(node, "model", made.model, as_written);
    document_.take(node, "max_requests", made.max_requests, parse_count<std::uint64_t>);
    return made;
  }

  std::vector<UpstreamService> services(const YamlNode& map) {
    if (map.kind != YamlNode::Kind::map)
      document_.refuse(map, "'services' must be a map",
                       "write NAME: {url: ...}, which is seen as NAME.local");
    std::vector<UpstreamService> all;
    for (std::size_t index = 0; index < map.items.size(); index += 2) {
      const auto& node = *map.items[index + 1];
      auto& made = all.emplace_back();
      made.name = lower_case(document_.parsed(*map.items[index], "services", name_of("-")));
      if (made.name == "inference" || std::ranges::count(all, made.name, &UpstreamService::name) > 1)
        document_.refuse(*map.items[index], "the name " + in_quotes(made.name) + " is taken", "pick another");
      document_.require_map(node, {"url", "rules", "secret", "ca_file"}, "url");
      made.is_tcp = document_.scalar("url", *find(node, "url")).starts_with(tcp_scheme);
      if (made.is_tcp) {
        refuse_for_tcp(node, {"rules", "secret", "ca_file"});
        document_.take(node, "url", made.url.site, parse_tcp_url);
        continue;
      }
      made.credential.label = "service " + made.name;
      read_upstream(node, {"as", "header"}, made);
      const auto name = "services." + made.name;
      for (const auto* item : items(node, "rules"))
        made.rules.push_back(rule(*item, name + "[" + std::to_string(made.rules.size() + 1) + "]", false));
      if (find(node, "rules") == nullptr) made.rules.push_back({.name = name});
    }
    return all;
  }

  wire::Confinement filesystem(const YamlNode& node) {
    document_.require_map(node, {"landlock", "read_only", "read_write"});
    wire::Confinement made{.read_only = each(node, "read_only", workspace::normal_guest_path, {"/"}),
                           .read_write = each(node, "read_write", workspace::normal_guest_path)};
    document_.take(node, "landlock", made.is_strict, [](const std::string& text) {
      return names<bool>("best-effort", "strict").parse(text, "a mode");
    });
    if (made.read_write.empty() && find(node, "read_write") != nullptr) made.read_write = {"/dev/null"};
    return made;
  }

  fs::path folder_;
  document::YamlDocument document_;
  const RemoteFinder& remotes_;
  std::size_t item_count_ = 0;
};

}  // namespace

Rules read_rules(const Policy& policy, const std::vector<std::string>& providers,
                 const RemoteFinder& remotes) {
  auto rules = PolicyReader{policy, remotes}.read();
  for (const std::string_view text : providers) {
    const auto colon = text.find(':');
    auto made = provider_for(text.substr(0, colon));
    if (!made) continue;
    if (colon == std::string_view::npos) {
      made->repositories = repositories_among(*made, remotes());
    } else {
      for (const auto name : split(text.substr(colon + 1), ','))
        made->repositories.push_back(parse_repository(*made, trim(name)));
    }
    rules.providers.push_back(std::move(*made));
  }
  check_tcp_rules(rules);
  return rules;
}

}  // namespace sandboxctl::policy
