#include <optional>

#include "base/text.h"
#include "support/faulty_engine.h"
#include "support/pty.h"
#include "support/servers.h"

namespace sandboxctl::test {
namespace {

constexpr auto password = "s3cret:?>~\xC3\xA9";

// A registry that holds one image, which the engine does not have.
class Registry {
 public:
  Registry(const Rig& rig, bool wants_password)
      : address("127.0.0.1:" + free_port()), image(address + "/" + rig.name), config(rig.folder("config")) {
    write_text(config / "users",
               "me:" + output_of({"perl", "-e", "print crypt($ARGV[0], '$2a$04$' . 'e' x 22)", password}));
    const auto auth =
        wants_password ? ", auth: {htpasswd: {realm: r, path: " + (config / "users").string() + "}}" : "";
    write_text(config / "registry.yml",
               "{version: 0.1, log: {level: info, accesslog: {disabled: true}}, storage: {inmemory: {}}, "
               "http: {addr: '" +
                   address + "'}" + auth + "}");
    server_.emplace(Words{"docker-registry", "serve", config / "registry.yml"});
    server_->expect("listening on");
    write_text(config / "config.json", login(password));
    output_of({"docker", "tag", bare, image});
    const auto pushed = output_of({"docker", "--config", config, "push", image});
    digest = pushed.substr(pushed.rfind("sha256:"), 71);
    output_of({"docker", "rmi", image});
    fs::remove(config / "config.json");
  }
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  ~Registry() { run({"docker", "rmi", image, image + "@" + digest}); }  // NOLINT(bugprone-exception-escape)

  [[nodiscard]] std::string login(const std::string& secret) const {
    return R"({"auths": {"http://)" + address + R"(": {"auth": ")" + to_base64("me:" + secret) + "\"}}}";
  }

  const std::string address, image;
  const fs::path config;
  std::string digest;

 private:
  std::optional<Program> server_;
};

// It answers every call after the ping itself, so no registry is contacted.
FaultyEngine::Script answer_pulls(const std::function<std::string(const std::string&)>& stream) {
  return [stream](std::size_t number, std::string& call) -> FaultyEngine::Action {
    if (number == 0) return {};
    return {call.starts_with("GET") ? FaultyEngine::reply(404, "{}")
                                    : FaultyEngine::reply(200, stream(call))};
  };
}

std::string stream_error(const std::string& message) {
  return R"({"errorDetail":{"message":)" + json_quote(message) + "}}\r\n";
}

}  // namespace

TEST_CASE("a build pulls its base image with the user's login") {
  const Rig rig;
  const Registry registry{rig, true};
  write_text(rig.folder("context") / "Dockerfile", "FROM " + registry.image + "\nENV BUILT=" + rig.name);
  const auto build =
      Words{"env", "DOCKER_BUILDKIT=0", "DOCKER_CONFIG=" + registry.config.string()} +
      rig.cli({"run", "--network", "none", "--build", rig.folder("context"), "-c", "echo $BUILT"});
  CHECK_THAT(run(build).err, Has("no basic auth credentials"));
  write_text(registry.config / "config.json", registry.login(password));
  CHECK(output_of(build) == rig.name);
}

TEST_CASE("a missing image is pulled, and an unknown one is one clear error") {
  const Rig rig;
  const Registry registry{rig, false};
  const auto& image = registry.image;
  const Words start{"run", "--name", rig.name, "--network", "none", "-c", "id -un", "--image"};
  CHECK_THAT(run(rig.cli(start + Words{image, "--pull", "never"})).err, Has("has no image") && Has("hint: "));
  const auto pulled = run(rig.cli(start + Words{image}));
  CHECK(pulled.out == "agent\n");
  CHECK_THAT(pulled.err, Has("latest: Pulling from"));
  CHECK(run(rig.cli(start + Words{image})).err.empty());
  CHECK_THAT(run(rig.cli(start + Words{image, "--pull", "always"})).err, Has("up to date"));
  output_of({"docker", "rmi", image});

  const auto architecture = output_of({"docker", "image", "inspect", "--format", "{{.Architecture}}", bare});
  CHECK(
      run(rig.cli(start + Words{image + "@" + registry.digest, "--platform", "linux/" + architecture})).out ==
      "agent\n");
  CHECK_THAT(run(rig.cli(start + Words{image, "--platform", "linux/riscv64"})).err,
             Has("riscv64") && Has("a server only for"));
  const std::string other = architecture == "amd64" ? "arm64" : "amd64";
  const auto mismatch = run(rig.cli(start + Words{image, "--platform", "linux/" + other}));
  CHECK(mismatch.status == 125);
  CHECK_THAT(mismatch.err, Has(other));
  CHECK_THAT(run(rig.cli(start + Words{image, "--platform", "arm64"})).err, Has("not a Linux platform"));

  const auto unknown = run(rig.cli(start + Words{registry.address + "/unknown"}));
  CHECK(unknown.status == 125);
  CHECK(unknown.err.starts_with("error: "));
  CHECK_THAT(unknown.err, Has("cannot pull the image") && Has("\nhint: check the name"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a pull logs in with config.json or a credential helper, and never shows the password") {
  const Rig rig;
  const Registry registry{rig, true};
  const auto pull = [&](const std::string& config) {
    write_text(registry.config / "config.json", config);
    const auto finished = run(Words{"env", "DOCKER_CONFIG=" + registry.config.string(),
                                    "PATH=/usr/bin:/bin:" + registry.config.string()} +
                              rig.cli({"run", "-v", "--image", registry.image, "--pull", "always",
                                       "--network", "none", "-c", "echo pulled"}));
    CHECK_THAT(finished.err, !Has("s3cret") && !Has(to_base64(std::string{"me:"} + password)));
    return finished.out + finished.err;
  };
  CHECK_THAT(pull("{}"), Has("cannot pull") && Has("docker login " + registry.address));
  CHECK_THAT(pull(registry.login("s3cret-wrong")), Has("cannot pull"));
  CHECK_THAT(pull(registry.login(password)), Has("pulled\n"));

  const auto by_helper =
      R"({"credsStore": "missing", "credHelpers": {")" + registry.address + R"(": "test"}})";
  CHECK_THAT(pull(by_helper), Has("cannot pull") && Has("docker-credential-test is not on PATH"));
  write_text(registry.config / "docker-credential-test",
             "#!/bin/sh\n[ \"$1 $(cat)\" = 'get " + registry.address +
                 R"(' ] && echo '{"Username": "me", "Secret": )" + json_quote(password) + "}'");
  fs::permissions(registry.config / "docker-credential-test", fs::perms::owner_all);
  CHECK_THAT(pull(by_helper), Has("pulled\n"));
  CHECK_THAT(pull(R"({"credsStore": "test"})"), Has("pulled\n"));
}

TEST_CASE("a credential helper that hangs is given up, and the error says so", "[plain]") {
  const Rig rig;
  const FaultyEngine engine{rig.scratch / "engine",
                            answer_pulls([](const std::string&) { return stream_error("denied"); })};
  write_text(rig.scratch / "config.json", R"({"credsStore": "slow"})");
  write_text(rig.scratch / "docker-credential-slow", "#!/bin/sh\nexec sleep 3000");
  fs::permissions(rig.scratch / "docker-credential-slow", fs::perms::owner_all);
  const Words env{"env", "DOCKER_CONFIG=" + rig.scratch.string(),
                  "PATH=/usr/bin:/bin:" + rig.scratch.string()};
  CHECK_THAT(run(env + rig.cli({"start", "--engine", engine.url(), "--image", "a/b"})).err,
             Has("denied") && Has("docker-credential-slow gave no login"));
}

TEST_CASE("a pull is tried again only after a fault that may pass, and an echoed login is hidden") {
  const Rig rig;
  int pulls = 0;
  const FaultyEngine engine{
      rig.scratch / "engine", answer_pulls([&](const std::string& call) {
        return stream_error(++pulls == 1 ? "received unexpected HTTP status: 503 Service Unavailable"
                                         : "denied to s3cret: " + call);
      })};
  const auto told =
      run(Words{
              "env",
              R"(DOCKER_AUTH_CONFIG={"auths":{"https://index.docker.io/v1/":{"username":"me","password":"s3cret"}}})"} +
          rig.cli({"start", "--engine", engine.url(), "--image", "a/b"}))
          .err;
  CHECK(pulls == 2);
  CHECK_THAT(told,
             Has("trying again in 1 s") && Has("denied to [secret]") && Has("X-Registry-Auth: [secret]"));
}

TEST_CASE("a terminal shows a bar for each layer") {
  const Rig rig;
  const FaultyEngine engine{
      rig.scratch / "engine", answer_pulls([](const std::string&) {
        return R"({"id":"aaa","status":"Downloading","progressDetail":{"current":1024,"total":2048}}
              {"id":"bbb","status":"Extracting","progressDetail":{"current":1024,"total":4096}}
              )";
      })};
  const Pty pty;
  Program cli{rig.cli({"start", "--engine", engine.url(), "--image", "a/b"}), "", &pty.ends};
  cli.expect("50%  1 KiB of 2 KiB\r\nbbb: Extracting [#######....");
  CHECK(cli.finish().status == 125);
}

TEST_CASE("aliases expand, and a failure inside a pull's stream is an error") {
  const Rig rig;
  FaultyEngine engine{rig.scratch / "engine", answer_pulls([](const std::string&) {
                        return "{\"status\":\"a\"}\r\n" + stream_error("disk full");
                      })};
  const Manager manager{{.engine = engine.url(), .state_dir = rig.state}};
  CHECK_FAILS(manager.start(), "'mcr.microsoft.com/devcontainers/python:3.11': disk full");
  CHECK_FAILS(manager.start({.image = "azurelinux"}), "'mcr.microsoft.com/azurelinux/base/core:3.0'");
  CHECK_FAILS(manager.start({.image = "host:5000/name"}), "image_not_found");
  // A start also asks for the engine's description, in no fixed order with the pull.
  CHECK_THAT(join(engine.calls(), "\n") + "\n", Has("fromImage=host%3a5000%2fname%3alatest\n"));
}

}  // namespace sandboxctl::test
