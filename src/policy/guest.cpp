#include "policy/guest.h"

namespace sandboxctl::policy {
namespace {

std::string policy_file(const std::string& name) { return std::string{wire::policy_folder} + "/" + name; }

void set_all(Environment& env, std::string_view names, const std::string& value) {
  for (const auto name : split(names, ' ')) env[std::string{name}] = value;
}

// git asks "Password for 'https://USER@HOST': ". GitLab wants this name, and GitHub takes any.
std::string askpass_script(const Rules& rules, const Placeholders& placeholders) {
  std::string script = "#!/bin/sh\ncase $1 in\n  Username*) echo oauth2 ;;\n";
  for (const auto& provider : rules.providers) {
    const auto& site = provider.url.site;
    for (const auto& host : {site.authority(), site.address()})
      script += "  *" + shell_quote("@" + host) + R"([\'\"/]*) echo )" +
                placeholders.of(provider.credential) + " ;;\n";
  }
  return script + "  *) exit 1 ;;\nesac\n";
}

// Not GIT_CONFIG_COUNT, which needs git 2.31 and which the user may have set.
std::string ssh_rewrites(const Rules& rules) {
  std::vector<std::string> settings;
  for (const auto& provider : rules.providers) {
    const auto& host = provider.url.site.host;
    const auto key = "url." + provider.url.site.text() + provider.url.prefix() + "/.insteadOf=";
    for (const auto& start : {"git@" + host + ":", "ssh://git@" + host + "/", "ssh://git@" + host + ":22/"})
      settings.push_back(shell_quote(key + start));
  }
  return join(settings, " ");
}

void add_providers(wire::GuestPolicy& guest_policy, const Rules& rules, const Placeholders& placeholders) {
  guest_policy.files["askpass"] = askpass_script(rules, placeholders);
  guest_policy.env["GIT_ASKPASS"] = policy_file("askpass");
  guest_policy.env["GIT_CONFIG_PARAMETERS"] = ssh_rewrites(rules);
  for (const auto& provider : rules.providers) {
    const auto& site = provider.url.site;
    if (provider.brand == Brand::github) {
      guest_policy.env.insert({{"GH_HOST", site.authority()}, {"GH_NO_UPDATE_NOTIFIER", "1"}});
    } else {
      guest_policy.env.insert({{"GITLAB_HOST", site.authority()},
                               {"GLAB_CHECK_UPDATE", "false"},
                               {"GLAB_SEND_TELEMETRY", "false"}});
    }
  }
}

std::vector<std::string> usually_writable(const Spec& spec) {
  std::vector<std::string> paths{spec.root ? "/root" : "/home/agent", "/tmp", "/dev/shm"};
  if (!spec.workdir.empty()) paths.push_back(spec.workdir);
  for (const auto& mount : spec.mounts) {
    if (mount.mode != MountMode::ro) paths.push_back(mount.guest);
  }
  return paths;
}

}  // namespace

std::string certificate_in(const std::string& pem) {
  return pem.substr(0, pem.find("-----BEGIN PRIVATE KEY"));
}

wire::GuestPolicy guest_policy_for(const Rules& rules, const Placeholders& placeholders,
                                   const std::string& certificate, const Spec& spec) {
  // All HTTP ends at the gateway, so the variables need name no other authority.
  wire::GuestPolicy guest_policy{
      .env = {{"NODE_USE_ENV_PROXY", "1"}, {"APT_CONFIG", policy_file("apt.conf")}},
      .files = {{wire::authority_file, certificate},
                {"apt.conf", "Acquire::https::CaInfo \"" + policy_file(wire::authority_file) + "\";\n"}},
      .confinement = rules.filesystem};
  set_all(guest_policy.env, "http_proxy https_proxy HTTP_PROXY HTTPS_PROXY",
          "http://127.0.0.1:" + std::to_string(wire::proxy_port));
  set_all(guest_policy.env, "no_proxy NO_PROXY", "localhost,127.0.0.1,::1,.localhost,0.0.0.0,127.0.0.0/8");
  set_all(
      guest_policy.env,
      "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS DENO_CERT "
      "CARGO_HTTP_CAINFO AWS_CA_BUNDLE",
      policy_file(wire::authority_file));
  for (const auto* upstream : rules.upstreams()) {
    for (const auto& name : upstream->credential.variables)
      guest_policy.env.emplace(name, placeholders.of(upstream->credential));
  }
  if (!rules.providers.empty()) add_providers(guest_policy, rules, placeholders);
  if (rules.inference) {
    const auto base = net::Site{.host = inference_host}.text();
    guest_policy.env.insert({{"OPENAI_BASE_URL", base + "/v1"}, {"ANTHROPIC_BASE_URL", base}});
  }
  for (const auto& rule : rules.allow) {
    if (rule.is_tcp) std::ranges::copy(rule.ports, std::back_inserter(guest_policy.tcp_ports[rule.host]));
  }
  for (const auto& service : rules.services) {
    if (service.is_tcp) guest_policy.tcp_ports[service.name + ".local"] = {service.url.site.port};
  }
  for (const auto& mount : spec.mounts) guest_policy.mounts.push_back(mount.guest);
  if (guest_policy.confinement && guest_policy.confinement->read_write.empty())
    guest_policy.confinement->read_write = usually_writable(spec);
  return guest_policy;
}

}  // namespace sandboxctl::policy
