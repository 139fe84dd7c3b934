#include "serve/settings.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/file.h>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/sha256.h"
#include "base/socket.h"
#include "lifecycle/start.h"
#include "net/url.h"
#include "provision/images.h"
#include "serve/limits.h"
#include "serve/records.h"
#include "spec/resolve.h"

namespace sandboxctl::serve {
namespace {

constexpr std::size_t default_quota = 100;

std::pair<std::string, std::string> name_and_value(const std::string& text) {
  const auto equals = std::min(text.find('='), text.size());
  return {text.substr(0, equals), text.substr(std::min(equals + 1, text.size()))};
}

[[noreturn]] void fail_as_taken(const std::string& kind, const std::string& name) {
  fail(ErrorCode::invalid_argument, "there is a " + kind + " named " + in_quotes(name) + " already",
       "pick another name");
}

void refuse_settings_of_one_sandbox(const Spec& spec) {
  const std::array<std::pair<bool, const char*>, 6> unfit{
      {{!spec.name.empty(), "name"},
       {!spec.init.empty(), "init"},
       {!spec.publish.empty(), "publish"},
       {spec.idle_timeout.has_value(), "idle_timeout"},
       {spec::has_project(spec), "compose or devcontainer"},
       {spec.bridge.has_value(), "bridge"}}};
  for (const auto& [is_set, key] : unfit) {
    if (is_set)
      fail(ErrorCode::invalid_argument, std::string{"the server's spec can have no "} + key,
           "leave that out");
  }
}

std::string secret_in(const fs::path& file) {
  if (!exists(file)) replace_file_durably(file, "e2b_" + random_hex(20) + "\n");
  const auto text = read_from_start(open_file(file, O_RDONLY).get(), KiB);
  const auto secret = trim(without_bom(text));
  if (secret.size() < 32)
    fail(ErrorCode::invalid_argument, "the key in " + file.string() + " is too short",
         "remove the file, to get a new key");
  return std::string{secret};
}

std::vector<Key> load_keys(const fs::path& folder, std::vector<std::string> wanted) {
  if (wanted.empty()) wanted.emplace_back("default");
  wanted.emplace_back("operator");
  std::vector<Key> keys;
  for (const auto& text : wanted) {
    const auto [name, quota] = name_and_value(text);
    wire::validate_name(name, "name for a key");
    if (std::ranges::count(keys, name, &Key::name) > 0) fail_as_taken("key", name);
    const auto count = contains(text, "=") ? parse_integer<std::size_t>(quota).value_or(0) : default_quota;
    if (count == 0)
      fail(ErrorCode::invalid_argument, in_quotes(text) + " has no valid quota",
           "write NAME=COUNT, with a count from 1");
    keys.push_back({.name = name, .quota = count, .is_operator = name == "operator"});
  }
  for (auto& key : keys) key.secret = secret_in(folder / (key.name + ".key"));
  return keys;
}

UniqueFd lock_folder(const fs::path& folder) {
  fs::create_directories(folder.parent_path());
  make_folder(folder);
  auto lock = open_file(folder, O_RDONLY | O_DIRECTORY);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) < 0)
    fail(ErrorCode::name_in_use, "another server uses " + folder.string(),
         "end that one, or give this one its own --dir");
  for (const auto* part : {"sandboxes", "templates", "uploads"}) make_folder(folder / part);
  return lock;
}

void read_offers(Settings& settings, const Options& options) {
  for (const auto& text : options.images) {
    const auto [name, image] = name_and_value(text);
    if (name == "base" ||
        !settings.images.emplace(name, provision::resolve_image(image.empty() ? name : image)).second)
      fail_as_taken("template", name);
  }
  for (const auto& text : options.mounts) {
    const auto [name, mount] = name_and_value(text);
    if (mount.empty())
      fail(ErrorCode::invalid_argument, in_quotes(text) + " has no name", "write NAME=HOST[:GUEST][:MODE]");
    wire::validate_name(name, "name for a mount");
    auto offer = parse_mount(mount);
    offer.host = lifecycle::resolve(*settings.context, {.mounts = {offer}}).mounts.front().host;
    if (!settings.mounts.emplace(name, offer).second) fail_as_taken("mount", name);
  }
}

void keep_keys_out_of_mounts(const Settings& settings, const Options& options) {
  auto mounts = lifecycle::resolve(*settings.context, settings.spec).mounts;
  for (const auto& offer : settings.mounts) mounts.push_back(offer.second);
  for (const auto& mount : mounts) {
    for (const auto& secret : {settings.folder, options.tls_key}) {
      if (!secret.empty() && workspace::is_within(weakly_canonical(absolute(secret)), mount.host))
        workspace::refuse_mount(mount, "it holds " + secret.string(),
                                "keep the server's keys outside all mounts");
    }
  }
}

std::string digest_of_grants(const Settings& settings) {
  auto spec = lifecycle::resolve(*settings.context, settings.spec);
  spec.name.clear();
  for (const auto& offer : settings.mounts) spec.mounts.push_back(offer.second);
  auto parts = spec.providers;
  parts.insert(parts.end(), {state::encode({.spec = spec}), spec.policy.value_or(Policy{"none"}).text});
  for (const auto& [name, value] : spec.env) parts.insert(parts.end(), {name, value});
  return sha256_hex(join(parts, "\n"));
}

void listen_as_told(Settings& settings, const std::string& wanted, std::uint16_t last_port) {
  const auto colon = wanted.rfind(':');
  if (colon != std::string::npos) settings.address = wanted.substr(0, colon);
  const auto port = wanted.empty() ? last_port : parse_integer<std::uint16_t>(wanted.substr(colon + 1));
  in_addr address{};
  if (!port || ::inet_pton(AF_INET, settings.address.c_str(), &address) != 1)
    fail(ErrorCode::invalid_argument, "cannot listen on " + in_quotes(wanted),
         "write PORT, or an IPv4 ADDRESS:PORT");
  settings.is_on_loopback = settings.address.starts_with("127.");
  if (!settings.is_on_loopback && !settings.identity)
    fail(ErrorCode::invalid_argument, "beyond the loopback, keys would cross the network in the clear",
         "add --tls-cert, --tls-key and --domain");
  settings.listener = listen_tcp(ntohl(address.s_addr), *port);
  settings.port = bound_port(settings.listener.get());
}

}  // namespace

bool is_same_secret(std::string_view given, std::string_view expected) {
  const auto one = sha256_hex(given);
  return CRYPTO_memcmp(one.data(), sha256_hex(expected).data(), one.size()) == 0;
}

Settings::Settings(const Manager& its_manager, const Options& options)
    : manager(its_manager),
      context(Manager::Context::of(manager)),
      spec(options.spec),
      folder(options.folder.empty() ? context->state.path() / "serve" : absolute(options.folder)),
      domain(net::parse_site(options.domain, true).host),
      allows_builds(options.allows_builds) {
  refuse_settings_of_one_sandbox(spec);
  if (contains(options.domain, ":"))
    fail(ErrorCode::invalid_argument, "the domain has a port", "give the port to --listen");
  if (allows_builds && !allows_root())
    fail(ErrorCode::invalid_argument, "the steps of a build run as root, which the spec does not allow",
         "add --sudo");
  if (options.tls_certificate.empty() != options.tls_key.empty())
    fail(ErrorCode::invalid_argument, "TLS needs both a certificate and its key",
         "give --tls-cert and --tls-key");
  if (!options.tls_key.empty()) identity.emplace(options.tls_certificate, options.tls_key);
  read_offers(*this, options);
  keep_keys_out_of_mounts(*this, options);
  grants = digest_of_grants(*this);
  const auto engine = context->backend->info();
  cpus = spec.cpus.value_or(engine.cores);
  memory = spec.memory.value_or(engine.memory / 4 * 3);

  lock = lock_folder(folder);
  keys = load_keys(folder, options.keys);
  const auto last = load_server_record(folder).value_or(ServerRecord{context->backend->address()});
  if (last.engine != context->backend->address() &&
      !(is_empty(folder / "sandboxes") && is_empty(folder / "templates")))
    fail(ErrorCode::invalid_argument, folder.string() + " has the sandboxes and templates of " + last.engine,
         "name that engine with --engine, or give this server its own --dir");
  listen_as_told(*this, options.listen, last.port);
  save(folder, ServerRecord{context->backend->address(), port});
}

std::chrono::milliseconds Settings::lifetime() const { return spec.ttl.value_or(limits::lifetime); }

std::string Settings::authority() const { return net::Site{identity.has_value(), domain, port}.authority(); }

const Key* Settings::key_with(std::string_view secret) const {
  const auto found =
      std::ranges::find_if(keys, [&](const Key& key) { return is_same_secret(secret, key.secret); });
  return found == keys.end() ? nullptr : &*found;
}

Access Settings::access() const {
  const auto url = identity ? "https://api." + authority() : "http://" + address + ":" + std::to_string(port);
  return {.variables = {{"E2B_API_KEY", keys.front().secret},
                        {"E2B_API_URL", url},
                        {"E2B_DOMAIN", authority()},
                        // The SDK would otherwise hold back all streams past its 200 connections.
                        {"E2B_MAX_CONNECTIONS", std::to_string(limits::open_requests_of_key)},
                        {"E2B_SANDBOX_URL", url}},
          .page_url = url + "/",
          .operator_key = keys.back().secret,
          .folder = folder};
}

}  // namespace sandboxctl::serve
