#include <algorithm>
#include <csignal>
#include <list>
#include <set>

#include "base/text.h"
#include "support/faulty_engine.h"
#include "support/remains.h"

namespace sandboxctl::test {
namespace {

Tool installing(const std::string& line) { return {.name = "t", .install = {{"default", {line}}}}; }

std::string tool_file(const Rig& rig, const std::string& rest) {
  write_text(rig.scratch / "t.yaml",
             "name: t\ndescription: d\nusage_instructions_to_llm: u\ntool_type: internal\n" + rest);
  return rig.scratch / "t.yaml";
}

std::size_t prepared_from(const Rig& rig, const std::string& image) {
  return rig.manager.prune_images({.from = image, .dry_run = true}).size();
}

Words containers_of(const std::string& image) { return containers_with("sandboxctl.image=" + image); }

constexpr auto stamp = "cat /proc/sys/kernel/random/uuid >/stamp";

}  // namespace

TEST_CASE("the second start installs nothing, and skips the copy and the prepare step", "[docker]") {
  Rig rig;
  const auto spec = rig.complete({.image = rig.derive_image(bare, "true"), .tools = {installing(stamp)}});
  const auto first = rig.manager.start(spec).read_file("/stamp");

  FaultyEngine engine{rig.scratch / "engine",
                      [](std::size_t, std::string&) { return FaultyEngine::Action{}; }};
  auto box = Manager{{.engine = engine.url(), .state_dir = rig.state}}.start(spec);
  CHECK_THAT(join(engine.calls(), "\n"), !Has("/archive") && !Has("/commit"));
  CHECK(box.read_file("/stamp") == first);
  CHECK(sh(box, "id -un; echo $PWD; getent() { grep -c localhost /etc/hosts; }; getent") ==
        "agent\n/home/agent\n2\n");
  CHECK(box.info().image == spec.image);
}

TEST_CASE(
    "a prepared image depends on the base's id, the identity, sudo and the installs, and on nothing else") {
  Rig rig;
  const auto image = rig.derive_image(bare, "cp /bin/true /bin/sudo");
  const auto prepare = [&](Spec spec) {
    spec.image = image;
    return rig.manager.prepare(rig.complete(spec));
  };
  const auto plain = prepare({});
  CHECK(prepare({.name = "other", .workdir = "/srv", .env = {{"A", "1"}}, .memory = GiB}) == plain);

  const auto folder = rig.folder("owned");
  output_of({"chown", "501:20", folder});
  std::set<std::string> all{plain, prepare({.mounts = {{folder}}}), prepare({.sudo = true}),
                            prepare({.tools = {installing("true")}}), prepare({.tools = {installing(":")}})};
  const auto newer = rig.derive_image(image, "true");
  output_of({"docker", "tag", newer, image});
  all.insert(prepare({}));
  CHECK(all.size() == 6);
}

TEST_CASE("parallel starts build the image once") {
  Rig rig;
  const auto image = rig.derive_image(bare, "true");
  const auto tool = tool_file(rig, std::string{"install_commands: ['"} + stamp + "']");
  std::list<Program> runs;
  for (int count = 0; count < 4; ++count) {
    runs.emplace_back(rig.cli({"run", "--image", image, "--pull", "never", "--network", "none", "--tool",
                               tool, "-c", "cat /stamp"}));
  }
  std::set<std::string> stamps;
  int builds = 0;
  for (auto& one : runs) {
    const auto finished = one.finish();
    CHECK(finished.status == 0);
    stamps.insert(finished.out);
    builds += static_cast<int>(contains(finished.err, "preparing an image"));
  }
  CHECK(builds == 1);
  CHECK(stamps.size() == 1);
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a failing install or verify shows the command and its output, and leaves and caches nothing") {
  Rig rig;
  const auto image = rig.derive_image(bare, "true");
  const PerDistribution failing{{"default", {"true", "echo out$((1 + 1)); echo err$((1 + 2)) >&2; exit 7"}}};
  for (const auto& tool : {Tool{.name = "t", .install = failing}, Tool{.name = "t", .verify = failing}}) {
    CHECK_THAT(failure_of([&] { (void)rig.start({.image = image, .tools = {tool}}); }),
               Has("install_failed") && Has("exit 7' gave status 7") && Has("out2") && Has("err3"));
    CHECK(rig.leftovers().empty());
    CHECK(containers_of(image).empty());
    CHECK(prepared_from(rig, image) == 0);
  }
}

TEST_CASE("Ctrl-C during an install leaves and caches nothing") {
  Rig rig;
  const auto image = rig.derive_image(bare, "true");
  Program cli{
      rig.cli(Words{"prepare", "-v", "--tool", tool_file(rig, "install_commands: [echo busy; sleep 300]")} +
              rig.spec_flags(image))};
  cli.expect("busy\n");
  cli.signal(SIGINT);
  CHECK(cli.finish().status == 130);
  CHECK(rig.leftovers().empty());
  CHECK(containers_of(image).empty());
  CHECK(prepared_from(rig, image) == 0);
}

TEST_CASE("the builder has a network and the proxy settings, and the image holds no secret", "[docker]") {
  Rig rig;
  const auto image = rig.derive_image(bare, "true");
  write_text(rig.scratch / "key", "secret-file");
  const auto tool = tool_file(rig, R"(
env_variables: [API_KEY]
files_to_copy: [{src: key, dest: /etc/key, permissions: 4}]
install_commands: ['echo ${#https_proxy} ${#HTTPS_PROXY} ${#API_KEY} ${#MINE} $(grep -c : /proc/net/dev) >/seen']
setup_commands: [echo $API_KEY >~/login]
)");
  const bool is_in_config = GENERATE(false, true);
  if (is_in_config) {
    write_text(rig.scratch / "config.json",
               R"({"proxies": {"default": {"httpsProxy": "http://u:secret-proxy@p.invalid"}}})");
  }
  const Words env{"env", "DOCKER_CONFIG=" + rig.scratch.string(), "API_KEY=secret-key",
                  is_in_config ? "https_proxy=" : "https_proxy=http://u:secret-proxy@p.invalid"};
  const auto flags =
      rig.spec_flags(image) + Words{"--tool", tool, "--env", "MINE=secret-env", "--init", ": secret-init"};
  const auto prepared = output_of(env + rig.cli(Words{"prepare"} + flags));
  output_of(env + rig.cli(Words{"start"} + flags));
  auto box = rig.manager.attach(rig.name);
  CHECK(sh(box, "cat /seen login /etc/key; echo ${https_proxy-}") ==
        "31 31 0 0 2\nsecret-key\nsecret-file\n");

  const auto saved = output_of({"docker", "save", prepared});
  CHECK(contains(saved, "31 31 0 0 2\n"));
  for (const auto* secret : {"secret-proxy", "secret-key", "secret-file", "secret-env", "secret-init"}) {
    INFO(secret);
    CHECK(!contains(saved, secret));
  }
  CHECK_THAT(output_of({"docker", "inspect", "--format", "{{.Config.Env}}", prepared}), !Has("token"));
}

TEST_CASE("a prepared image works when a VOLUME hides what was prepared, and can be forked") {
  Rig rig;
  auto box =
      rig.start({.image = rig.derive_image(bare, "true", {"VOLUME /home"}), .tools = {installing(stamp)}});
  CHECK(sh(box, "touch ~/mine && stat -c %U ~") == "agent\n");
  auto forks = box.fork(1);
  CHECK(forks.at(0).read_file("/stamp") == box.read_file("/stamp"));
  CHECK(forks.at(0).info().tools.size() == 1);
}

TEST_CASE("gc --images removes the prepared images that no sandbox uses, and never the user's", "[docker]") {
  Rig rig;
  const auto image = rig.derive_image(bare, "true");
  const auto unused = output_of(rig.cli(Words{"prepare"} + rig.spec_flags(image)));
  auto box = rig.start({.image = image, .tools = {installing("true")}});
  const auto gc = rig.cli({"gc", "--images", "--from", image});
  const auto listed = unused + "  from " + image;
  // The user's own container, which inherits our labels and has a name shorter than our prefix.
  const auto foreign = output_of({"docker", "create", "--name", "t" + rig.name.substr(9), unused});
  CHECK_THAT(run(gc + Words{"--dry-run", "--json"}).out, Has(R"("images":[])"));
  output_of({"docker", "rm", foreign});
  CHECK(output_of(gc + Words{"--dry-run"}) == listed);
  CHECK(output_of(gc) == listed);
  CHECK(run({"docker", "image", "inspect", unused}).status != 0);
  CHECK(output_of(gc + Words{"--json"}) == R"({"images":[],"leftovers":[]})");
  box.stop();
  CHECK_THAT(output_of(gc), Has("sandboxctl-prepared:"));
  CHECK(run({"docker", "image", "inspect", image}).status == 0);
}

}  // namespace sandboxctl::test
