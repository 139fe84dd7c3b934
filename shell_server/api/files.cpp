// File calls. Each is done by a worker process, whose streams are joined to the request and the reply.
#include "api/routes.h"
#include "api/worker_call.h"
#include "run/file_worker.h"

namespace sandboxctl::server {
namespace {

using Action = FileTask::Action;

std::string_view reply_type(Action action) {
  if (action == Action::write || action == Action::remove) return "";
  return action == Action::read ? bytes_type : json_type;
}

std::unique_ptr<Call> start_file_call(Runner& runner, Action action, const Request& request,
                                      Exchange& exchange) {
  const auto path = query_path(request);
  const auto mode = query_number(request, "mode", 07777);
  const bool recursive = query_flag(request, "recursive");
  const auto& context = runner.context();
  const auto account = context.account(query_text(request, "user"));

  FileTask task{.action = action, .path = context.absolute(path, account), .recursive = recursive};
  if (mode) task.mode = static_cast<mode_t>(*mode);
  if (!query_flag(request, "trust_links") && context.must_beware_of_agent(account))
    task.suspect = context.agent();
  return call_worker(runner, account, [&] { return run_file_task(task); }, reply_type(action), exchange);
}

}  // namespace

std::vector<Endpoint> file_routes(Services& services) {
  const auto perform = [&services](Action action) {
    return [&services, action](Request& request, Exchange& exchange) {
      if (action == Action::write || action == Action::remove) ++services.actions;
      return start_file_call(services.runner, action, request, exchange);
    };
  };
  return {{"GET", "/v1/files", perform(Action::read), {"path", "user", "trust_links"}},
          {"PUT", "/v1/files", perform(Action::write), {"path", "user", "trust_links", "mode"}, true},
          {"DELETE", "/v1/files", perform(Action::remove), {"path", "user", "trust_links", "recursive"}},
          {"GET", "/v1/files/stat", perform(Action::stat), {"path", "user", "trust_links"}},
          {"GET", "/v1/files/list", perform(Action::list), {"path", "user", "trust_links"}}};
}

}  // namespace sandboxctl::server
