#include "parser.h"

#include <CLI/CLI.hpp>

#include <algorithm>

#include <sandboxctl/text.h>

namespace sandboxctl::cli {
namespace {

void take_value(const Flag& flag, const std::string& value) {
  try {
    flag.set(value);
  } catch (const Error& error) {
    fail(error.code(), flag.names.substr(flag.names.find("--")) + ": " + error.what(), error.hint());
  }
}

void add_flag(CLI::App& app, const Flag& flag) {
  if (flag.value.empty()) {
    app.add_flag_callback(flag.names, [flag] { flag.set(""); }, flag.help);
    return;
  }
  const CLI::callback_t take = [flag](const CLI::results_t& values) {
    for (const auto& value : values) take_value(flag, value);
    return true;
  };
  auto* option = app.add_option(flag.names, take, flag.help)->type_name(flag.value)->take_all();
  if (flag.value == "[PATH]") option->expected(0, 1)->default_str(".");
}

void add_common_flags(CLI::App& app, Context& context) {
  for (const auto& flag : common_flags(context)) add_flag(app, flag);
}

void add_verb(CLI::App& parent, const Verb& verb, Context& context, Invocation& invocation) {
  auto& app = *parent.add_subcommand(verb.name, verb.summary)->group("Verbs");
  const CLI::callback_t take = [&invocation](const CLI::results_t& words) {
    invocation.operands.insert(invocation.operands.end(), words.begin(), words.end());
    return true;
  };
  for (const auto& operand : verb.operands) {
    auto* option = app.add_option(operand.name, take, operand.help)->required(operand.is_required());
    if (operand.takes_several()) option->expected(1, -1)->allow_extra_args();
  }
  for (const auto& flag : verb.flags) add_flag(app, flag);
  add_common_flags(app, context);

  std::string footer = "Examples:";
  for (const auto& example : verb.examples) footer += "\n  " + example;
  app.footer(footer);
  app.preparse_callback([&invocation, &verb](std::size_t) { invocation.verb = &verb; });
}

[[noreturn]] void fail_usage(const std::string& message, const Verb* verb) {
  if (verb == nullptr) fail(ErrorCode::invalid_argument, message, "see the verbs with: sandboxctl --help");
  fail(ErrorCode::invalid_argument, message,
       std::string{verb->takes_program ? "a program and its arguments go after '--'; " : ""} +
           "see: sandboxctl " + verb->name + " --help");
}

}  // namespace

Invocation parse(std::vector<std::string> arguments, const std::vector<Verb>& verbs, Context& context) {
  // Split off here, so that no argument of the program's can be taken for one of ours.
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes != arguments.end()) context.program.assign(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  if (arguments == std::vector<std::string>{"--version"}) arguments = {"version"};
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }

  Invocation invocation;
  CLI::App app{"Turns any container image into a sandbox for an AI agent.", "sandboxctl"};
  app.require_subcommand(0, 1);
  app.footer("Example:\n  sandboxctl run --image ubuntu:24.04 -c 'id -un'");
  app.get_formatter()->label("SUBCOMMAND", "VERB");
  add_common_flags(app, context);
  // Setting up every verb's flags takes as long as a short command.
  const auto named = std::ranges::find(verbs, arguments.empty() ? "" : arguments.front(), &Verb::name);
  for (const auto& verb : verbs) {
    if (named == verbs.end() || &verb == &*named) add_verb(app, verb, context, invocation);
  }

  const bool mentions_json = std::ranges::count(arguments, "--json") > 0;
  try {
    // CLI11 would pass over the word, and take a later one for the verb.
    if (named == verbs.end() && !arguments.empty() && !arguments.front().starts_with('-'))
      fail_usage("'" + printable(arguments.front()) + "' is not a verb", nullptr);
    app.parse(std::vector<std::string>{arguments.rbegin(), arguments.rend()});
  } catch (const CLI::CallForHelp&) {
    Console::write(Stream::out, app.help());
    return {};
  } catch (const CLI::ParseError& error) {
    context.console.json = mentions_json;
    fail_usage(error.what(), invocation.verb);
  } catch (const Error&) {
    context.console.json = mentions_json;
    throw;
  }
  if (invocation.verb == nullptr) fail_usage("no verb was given", nullptr);
  const auto& operands = invocation.verb->operands;
  if (!operands.empty() && operands.back().count == Operand::Count::any) {
    // As in git, paths may follow the dashes.
    std::ranges::move(std::exchange(context.program, {}), std::back_inserter(invocation.operands));
  }
  if (!invocation.verb->takes_program && !context.program.empty()) {
    fail_usage(invocation.verb->name + " takes nothing after '--'", invocation.verb);
  }
  return invocation;
}

}  // namespace sandboxctl::cli
