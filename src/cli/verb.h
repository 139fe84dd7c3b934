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
  /// This is the value's name in the help. It is empty for a switch. A `[PATH]` that is left out is `.`.
  std::string value;
  std::string help;
  /// The setter is called for each use of the flag, in order. An Error that it throws is reported with the
  /// flag's name.
  Setter set;
};

struct Operand {
  enum class Count { one, optional, some, any };

  std::string name;
  std::string help;
  /// Only the last operand may be left out, or take several values.
  Count count = Count::one;
  /// A shell's completion offers these words.
  std::vector<std::string> choices{};

  [[nodiscard]] bool is_required() const { return count == Count::one || count == Count::some; }
  [[nodiscard]] bool takes_several() const { return count == Count::some || count == Count::any; }
};

/// Stores the name of one of a sandbox's Compose services.
Flag service_flag(std::string& service);
/// Gives the sandbox itself if `service` is empty.
Sandbox attach_service(const Context& context, const std::string& name, const std::string& service);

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
/// An unset variable of a script must not pass for a flag that was left out.
std::string not_empty(const std::string& text);
Setter append(std::vector<std::string>& target);
Setter turn_on(bool& target);

/// Gives zero for text that is not a count. The library then refuses the zero, and names the valid range.
std::size_t count_or_zero(std::string_view text);

/// Gives the operand after the sandbox's name, or an empty string if there is none.
std::string optional_operand(const std::vector<std::string>& operands);

/// Takes seconds since 1970, and gives text such as `5m`.
std::string describe_age(std::int64_t created);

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
Verb checkpoint_verb();
Verb checkpoints_verb();
Verb rollback_verb();
Verb pause_verb();
Verb resume_verb();
Verb extend_verb();
Verb ps_verb();
Verb attach_verb();
Verb prepare_verb();
Verb image_verb();
Verb pool_verb();
Verb tool_verb();
Verb audit_verb();
Verb allow_verb();
Verb deny_verb();
Verb policy_verb();
Verb mcp_verb();
Verb gc_verb();
Verb version_verb();

}  // namespace sandboxctl::cli
