// Whole files and folders, as tree streams.
#include <unistd.h>

#include "api/routes.h"
#include "api/worker_call.h"
#include "base/text.h"
#include "run/tree_worker.h"
#include "run/worker.h"
#include "system/disk_use.h"

namespace sandboxctl::server {
namespace {

std::unique_ptr<Call> start_packing(Runner& runner, const Request& request, Exchange& exchange) {
  const auto& context = runner.context();
  const PackTask task{
      .path = context.absolute(query_path(request), context.agent()),
      .contents = query_flag(request, "listing") ? tree::Contents::omitted : tree::Contents::included,
      .follow_link = query_flag(request, "follow_link"),
      .as_layer = query_flag(request, "layer"),
      .one_mount = query_flag(request, "one_mount"),
      .is_selective = request.head.method == "POST",
      .is_frozen = runner.freezer().is_frozen()};
  return call_worker(
      runner, context.account("0"), [&] { return run_pack_task(task, context.agent()); }, bytes_type,
      exchange);
}

std::unique_ptr<Call> start_unpacking(Runner& runner, const Request& request, Exchange& exchange) {
  const auto& context = runner.context();
  const UnpackTask task{.path = context.absolute(query_path(request), context.agent()),
                        .inner_name = query_text(request, "name"),
                        .mirror = query_flag(request, "mirror"),
                        .keep_owners = query_flag(request, "keep_owners")};
  if (contains(task.inner_name, "/") || task.inner_name == "..") {
    fail(ErrorCode::invalid_argument, "'name' is a path", "give a single name");
  }
  return call_worker(
      runner, context.account("0"), [&] { return run_unpack_task(task, context.agent()); }, "", exchange);
}

std::unique_ptr<Call> start_measuring(Runner& runner, const Request& request, Exchange& exchange) {
  const auto measure = [paths = query_text(request, "paths")] {
    const auto bytes = std::to_string(disk_use(split(paths, ':')));
    write_all(STDOUT_FILENO,
              R"({"bytes":)" + bytes + R"(,"whole_disk":)" + std::to_string(use_of_whole_disk()) + "}",
              "the reply");
  };
  return call_worker(
      runner, runner.context().account("0"), [&] { return run_worker("measure the disk", measure); },
      "application/json", exchange);
}

}  // namespace

std::vector<Endpoint> tree_routes(Services& services) {
  const auto read = std::bind_front(start_packing, std::ref(services.runner));
  const auto write = [&services](const Request& request, Exchange& exchange) {
    ++services.actions;
    return start_unpacking(services.runner, request, exchange);
  };
  const std::vector<std::string> read_parameters{"path", "listing", "follow_link", "layer", "one_mount"};
  return {{"GET", "/v1/tree", read, read_parameters},
          {"POST", "/v1/tree", read, read_parameters, true},
          {"PUT", "/v1/tree", write, {"path", "name", "mirror", "keep_owners"}, true},
          {"GET", "/v1/disk", std::bind_front(start_measuring, std::ref(services.runner)), {"paths"}}};
}

}  // namespace sandboxctl::server
