// This is `sandboxctl`. Each shared library would slow every command, so it has only the verbs that need
// none, and leaves all else to `sandboxctl-service`.
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "program.h"

namespace sandboxctl::cli {
namespace {

using Arguments = std::vector<std::string>;

// This is decided before the flags are parsed, since a flag may read a pipe, which can be read only once.
bool needs_service(const Arguments& arguments, const std::vector<Verb>& verbs) {
  if (arguments == Arguments{"--version"}) return false;
  if (arguments.empty() || std::ranges::count(verbs, arguments.front(), &Verb::name) == 0) return true;
  return std::any_of(arguments.begin(), std::ranges::find(arguments, "--"), [](const std::string& word) {
    return word == "--bridge" || word.starts_with("--bridge=");
  });
}

[[noreturn]] void execute_service(char** argv) {
  const auto service = std::filesystem::read_symlink("/proc/self/exe").replace_filename("sandboxctl-service");
  ::execv(service.c_str(), argv);
  const std::string reason = std::strerror(errno);
  fail(ErrorCode::not_found, "cannot run " + service.string() + ": " + reason,
       "keep sandboxctl and sandboxctl-service in one folder");
}

}  // namespace
}  // namespace sandboxctl::cli

int main(int argc, char** argv) {
  using namespace sandboxctl::cli;
  return run_program([&](Context& context) {
    Arguments arguments{argv + 1, argv + argc};
    const auto verbs = quick_verbs();
    if (!needs_service(arguments, verbs)) return run_verb_of(std::move(arguments), verbs, context);
    context.console.json = std::ranges::count(arguments, "--json") > 0;
    execute_service(argv);
  });
}
