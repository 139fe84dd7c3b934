#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

using Words = std::vector<std::string>;

void print(const Console& console, const std::vector<Tool>& tools, bool with_usage) {
  if (console.json) {
    Console::print_line(to_json(tools));
  } else if (with_usage) {
    for (const auto& tool : tools) Console::print_line(printable("# " + tool.name + "\n" + tool.usage));
  } else {
    std::vector<Words> rows{{"NAME", "DESCRIPTION"}};
    for (const auto& tool : tools)
      rows.push_back({tool.name, tool.description.substr(0, tool.description.find('\n'))});
    Console::print_table(rows);
  }
}

// All are loaded first, so that a bad one stops the call before it changes anything.
void install(const Context& context, const std::string& name, const Words& wanted) {
  std::vector<Tool> tools;
  for (const auto& one : wanted) tools.push_back(load_tool(one));
  const Interrupts interrupts;
  auto sandbox = context.manager().attach(name);
  for (const auto& tool : tools) sandbox.install_tool(tool, interrupts.token());
  print(context.console, tools, true);
}

void uninstall(const Context& context, const std::string& name, const Words& unwanted) {
  const Interrupts interrupts;
  auto sandbox = context.manager().attach(name);
  for (const auto& one : unwanted) sandbox.uninstall_tool(one, interrupts.token());
  if (context.console.json) print(context.console, sandbox.info().tools, false);
}

int tool(const Context& context, const Words& words, bool with_usage) {
  const auto& action = words.front();
  if (action == "ls" && words.size() <= 2) {
    print(context.console, words.size() == 1 ? builtin_tools() : context.manager().inspect(words[1]).tools,
          with_usage);
  } else if ((action == "install" || action == "uninstall") && words.size() > 2) {
    (action == "install" ? install : uninstall)(context, words[1], {words.begin() + 2, words.end()});
  } else {
    fail(ErrorCode::invalid_argument,
         "tool takes 'install NAME TOOL...', 'uninstall NAME TOOL...' or 'ls [NAME]'",
         "see: sandboxctl tool --help");
  }
  return 0;
}

}  // namespace

Verb tool_verb() {
  const auto with_usage = std::make_shared<bool>();
  return {
      .name = "tool",
      .summary = "Install, uninstall or list the tools of a running sandbox",
      .examples = {"sandboxctl tool install box cscope ./my-tool.yaml", "sandboxctl tool ls box --usage",
                   "sandboxctl tool ls    # the built-in ones"},
      .operands =
          {{"ACTION", "install, uninstall or ls", Operand::Count::one, {"install", "uninstall", "ls"}},
           {"ARGUMENT", "The sandbox, and then the tools", Operand::Count::any}},
      .flags = {{"--usage", "", "With ls: print what to tell the model about each", turn_on(*with_usage)}},
      .run = [with_usage](const Context& context, auto& words) { return tool(context, words, *with_usage); }};
}

}  // namespace sandboxctl::cli
