#include "agent/model_policy.h"

#include <algorithm>

#include <sandboxctl/json.h>

#include "base/environment.h"
#include "base/text.h"
#include "policy/policy_file.h"

namespace sandboxctl::agent {
namespace {

// The writer turns a login into the text of a policy. Each value stays on its line, so that an error names
// the line of the agent's file.
class PolicyWriter {
 public:
  explicit PolicyWriter(const document::YamlNode& inference) {
    write(inference);
    text += '}';
  }

  std::string text = R"({"inference": )";
  /// These variables of the host have gone into the text.
  std::vector<std::string> variables;

 private:
  using Kind = document::YamlNode::Kind;

  void write(const document::YamlNode& node) {
    for (; line_ < node.line; ++line_) text += '\n';
    if (node.kind == Kind::scalar) text += json_quote(expanded(node.text));
    if (node.kind == Kind::null) text += "null";
    if (node.kind == Kind::scalar || node.kind == Kind::null) return;
    const bool is_map = node.kind == Kind::map;
    text += is_map ? "{" : "[";
    for (std::size_t at = 0; at < node.items.size(); ++at) {
      write(*node.items[at]);
      text += is_map && at % 2 == 0 ? ": " : ", ";
    }
    text += is_map ? "}" : "]";
  }

  // This replaces each `${NAME}` and `${NAME:-FALLBACK}`.
  std::string expanded(std::string_view value) {
    const auto start = value.find("${");
    const auto end = value.find('}', start);
    if (end == std::string_view::npos) return std::string{value};
    const auto inside = value.substr(start + 2, end - start - 2);
    const std::string name{inside.substr(0, inside.find(":-"))};
    const auto given = variable(name.c_str());
    if (given) variables.push_back("$" + name);
    return std::string{value.substr(0, start)} +
           given.value_or(std::string{inside.substr(std::min(name.size() + 2, inside.size()))}) +
           expanded(value.substr(end + 1));
  }

  std::size_t line_ = 1;
};

bool is_set(const std::string& name) { return variable(name.c_str()).has_value(); }

bool is_present(const policy::SecretSource& source) {
  if (source.login) return read_tokens(*source.login).has_value();
  if (!source.file.empty()) return exists(source.file);
  return !source.command.empty() || std::ranges::any_of(source.variables, is_set);
}

// A login that names no models takes those that no other names.
std::vector<LoginChoice> choices_for(std::vector<LoginChoice> logins, const std::string& model) {
  const auto names_model = [&](const LoginChoice& login) {
    return std::ranges::any_of(login.models, [&](const auto& start) { return model.starts_with(start); });
  };
  const bool is_named = std::ranges::any_of(logins, names_model);
  if (!model.empty())
    std::erase_if(logins,
                  [&](auto& login) { return is_named ? !names_model(login) : !login.models.empty(); });
  return logins;
}

std::shared_ptr<policy::Secret> secret_in(const Policy& policy,
                                          const std::vector<std::string>& variables) try {
  return policy::read_rules(policy, {}, {}).inference.value_or(policy::Inference{}).credential.secret;
} catch (const Error& error) {
  if (variables.empty()) throw;
  fail(error.code(), "with " + join(variables, " and ") + " as it is set, " + error.what(), error.hint());
}

}  // namespace

Policy find_model_policy(const Agent& agent, const std::string& model) {
  std::vector<std::string> missing;
  std::string passed_over;
  for (const auto& login : choices_for(agent.logins, model)) {
    const PolicyWriter written{*login.inference};
    Policy policy{written.text, agent.file};
    const auto secret = secret_in(policy, written.variables);
    const bool has_secret = !secret || is_present(secret->source);
    if (const auto obstacle = std::ranges::find_if(login.unless_set, is_set);
        obstacle != login.unless_set.end()) {
      if (has_secret) passed_over = "; your subscription is never sent to the server in $" + *obstacle;
    } else if (has_secret) {
      if (secret) secret->value();
      return policy;
    } else if (std::ranges::count(missing, secret->describe()) == 0) {
      missing.push_back(secret->describe());
    }
  }
  fail(ErrorCode::not_found,
       agent.name + " has no login" + (model.empty() ? "" : " for " + in_quotes(printable(model))) +
           (missing.empty() ? "" : " (looked for: " + join(missing, "; ") + ")") + passed_over,
       agent.login_hint);
}

}  // namespace sandboxctl::agent
