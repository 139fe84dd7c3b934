#include "policy/rule_changes.h"

#include "net/network.h"
#include "policy/limits.h"
#include "policy/permit.h"
#include "wire/json.h"

namespace sandboxctl::policy {
namespace {

constexpr auto added_rule_name = "sandboxctl allow";

// With no port, the rule has every port.
Rule parse_host_and_port(std::string_view text) {
  if (contains(text, "/"))
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a host",
         "write HOST or HOST:PORT, with no scheme and no path");
  const auto colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  Rule rule{.name = added_rule_name,
            .host = parse_host_pattern(text.substr(0, colon)),
            .has_every_port = colon == std::string_view::npos};
  if (rule.has_every_port) return rule;
  rule.ports = {parse_integer<std::uint16_t>(text.substr(colon + 1)).value_or(0)};
  if (rule.ports.front() == 0)
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " has no valid port",
         "write one from 1 to 65535");
  return rule;
}

template <typename Parser>
std::vector<std::string> parse_each(const std::vector<std::string>& texts, Parser parse,
                                    std::vector<std::string> fallback) {
  if (!texts.empty()) fallback.clear();
  std::ranges::transform(texts, std::back_inserter(fallback), parse);
  return fallback;
}

// A name in .local has its rules already, so `allow` can only lift its denial.
bool is_own_name(const Rule& rule) { return rule.host.ends_with(".local"); }

void refuse_service_without_suffix(const Rules& rules, const std::string& host) {
  if (std::ranges::count(rules.services, host, &UpstreamService::name) == 0 && host != "inference") return;
  fail(ErrorCode::invalid_argument, "the sandbox reaches " + host + " by another name",
       "write " + host + ".local");
}

void require_denial_to_lift(const std::vector<RuleChange>& changes, const Rule& rule) {
  const auto is_lifted = [&](const RuleChange& one) {
    const auto port = (rule.has_every_port ? one.rule : rule).ports.front();
    return one.is_denial && one.rule.covers({.host = rule.host, .port = port});
  };
  if (rule.methods == Rule{}.methods && rule.paths == Rule{}.paths && !rule.is_tcp &&
      std::ranges::any_of(changes, is_lifted))
    return;
  fail(ErrorCode::invalid_argument, "only the policy's file can give rules to " + rule.host,
       "name it under 'services' there, and start another sandbox");
}

}  // namespace

std::vector<RuleChange> changes_to_deny(const std::vector<std::string>& hosts) {
  if (hosts.empty()) fail(ErrorCode::invalid_argument, "no host is named", "give HOST or HOST:PORT");
  std::vector<RuleChange> changes;
  changes.reserve(hosts.size());
  for (const auto& host : hosts) changes.push_back({true, parse_host_and_port(host)});
  return changes;
}

std::vector<RuleChange> changes_to_allow(const std::vector<std::string>& hosts, const AllowOptions& options) {
  auto changes = changes_to_deny(hosts);
  for (auto& [is_denial, rule] : changes) {
    is_denial = false;
    rule.is_tcp = parse_protocol(options.protocol);
    if (rule.is_tcp && (rule.has_every_port || !options.methods.empty() || !options.paths.empty()))
      fail(ErrorCode::invalid_argument, "a TCP rule needs a port, and can have no methods or paths",
           "write only HOST:PORT");
    rule.has_every_port = rule.has_every_port && is_own_name(rule);
    rule.methods = parse_each(options.methods, parse_method, rule.methods);
    rule.paths = parse_each(options.paths, parse_path_pattern, rule.paths);
  }
  return changes;
}

void add_change(std::vector<RuleChange>& changes, const RuleChange& change, Rules rules) {
  const auto& rule = change.rule;
  refuse_service_without_suffix(rules, rule.host);
  if (!change.is_denial && is_own_name(rule)) require_denial_to_lift(changes, rule);
  // The C library would take a lone `*` for the loopback.
  if (!change.is_denial && rule.host != "*")
    require_public({.host = rule.host, .port = rule.ports.front()}, net::numeric_addresses(rule.host));
  std::erase_if(changes, [&](const RuleChange& old) {
    if (old.rule.host != rule.host) return false;
    if (change.is_denial)
      return rule.has_every_port || (!old.rule.has_every_port && old.rule.ports == rule.ports);
    return describe(old) == describe(change) ||
           (rule.is_tcp && !old.is_denial && old.rule.ports == rule.ports);
  });
  changes.push_back(change);
  if (changes.size() > limits::rule_changes) {
    fail(ErrorCode::limit_exceeded,
         "the sandbox has " + std::to_string(limits::rule_changes) + " changes to its policy",
         "cover several with a wildcard");
  }
  for (const auto& one : changes) {
    if (!one.is_denial && !is_own_name(one.rule)) rules.allow.push_back(one.rule);
  }
  check_tcp_rules(rules);
}

std::string describe(const RuleChange& change) {
  const auto& rule = change.rule;
  if (!change.is_denial && !is_own_name(rule)) return "allow " + describe(rule);
  return (change.is_denial ? "deny " : "allow ") + rule.host +
         (rule.has_every_port ? "" : ":" + std::to_string(rule.ports.front()));
}

std::string encode(const std::vector<RuleChange>& changes) {
  auto all = wire::Json::array();
  for (const auto& [is_denial, rule] : changes) {
    all.push_back({{"deny", is_denial},
                   {"host", rule.host},
                   {"port", rule.ports.size() == 1 ? rule.ports.front() : 0},
                   {"every_port", rule.has_every_port},
                   {"tcp", rule.is_tcp},
                   {"methods", rule.methods},
                   {"paths", rule.paths}});
  }
  return wire::dump(all);
}

std::vector<RuleChange> decode_changes(std::string_view text) {
  std::vector<RuleChange> changes;
  for (const auto& json : wire::parse_json(text, ErrorCode::io_error)) {
    wire::Fields fields{json, ErrorCode::io_error};
    const auto port = static_cast<std::uint16_t>(fields.integer("port", 0, UINT16_MAX));
    changes.push_back({fields.flag("deny"),
                       {.name = added_rule_name,
                        .host = fields.text("host"),
                        .ports = port == 0 ? Rule{}.ports : std::vector{port},
                        .methods = fields.texts("methods"),
                        .paths = fields.texts("paths"),
                        .has_every_port = fields.flag("every_port"),
                        .is_tcp = fields.flag("tcp")}});
  }
  return changes;
}

}  // namespace sandboxctl::policy
