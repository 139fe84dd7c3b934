#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <sandboxctl/sandboxctl.h>

#include "console.h"

namespace sandboxctl::cli {

struct Context {
  Console console{};
  std::string engine{};
  std::chrono::milliseconds engine_timeout = ManagerOptions{}.engine_timeout;
  /// These are the arguments after `--`.
  std::vector<std::string> program{};
  /// This starts a bridge, which lasts as long as the result, and links the spec to it. Only
  /// `sandboxctl-service` sets it.
  std::function<std::shared_ptr<Bridge>(const Manager&, const BridgeOptions&, Spec&)> start_bridge{};

  /// The manager is made only when a verb runs, so that help and usage errors need no engine.
  [[nodiscard]] Manager manager() const;
};

using Setter = std::function<void(const std::string&)>;

struct Flag {
  /// The names are joined with commas, as in `-c,--command`.
  std::string names;
  /// This is the value's name in the help. It is empty for a switch.
  std::string value;
  std::string help;
  /// The setter is called for each use of the flag, in order. An Error that it throws is reported with the
  /// flag's name.
  Setter set;
};

struct Operand {
  enum class Count { one, some, any };

  std::string name;
  std::string help;
  /// Only the last operand may take several values.
  Count count = Count::one;
  /// A shell's completion offers these words.
  std::vector<std::string> choices{};
};

Operand sandbox_operand(Operand::Count count = Operand::Count::one);

/// A verb is described as plain data, so that only parser.cpp has to compile CLI11.
struct Verb {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Operand> operands{};
  bool takes_program = false;
  std::vector<Flag> flags{};
  /// Takes the operands, and gives the exit status.
  std::function<int(const Context&, const std::vector<std::string>&)> run;
};

template <typename Value, typename Parser = std::identity>
Setter store(Value& target, Parser parse = {}) {
  return [&target, parse](const std::string& text) { target = parse(text); };
}
Setter append(std::vector<std::string>& target);
Setter turn_on(bool& target);

/// Gives zero for text that is not a count. The library then refuses the zero, and names the valid range.
std::size_t count_or_zero(std::string_view text);

/// Gives text such as `127.0.0.1:8080 -> 80`.
std::string describe(Port port);

/// Describes what the sandbox can reach.
std::string describe_network(const SandboxSummary& sandbox);

/// Joins the words with commas.
std::string describe(const std::vector<std::string>& words);

std::vector<Flag> common_flags(Context& context);
/// Gives the verbs that both programs have.
std::vector<Verb> quick_verbs();

Verb start_verb();
Verb run_verb();
Verb shell_verb();
Verb exec_verb();
Verb stop_verb();
Verb ls_verb();
Verb inspect_verb();
Verb logs_verb();
Verb diff_verb();
Verb apply_verb();
Verb fetch_verb();
Verb merge_verb();
Verb export_verb();
Verb cp_verb();
Verb forward_verb();
Verb snapshot_verb();
Verb fork_verb();
Verb prepare_verb();
Verb image_verb();
Verb pool_verb();
Verb tool_verb();
Verb audit_verb();
Verb policy_verb();
Verb mcp_verb();
Verb gc_verb();
Verb version_verb();

}  // namespace sandboxctl::cli
