#include "backend/kubernetes/watch.h"

#include "base/text.h"

namespace sandboxctl::backend::kubernetes {
namespace {

using namespace std::chrono_literals;

// One watch, which starts with the pod as the server's cache has it. It tells nothing of a pod that has gone
// already.
void watch_once(Api& api, const std::string& name, const Deadline& deadline, const std::stop_token& stop,
                const std::function<bool(Pod)>& is_enough) {
  bool has_enough = false;
  std::string unread;
  const auto take = [&](std::string_view bytes) {
    if (unread.append(bytes).size() > 4 * MiB) throw net::TransportError{"an event is too large"};
    for (std::size_t end = 0; !has_enough && (end = unread.find('\n')) != std::string::npos;
         unread.erase(0, end + 1)) {
      const auto json = wire::parse_json(std::string_view{unread}.substr(0, end), fault_code);
      Fields event{json, fault_code};
      if (event.text("type") == "ERROR") continue;
      auto pod = read_pod(event.object("object"));
      if (event.text("type") == "DELETED" && pod.end_reason.empty()) pod.end_reason = "its pod was deleted";
      has_enough = is_enough(std::move(pod));
    }
  };
  const auto response =
      api.send({.target = wire::make_target(
                    api.path("pods"),
                    {{"watch", "1"}, {"resourceVersion", "0"}, {"fieldSelector", "metadata.name=" + name}}),
                .sink = take,
                .give_up_at = deadline,
                .has_enough = [&] { return has_enough; },
                .stop = stop});
  if (response.status != 0 && !response.ok()) fail_with(response);
}

// Gives the pod as it was last seen. A server ends a watch when it likes, and a network may cut one.
Pod watch(Api& api, const std::string& name, const Deadline& deadline, const std::stop_token& stop,
          const std::function<bool(const Pod&)>& is_awaited) {
  Pod last;
  const auto is_enough = [&](Pod pod) {
    last = std::move(pod);
    return !last.end_reason.empty() || is_awaited(last);
  };
  poll_until(deadline, [&] {
    try {
      watch_once(api, name, deadline, stop, is_enough);
      if (is_enough(last)) return true;
    } catch (const EngineError& error) {
      if (error.code() != ErrorCode::engine_unreachable) throw;
    }
    return is_enough(get_pod(api, name).value_or(Pod{.end_reason = "its pod was deleted"}));
  });
  return last;
}

// What goes wrong before the container is made shows only here. The smallest Role cannot read it.
std::string last_warning(Api& api, const std::string& pod) {
  const auto response =
      api.send({.target = wire::make_target(api.path("events"),
                                            {{"fieldSelector", "type=Warning,involvedObject.name=" + pod}})});
  if (!response.ok()) return {};
  const auto json = wire::parse_json(response.body, fault_code);
  auto events = Fields{json, fault_code}.objects("items");
  return events.empty() ? "" : ": " + printable(events.back().text("message"));
}

// A pod that was just stopped holds its room for a moment, and an autoscaler may add a node.
Pod await_room(Api& api, const Pod& pod, std::chrono::milliseconds io_timeout, const std::stop_token& stop) {
  auto now =
      watch(api, pod.name, Deadline{io_timeout}, stop, [](const Pod& one) { return one.is_scheduled; });
  if (now.is_scheduled || !now.end_reason.empty()) return now;
  fail(ErrorCode::start_failed, "no node takes the pod: " + now.unschedulable,
       "check --cpus, --memory, --platform, --node-selector and --toleration; raise --start-timeout where an "
       "autoscaler adds nodes");
}

// A node gets pods for a while after it has died, and the cluster leaves them there for minutes.
constexpr auto node_timeout = 30s;

}  // namespace

void await_running(Api& api, const std::string& pod, std::chrono::milliseconds timeout,
                   const EventHandler& emit, const std::stop_token& stop) {
  Deadline deadline{timeout};
  const auto is_decided = [](const Pod& now) { return now.container.is_running() || !now.obstacle.empty(); };
  auto now = watch(api, pod, Deadline{std::min<std::chrono::milliseconds>(timeout, node_timeout)}, stop,
                   [&](const Pod& one) { return is_decided(one) || !one.unschedulable.empty(); });
  if (!now.unschedulable.empty()) {
    emit(EventLevel::progress, "waiting for a node: " + now.unschedulable);
    now = await_room(api, now, timeout, stop);
    // A new node has yet to pull the image.
    deadline = Deadline{timeout};
  } else if (now.is_scheduled && !now.is_known_to_node && now.end_reason.empty()) {
    fail(ErrorCode::start_failed, "the pod's node has not taken it up",
         "try again, and check 'kubectl get nodes'");
  }
  if (now.end_reason.empty() && !is_decided(now)) now = watch(api, pod, deadline, stop, is_decided);
  if (!now.end_reason.empty()) {
    fail(ErrorCode::start_failed, "the pod did not start: " + now.end_reason,
         "check that the image is for the node's architecture, and that --memory leaves room");
  }
  if (contains(now.obstacle.substr(0, now.obstacle.find(':')), "Image")) {
    fail(ErrorCode::image_not_found, "the node cannot get the image: " + now.obstacle,
         "check its name; a node pulls from a registry, and logs in with --pull-secret");
  }
  if (!now.obstacle.empty())
    fail(ErrorCode::start_failed, "the pod did not start: " + now.obstacle, "correct what it names");
  if (now.container.is_running()) return;
  fail(ErrorCode::start_failed,
       "the pod was not running after " + format_duration(timeout) + last_warning(api, pod),
       "for an image that takes long to pull, raise --start-timeout; see more with 'kubectl get events'");
}

// A kubelet looks at its containers once a second.
std::string await_end_reason(Api& api, const std::string& pod) {
  const auto now = get_pod(api, pod);
  if (!now || !now->end_reason.empty()) return now ? now->end_reason : "its pod was deleted";
  return watch(api, pod, Deadline{5s}, {}, [](const Pod&) { return false; }).end_reason;
}

}  // namespace sandboxctl::backend::kubernetes
