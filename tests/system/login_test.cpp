// Two sandboxes and a program on the host share one login, whose tokens rotate.
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "base/atomic_file.h"
#include "base/process.h"
#include "base/text.h"
#include "support/rig.h"
#include "support/web_server.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

constexpr auto call_model = "curl -fsS https://inference.local/v1/messages -d '{}'";

class SharedLogin {
 public:
  SharedLogin() {
    replace_file(file_, R"({"other":"kept","access":"real-access-0","refresh":"real-refresh-0"})");
  }

  [[nodiscard]] Sandbox start() const {
    Spec spec{.image = devcontainer};
    spec.policy = {"inference: {url: '" + url() +
                       "', secret: {header: authorization, login: {file: login/tokens.json, " +
                       "access_token: /access, refresh_token: /refresh, expires_at: /expires, token_url: '" +
                       url() + "/token', client_id: ours, locks: login/lock}}}",
                   rig.scratch / "policy.yaml"};
    spec = rig.complete(spec);
    spec.name.clear();
    return rig.manager.start(spec);
  }

  [[nodiscard]] wire::Json stored() const { return wire::Json::parse(read_text(file_)); }
  [[nodiscard]] fs::perms permissions() const { return status(file_).permissions(); }
  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(server_.port()); }

  void expire() {
    with_lock([&](wire::Json& tokens) { tokens["expires"] = 1; });
  }

  /// Does what an agent on the host would.
  void refresh_on_host() {
    with_lock([&](wire::Json& tokens) {
      if (tokens.at("expires") != 1) return;
      const auto request = wire::dump({{"refresh_token", tokens.at("refresh")}});
      const auto reply =
          wire::Json::parse(output_of({"curl", "-fsS", "--noproxy", "*", "-d", request, url() + "/token"}));
      tokens.update({{"access", reply.at("access_token")}, {"refresh", reply.at("refresh_token")}});
      tokens["expires"] = INT64_MAX;
    });
  }

  void kill_gateways() const {
    for (const auto gateway : rig.gateways()) {
      const auto process = open_process(gateway);
      ::kill(gateway, SIGKILL);
      pollfd ended{process.get(), POLLIN, 0};
      ::poll(&ended, 1, 30'000);
    }
  }

  Rig rig;
  std::atomic<int> refreshes = 0;
  std::atomic<bool> is_logged_out = false, kills_during_refresh = false;

 private:
  void with_lock(const std::function<void(wire::Json&)>& change) {
    const auto lock = file_.parent_path() / "lock";
    REQUIRE(eventually([&] { return ::mkdir(lock.c_str(), 0700) == 0; }));
    auto tokens = stored();
    change(tokens);
    replace_file(file_, wire::dump(tokens));
    ::rmdir(lock.c_str());
  }

  // Like a real server, it takes a second use of a refresh token for a theft.
  std::string answer(const std::string& request) {
    const std::scoped_lock one_at_a_time{mutex_};
    const auto current = std::to_string(refreshes);
    if (!request.starts_with("POST /token"))
      return WebServer::reply(request, "",
                              contains(request, "Bearer real-access-" + current + "\r\n") ? 200 : 401);
    if (!contains(request, "\"real-refresh-" + current + "\"")) is_logged_out = true;
    if (is_logged_out) return WebServer::reply("{}", "", 400);
    const auto next = std::to_string(++refreshes);
    if (kills_during_refresh.exchange(false)) kill_gateways();
    return WebServer::reply(wire::dump({{"access_token", "real-access-" + next},
                                        {"refresh_token", "real-refresh-" + next},
                                        {"expires_in", 3600}}));
  }

  fs::path file_ = rig.folder("login") / "tokens.json";
  std::mutex mutex_;
  WebServer server_{[this](const std::string& request) { return answer(request); }, "localhost",
                    rig.scratch / "ca.pem"};
};

}  // namespace

TEST_CASE("two sandboxes and the host refresh one login at once, and none is logged out") {
  SharedLogin login;
  std::array boxes{login.start(), login.start()};
  for (int round = 1; round <= 20; ++round) {
    login.expire();
    std::vector<std::future<Result>> calls;
    calls.reserve(boxes.size());
    for (auto& box : boxes)
      calls.push_back(std::async(std::launch::async, [&box] { return box.shell(call_model); }));
    if (round % 2 == 0) login.refresh_on_host();
    for (auto& call : calls) CHECK_THAT(call.get().out, Has("Bearer ****") && !Has("real-"));
    REQUIRE(login.refreshes == round);
  }
  CHECK_FALSE(login.is_logged_out);
  CHECK(login.stored().at("other") == "kept");
  CHECK_THAT(sh(boxes[0], "curl -fsS --noproxy '' -d '{}' " + login.url() + "/token"),
             Has("access_token") && !Has("real-"));
  CHECK_THAT(boxes[0].shell("curl -fsS https://inference.local/api/oauth/create_api_key -d '{}'").err,
             Has("403"));
  CHECK(login.refreshes == 20);
}

TEST_CASE("a gateway that is killed before, during or after a refresh logs nobody out") {
  const std::string moment = GENERATE("before", "during", "after");
  SharedLogin login;
  std::array boxes{login.start(), login.start()};
  login.expire();
  if (moment == "before") login.kill_gateways();
  login.kills_during_refresh = moment == "during";
  CHECK(boxes[0].shell(call_model).ok() == (moment != "during"));
  if (moment == "after") login.kill_gateways();
  CHECK(eventually([&] { return login.stored().at("refresh") == "real-refresh-1"; }));
  CHECK(login.permissions() == fs::perms{0600});

  for (auto& box : boxes) sh(box, call_model);
  login.expire();
  login.refresh_on_host();
  for (auto& box : boxes) sh(box, call_model);
  CHECK(login.refreshes == 2);
  CHECK_FALSE(login.is_logged_out);
}

}  // namespace sandboxctl::test
