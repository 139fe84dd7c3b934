#include "eval/job/remote.h"

#include <sys/socket.h>

#include <set>

#include "base/sha256.h"
#include "base/socket.h"
#include "eval/agent/candidate.h"
#include "eval/bridge/request.h"
#include "eval/job/archives.h"
#include "eval/job/job.h"
#include "eval/job/options.h"
#include "eval/limits.h"
#include "eval/task/dataset.h"
#include "eval/task/git_source.h"
#include "gateway/upstreams.h"
#include "lifecycle/gateway/plan.h"
#include "wire/replies.h"
#include "wire/url.h"

namespace sandboxctl::eval {
namespace {

class BridgeClient {
 public:
  BridgeClient(const BridgeLink& link, std::stop_token stop) : stop_(std::move(stop)) {
    policy::SecretSource token{.file = link.token_file};
    if (token.file.empty()) token.variables = {lifecycle::bridge_token_variable};
    bridge_ = {.url = net::parse_url(link.url), .credential = {std::make_shared<policy::Secret>(token)}};
    if (bridge_.url.site.is_tls)
      fail(ErrorCode::invalid_argument, "a bridge speaks plain HTTP", "start its URL with http://");
  }

  using Writer = std::function<void(const Sink&)>;

  void call(const std::string& method, const std::string& target, const Writer& write,
            const std::function<void(const net::BodySource&)>& read) const try {
    const auto network = net::host_network();
    async::Loop loop;
    const auto wait_for = [&](auto task) {
      return loop.run(async::within(net::limits::silence, std::move(task)), stop_);
    };
    std::size_t held_bytes = 0;
    gateway::UpstreamPool pool{network, held_bytes};
    const auto sent = wait_for(pool.open(bridge_.url.site, &bridge_, tls::Protocol::http1));
    auto& exchange = sent->exchange();
    wait_for(sent->begin({method,
                          net::locate(bridge_.url.site, bridge_.url.prefix() + target),
                          {{{"Authorization", gateway::secret_header_value(bridge_.credential.secret->value(),
                                                                           "authorization")}}}},
                         write ? std::nullopt : std::optional<std::uint64_t>{0}, ""));
    try {
      if (write) write([&](std::string_view bytes) { wait_for(exchange.write_body(bytes)); });
      wait_for(exchange.end({}));
    } catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): the reply says why it stopped
                                            // reading
    }
    const auto reply = wait_for(exchange.read_head());
    if (!reply) throw net::TransportError{"it closed the connection"};
    const net::BodySource body = [&] { return wait_for(exchange.read_body()); };
    if (reply->status < 300) return read(body);
    const auto text = net::read_whole(body, 1 * MiB);
    if (!text.starts_with(R"({"error":{"code")"))
      throw net::TransportError{std::to_string(reply->status) + " " + reply->reason};
    const auto error = wire::decode_error(text);
    fail(error.code(), std::string{"the bridge says: "} + error.what(), error.hint());
  } catch (const net::TransportError& error) {
    throw_if_cancelled(stop_);
    fail(ErrorCode::io_error,
         "cannot reach the bridge at " + bridge_.url.text() + ": " + printable(error.what()),
         "start the sandbox with --bridge, or give --bridge-url; nothing runs locally in its place");
  }

  [[nodiscard]] wire::Json ask(const std::string& method, const std::string& target,
                               const Writer& write = {}) const {
    std::string text;
    call(method, target, write,
         [&](const net::BodySource& body) { text = net::read_whole(body, 256 * MiB); });
    auto json = wire::Json::parse(text, nullptr, false);
    if (!json.is_object())
      fail(ErrorCode::protocol_error, "the reply from " + bridge_.url.text() + " is not a bridge's",
           "check --bridge-url");
    return json;
  }

  [[nodiscard]] std::string upload(const HostFiles& files) const {
    for (const auto& file : files) {
      if (file.entry.kind == tree::Kind::link)
        fail(ErrorCode::invalid_argument, "a bridge takes no link, and " + file.source.string() + " is one",
             "put a copy in its place");
    }
    return ask("POST", "/v1/uploads", [&](const Sink& sink) { pack_archive(files, sink); })
        .value("digest", "");
  }

 private:
  policy::Upstream bridge_;
  std::stop_token stop_;
};

EvalRequest make_request(const BridgeClient& bridge, const EvalOptions& options, const EventHandler& emit) {
  EvalRequest request{.attempts = options.attempts,
                      .retries = options.retries,
                      .timeout_multiplier = options.timeout_multiplier,
                      .agents = options.agents,
                      .models = options.models,

                      .max_tokens = options.max_tokens,
                      .max_cost = options.max_cost};
  const std::vector<fs::path> others{fs::weakly_canonical(fs::absolute(options.jobs))};
  std::vector<CatalogTask> tasks;
  if (options.tasks.empty()) {
    const auto catalog = bridge.ask("GET", "/v1/catalog");
    for (auto& task : wire::Fields{catalog, ErrorCode::protocol_error}.objects("tasks"))
      tasks.push_back({task.text("name"), task.text("digest")});
  } else {
    const auto folder = obtain_tasks(options.tasks, emit, options.stop).folder;
    tasks = find_tasks(folder);
    auto files = list_project_files(folder, others);
    // A task may have its name from its folder.
    if (const auto top = files.front().source; top == tasks.front().folder) {
      for (auto& [entry, source] : files) entry.path = source.lexically_relative(top.parent_path());
    }
    request.uploaded_tasks = bridge.upload(files);
  }
  choose_tasks(tasks, options);
  for (const auto& task : tasks)
    request.tasks.push_back(task.digest.empty() ? task.name : task.name + "@" + task.digest);
  if (options.candidate.empty()) return request;
  const auto files = list_candidate_files(options.candidate, others);
  check_candidate(files, options.command);
  request.candidate = bridge.upload(files);
  return request;
}

}  // namespace

JobResult evaluate_by_bridge(const EvalOptions& options, const EventHandler& emit) {
  const BridgeClient bridge{options.bridge, options.stop};
  auto request = make_request(bridge, options, emit);
  const JobFolder folder{options, {sha256_hex(encode(request))}, options_json(options)};
  request.request_id = folder.id();
  auto status = bridge.ask("POST", "/v1/evaluations", [&](const Sink& sink) { sink(encode(request)); });
  const auto target = "/v1/evaluations/" + wire::percent_encode(status.value("id", ""));
  const auto total = request.count_trials();
  emit(EventLevel::progress, "running " + std::to_string(total) + " trials through the bridge at " +
                                 options.bridge.url + ", into " + folder.path().string());

  JobResult job{.folder = folder.path(), .execution = Execution::bridge};
  Progress progress{total};
  for (std::set<std::string> seen;;
       status = bridge.ask("GET", target + "?wait=30&after=" + std::to_string(seen.size()))) {
    wire::Fields fields{status, ErrorCode::protocol_error};
    job.trials.clear();
    for (auto& item : fields.objects("trials")) {
      const auto& trial = job.trials.emplace_back(read_trial(item));
      if (!seen.insert(trial.name).second) continue;
      emit(EventLevel::progress, printable(progress.add(trial)));
      if (options.on_trial) options.on_trial(trial);
    }
    if (fields.text("state") != "pending" && fields.text("state") != "running") break;
  }
  if (const auto state = status.value("state", ""); state != "completed") {
    // Or the next run would take this job up again.
    folder.write("result.json", {{"finished_at", utc_now()}});
    fail(ErrorCode::conflict,
         printable("the bridge's job is " + state + ". " +
                   wire::Fields{status, ErrorCode::protocol_error}.text("error")),
         "run it again");
  }
  bridge.call("GET", target + "/artifacts", {}, [&](const net::BodySource& body) {
    unpack_archive(body, folder.path(), {1024 * GiB, tree::max_entries});
  });
  job.mean = headline_mean(job.trials);
  return job;
}

}  // namespace sandboxctl::eval
