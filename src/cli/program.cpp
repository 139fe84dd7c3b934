#include "program.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

#include "parser.h"

namespace sandboxctl::cli {
namespace {

// Otherwise a socket could be given the number of a closed stdout, and have output written to it.
void fill_closed_streams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

}  // namespace

int run_verb_of(std::vector<std::string> arguments, const std::vector<Verb>& verbs, Context& context) {
  const auto invocation = parse(std::move(arguments), verbs, context);
  return invocation.verb != nullptr ? invocation.verb->run(context, invocation.operands) : 0;
}

int run_program(const std::function<int(Context&)>& body) {
  fill_closed_streams();
  std::ignore = std::signal(SIGPIPE, SIG_IGN);

  Context context;
  try {
    return body(context);
  } catch (const BrokenPipe&) {
    return 128 + SIGPIPE;
  } catch (const Cancelled& error) {
    context.console.report(error);
    return 128 + SIGINT;
  } catch (const Error& error) {
    context.console.report(error);
  } catch (const std::exception& error) {
    context.console.report(
        {ErrorCode::internal, error.what(), "this is a fault in sandboxctl: please report it"});
  }
  return own_failure;
}

}  // namespace sandboxctl::cli
