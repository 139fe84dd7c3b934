#include "verb.h"

namespace sandboxctl::cli {
namespace {

std::vector<Operand> sandbox_and_hosts() {
  return {sandbox_operand(), {"HOST", "HOST[:PORT], where HOST may start with '*.'", Operand::Count::some}};
}

int confirm(const Context& context, const std::string& done, const std::vector<std::string>& hosts) {
  std::vector<std::string> quoted;
  for (const auto& host : hosts) {
    quoted.push_back(json_quote(host));
    if (!context.console.json) context.console.emit(EventLevel::progress, done + " " + printable(host));
  }
  if (context.console.json) Console::print_line("{" + json_quote(done) + ":[" + describe(quoted) + "]}");
  return 0;
}

}  // namespace

Verb allow_verb() {
  const auto options = std::make_shared<AllowOptions>();
  return {.name = "allow",
          .summary = "Let a sandbox under a policy reach more hosts, at once",
          .examples = {"sandboxctl allow box docs.python.org",
                       "sandboxctl allow box api.example.com --method POST",
                       "sandboxctl allow box db.example.com:5432 --protocol tcp"},
          .operands = sandbox_and_hosts(),
          .flags = {{"--method", "METHOD", "Allow this method, WEBSOCKET or '*' (default: GET and HEAD)",
                     append(options->methods)},
                    {"--path", "PATTERN", "Allow only these paths, as in '/v1/**'", append(options->paths)},
                    {"--protocol", "PROTOCOL", "http (the default), or tcp for any bytes to HOST:PORT",
                     store(options->protocol)}},
          .run = [options](const Context& context, const std::vector<std::string>& words) {
            const std::vector hosts(words.begin() + 1, words.end());
            context.manager().allow(words.front(), hosts, *options);
            return confirm(context, "allowed", hosts);
          }};
}

Verb deny_verb() {
  return {.name = "deny",
          .summary = "Keep a sandbox under a policy from hosts, and end its connections to them",
          .examples = {"sandboxctl deny box pypi.org"},
          .operands = sandbox_and_hosts(),
          .run = [](const Context& context, const std::vector<std::string>& words) {
            const std::vector hosts(words.begin() + 1, words.end());
            context.manager().deny(words.front(), hosts);
            return confirm(context, "denied", hosts);
          }};
}

}  // namespace sandboxctl::cli
