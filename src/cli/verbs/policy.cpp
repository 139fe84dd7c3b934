#include "spec_flags.h"

namespace sandboxctl::cli {
namespace {

constexpr int said_no = 1;

int validate(const Console& console, const Spec& spec) {
  const auto lines = describe_policy(spec);
  std::string json;
  for (const auto& line : lines) {
    json += (json.empty() ? "" : ",") + json_quote(line);
    if (!console.json) Console::print_line(printable(line));
  }
  if (console.json) Console::print_line(R"({"allows":[)" + json + "]}");
  if (lines.empty()) console.emit(EventLevel::progress, "the policy is valid, and allows nothing");
  return 0;
}

int ask(const Console& console, const Decision& decision) {
  if (console.json) {
    Console::print_line(to_json(decision));
  } else if (decision.allowed) {
    Console::print_line(
        printable("allowed by " + decision.rule + (decision.reason.empty() ? "" : ", " + decision.reason)));
  } else {
    Console::print_line(
        printable("denied: " + decision.reason + (decision.rule.empty() ? "" : "\nhint: " + decision.rule)));
  }
  return decision.allowed ? 0 : said_no;
}

int policy(const Context& context, std::vector<std::string> words, Spec spec) {
  const bool has_url = words.back().find("://") != std::string::npos;
  const auto url = has_url ? words.back() : "";
  if (has_url) words.pop_back();
  // With --policy or --provider, no file need be named.
  const bool is_named =
      words.size() > 1 && !spec.policy &&
      (spec.providers.empty() || !has_url || words.size() > 2 || std::filesystem::exists(words[1]));
  const std::size_t method_at = is_named ? 2 : 1;
  if (words.empty() || words.front() != "check" || words.size() > method_at + (has_url ? 1 : 0) ||
      (!is_named && !spec.policy && spec.providers.empty())) {
    fail(ErrorCode::invalid_argument,
         "policy takes 'check FILE [[METHOD] URL]', and a URL starts with http:// or https://",
         "see: sandboxctl policy --help");
  }
  if (is_named) spec.policy = load_policy(words[1]);
  try {
    if (!has_url) return validate(context.console, spec);
    return ask(context.console, check_request(spec, words.size() > method_at ? words.back() : "GET", url));
  } catch (const UsageError& error) {
    context.console.report(error);
    return said_no;
  }
}

}  // namespace

Verb policy_verb() {
  const auto spec = std::make_shared<Spec>();
  return {.name = "policy",
          .summary = "Validate a policy, or ask it whether a request would pass",
          .examples = {"sandboxctl policy check policy.yaml",
                       "sandboxctl policy check policy.yaml POST https://api.example.com/v1/items"},
          .operands = {{"ACTION", "check", Operand::Count::one, {"check"}},
                       {"FILE", "The policy, and then perhaps [METHOD] URL", Operand::Count::any}},
          .flags = spec_flags(*spec, {"policy", "providers", "mounts"}),
          .run = [spec](const Context& context, auto& words) { return policy(context, words, *spec); }};
}

}  // namespace sandboxctl::cli
