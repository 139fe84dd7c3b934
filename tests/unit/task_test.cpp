#include "document/variables.h"
#include "eval/bridge/store.h"
#include "eval/job/archives.h"
#include "eval/model/recorder.h"
#include "eval/task/dataset.h"
#include "eval/task/files.h"
#include "eval/task/task_file.h"
#include "eval/task/toml.h"
#include "eval/trial/outcome.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

// The name is too long for a string to hold in place, so that a second destruction of it would show.
constexpr auto some_image = "[environment]\ndocker_image = 'registry.test/some/image'\n";

class TaskFolder {
 public:
  TaskFolder() {
    write_text(path / "instruction.md", "Do it.\n");
    write_text(rig_.folder("task/tests") / "test.sh", "");
  }

  [[nodiscard]] eval::Task read(const std::string& toml) const {
    write_text(path / "task.toml", toml);
    return eval::read_task(path, {.variables = {{"LISTED", "yes"}}});
  }

  [[nodiscard]] std::vector<project::Service> compose(const std::string& yaml) const {
    write_text(rig_.folder("task/environment") / "docker-compose.yaml", yaml);
    return read(some_image).environment.services;
  }

  [[nodiscard]] project::Service sidecar(const std::string& keys) const {
    return compose("services: {db: {image: db, " + keys + "}}").back();
  }

 private:
  const Rig rig_;

 public:
  const fs::path path = rig_.folder("task");
};

// `script` writes an archive to stdout, in a folder that has the file `a`.
std::string unpack_made_by(const std::string& script) {
  const Rig rig;
  const auto packed = run({"sh", "-ec", "cd \"$0\"; echo text >a; " + script, rig.folder("from")});
  REQUIRE(packed.status == 0);
  std::string_view left = packed.out;
  const auto source = [&] {
    const auto piece = left.substr(0, left.size() == packed.out.size() ? 1 : 4096);
    left.remove_prefix(piece.size());
    return piece;
  };
  const auto failure =
      failure_of([&] { eval::unpack_archive(source, rig.folder("to/inner"), {1 * MiB, 100}); });
  CHECK(output_of({"ls", rig.scratch / "to"}) == "inner");
  return failure + ", " + output_of({"find", rig.scratch / "to/inner", "-type", "f", "-printf", "%P %m "});
}

}  // namespace

TEST_CASE("task.toml is read with Harbor's defaults and older spellings") {
  const TaskFolder folder;
  write_text(folder.path / "instruction.md",
             "\xEF\xBB\xBF<!-- Canary 1 -->\r\n# canary 2\r\n\r\n# Title\r\n");
  const auto task = folder.read(
      "\xEF\xBB\xBFversion = '1.0'\r\nwhen = 2030-01-02\r\n[task]\r\nname = 'org/name'\r\n[agent]\r\nuser = "
      "1000\r\n"
      "[environment]\r\ndocker_image = 'image'\r\nmemory = '2G'\r\nallow_internet = false\r\n"
      "env = {A = '${LISTED}', B = '${HOME:-none}', C = 'a ${LISTED}'}\r\n");
  const auto& main = task.environment.services.front();
  const auto& step = task.steps.front();
  CHECK(task.name == "org/name");
  CHECK(step.instruction == "# Title\r\n");
  CHECK(main.env == Environment{{"A", "yes"}, {"B", "none"}, {"C", "a ${LISTED}"}});
  CHECK(main.memory == 2 * GiB);
  CHECK(task.environment.network_mode.kind == eval::NetworkMode::Kind::none);
  CHECK((step.agent.user == "1000" && !step.agent.timeout && step.verifier.timeout == 600s &&
         !step.verifier_environment));

  fs::create_directories(folder.path / "steps/one");
  write_text(folder.path / "steps/one/instruction.md", "");
  const auto stepped = folder.read(
      some_image +
      std::string{"[agent]\ntimeout_sec = 1.5\n[verifier]\ntimeout_sec = 9\n[[steps]]\nname = 'one'"});
  CHECK((stepped.steps[0].agent.timeout == 1500ms && stepped.steps[0].verifier.timeout == 600s));
}

TEST_CASE("a task that cannot be run as it is written is refused, with its file") {
  const TaskFolder folder;
  const auto with = [&](const std::string& more) { return folder.read(some_image + more); };
  CHECK_FAILS(folder.read("a = 1\nb = "), "task.toml:2: ");
  CHECK_FAILS(folder.read(""), "task.toml: it has no image");
  CHECK_FAILS(with("env = {A = '${HOME}'}"), "the variable HOME, which was not listed");
  CHECK_FAILS(with("cpus = 'two'"), "'cpus' must be a number");
  CHECK_FAILS(with("build_timeout_sec = nan"), "out of range");
  CHECK_FAILS(with("memory = '1G'\nmemory_mb = 5"), "differ");
  CHECK_FAILS(with("gpus = 1"), "needs a GPU");
  CHECK_FAILS(with("netwrok_mode = 'no-network'"), "'netwrok_mode'; the nearest is 'network_mode'");
  CHECK_FAILS(with("[[steps]]\nname = 'one'\nverifier = {timeout_secs = 1}"), "the nearest is 'timeout_sec'");
  CHECK_FAILS(with("[Verifier]"), "the nearest is 'verifier'");
  CHECK_NOTHROW(with("env = {memory_gb = '1'}\nid = 1\n[metadata]\nagents = 1"));
  CHECK_FAILS(with("allowed_hosts = ['a.test']"), "needs the network_mode 'allowlist'");
  const auto listing = [&](const std::string& range) {
    return with("network_mode = 'allowlist'\nallowed_hosts = ['" + range + "']")
        .environment.network_mode.hosts;
  };
  CHECK(listing("192.0.2.5/31") == Words{"192.0.2.4", "192.0.2.5"});
  CHECK_FAILS(listing("192.0.0.0/8"), "IPv4 ranges from /22");
  CHECK_FAILS(with("[verifier]\nenvironment_mode = 'shared'\n[verifier.environment]"),
              "a shared verifier has no");
  CHECK_FAILS(with("[[steps]]\nname = '../tests'"), "not a valid name for a step");
  for (const auto* artifact : {"'/a/../b'", "'/'", "{source = '/a', destination = '/b'}",
                               "{source = '/a', destination = './manifest.json'}"})
    CHECK_FAILS(folder.read(std::string{"artifacts = ["}.append(artifact).append("]\n").append(some_image)),
                "cannot be taken");
  std::string key = "a";
  for (const auto* refusal : {"nested over 32 deep", "over 10000 dots"}) {
    for (int part = 0; part < 9000; ++part) key += ".a";
    CHECK_FAILS(folder.read(key + " = 1"), refusal);
  }

  fs::create_symlink("../instruction.md", folder.path / "tests/inside");
  CHECK(eval::list_task_files(folder.path / "tests", folder.path).at(1).entry.size == 7);
  fs::create_symlink("/etc/passwd", folder.path / "tests/outside");
  CHECK_FAILS(eval::list_task_files(folder.path / "tests", folder.path), "outside leads out of the task");
  CHECK_FAILS(eval::within_task(folder.path / "none/../tests/outside", folder.path), "is missing");
  fs::remove(folder.path / "tests/outside");
  fs::create_symlink(".", folder.path / "tests/loop");
  CHECK_FAILS(eval::list_task_files(folder.path / "tests", folder.path), "a loop of links");
}

TEST_CASE("tasks are found in subfolders, and all refusals come at once") {
  const Rig rig;
  for (const std::string place : {"top", "set/inner", "set/inner/tests/fixture", ".hidden/old"})
    write_text(rig.folder("tasks/" + place) / "task.toml", some_image + std::string{"gpus = 1"});
  fs::create_directory_symlink("..", rig.scratch / "tasks/set/circle");
  EvalOptions options{.tasks = rig.scratch / "tasks", .oracle = true, .jobs = rig.scratch / "jobs"};
  CHECK_THAT(failure_of([&] { rig.manager.evaluate(options); }),
             Has("2 tasks are refused") && Has("top/task.toml") && Has("set/inner/task.toml"));
  options.exclude = {"typo"};
  CHECK_FAILS(rig.manager.evaluate(options), "no task is named 'typo'");
}

TEST_CASE("a letter outside ASCII is never taken for white space in TOML") {
  for (const std::string letter : {"§", "é", "ж", "あ", "ﬁ"}) {
    CHECK(eval::parse_toml("a = \"\"\"\\\n  " + letter + "\"\"\"", "file").at("a") == letter);
    CHECK_FAILS(eval::parse_toml("a = 1" + letter, "file"), "file:1: ");
  }
}

TEST_CASE("a task's digest is the same in every release") {
  const TaskFolder folder;
  const auto listing =
      R"(printf 'finstruction.md\0%s\0ftests/test.sh\0\0' $(sha256sum <"$0" | cut -c-64) | sha256sum)";
  CHECK(eval::digest_of_task(folder.path) ==
        "sha256:" + output_of({"bash", "-c", listing, folder.path / "instruction.md"}).substr(0, 64));
}

TEST_CASE("Compose keys that reach past a task's own containers are refused by name") {
  const TaskFolder folder;
  for (const std::string key : {"privileged", "devices", "network_mode", "pid", "ipc", "uts", "userns_mode",
                                "security_opt", "volumes_from"})
    CHECK_FAILS(folder.sidecar(key + ": host"), "docker-compose.yaml:1: '" + key + "' is refused");
  CHECK_FAILS(folder.sidecar("cap_add: [SYS_ADMIN]"), "'cap_add' is refused");
  for (const std::string keys :
       {"volumes: ['/var/run/docker.sock:/s']", "volumes: ['../../data:/data']", "volumes: ['~/.ssh:/s:ro']",
        "volumes: [{type: bind, source: /etc, target: /s}]", "env_file: /etc/environment",
        "extends: {file: ../../other.yaml, service: db}"})
    CHECK_FAILS(folder.sidecar(keys), "leads out of the task");
  CHECK_FAILS(
      folder.compose("volumes: {v: {driver_opts: {device: /}}}\nservices: {main: {volumes: ['v:/v']}}"),
      "'driver_opts' is refused");
  CHECK_FAILS(folder.compose("include: [other.yaml]"), "'include' is refused");
  CHECK_FAILS(folder.compose("services: {main: {privileged: true}}"), "'privileged' is refused");
  CHECK_FAILS(folder.sidecar("build: ../.."), "leads out of the task");
  CHECK_FAILS(folder.sidecar("depends_on: [db]"), "goes in a circle");
  CHECK_FAILS(folder.sidecar("expose: [http]"), "'http' is not a port");
  CHECK(folder.compose("services: {a: {image: a, expose: [80]}, b: {image: b, expose: ['70-90/tcp']}}")
            .size() == 3);
}

TEST_CASE("a Compose option is honoured or refused") {
  const TaskFolder folder;
  const auto volume = [&](const std::string& options) {
    return folder
        .compose("volumes: {data: }\nservices: {db: {image: db, volumes: ['data:/d:" + options + "']}}")
        .back()
        .mounts.at(0);
  };
  CHECK(volume("z,ro").read_only);
  CHECK((volume("rw,nocopy").starts_empty && !volume("rw,nocopy").read_only));
  CHECK_FAILS(volume("readonly"), ":2: volumes: 'readonly' is not an option");
  CHECK(folder.sidecar("restart: 'on-failure:3'").restart.maximum == 3);
  CHECK(folder.sidecar("restart: no, cpus: '0.5'").cpus == 0.5);
  CHECK_FAILS(folder.sidecar("restart: sometimes"), "not a restart policy");
  CHECK_FAILS(folder.sidecar("cpus: abc"), "not a number of cores");
  CHECK(folder.sidecar("hostname: db1").hostname == "db1");
  CHECK_NOTHROW(folder.sidecar("container_name: db"));
  CHECK_FAILS(folder.sidecar("container_name: Main"), "'Main' would be the name of both 'main' and 'db'");
  CHECK_FAILS(folder.sidecar("container_name: localhost"), "the name of both the loopback and 'db'");
}

TEST_CASE("Compose reads only the variables that were listed") {
  const auto service =
      TaskFolder{}.sidecar(R"(environment: [LISTED, HOME, "A=$HOME-$LISTED"], command: 'a "b c"\ d $$e')");
  CHECK(service.env == Environment{{"LISTED", "yes"}, {"A", "-yes"}});
  CHECK(service.command == Words{"a", "b c d", "$e"});

  const Environment variables{{"SET", "x"}, {"EMPTY", ""}};
  const auto interpolate = [&](const std::string& text) {
    const auto look_up = [&](const std::string& name, document::IfUnset) {
      return variables.contains(name) ? std::optional{variables.at(name)} : std::nullopt;
    };
    return document::interpolate(text, look_up, "");
  };
  for (const auto* text :
       {"${SET:-a}${EMPTY:-b}${EMPTY-c}${UNSET-d}", "${SET:+a}${EMPTY:+b}${EMPTY+c}${UNSET+d}",
        "${UNSET:-${EMPTY:-$SET}}}", "${SET:-${UNSET:?no}}"})
    CHECK(interpolate(text) ==
          output_of({"env", "SET=x", "EMPTY=", "bash", "-c", "echo " + std::string{text}}));
  CHECK_FAILS(interpolate("${EMPTY:?why}"), "needs the variable EMPTY");
  CHECK_FAILS(interpolate("${SET"), "malformed");
}

TEST_CASE("a service can name the image that another builds") {
  const TaskFolder folder;
  write_text(folder.path / "Dockerfile", "");
  const auto services = folder.compose("services: {worker: {image: app}, api: {build: .., image: app}}");
  CHECK(services[1].image.context == fs::canonical(folder.path));
}

TEST_CASE("a step that could not be graded makes the mean invalid, whatever the candidate did") {
  const Rewards one{{"reward", 1}};
  const eval::StepOutcome broken{.failure = eval::Failure{eval::Fault::agent_exit, ""}, .verifier = "shared"};
  eval::TrialOutcome outcome{.steps = {{.rewards = one}, broken}, .rewards = one};
  CHECK_FALSE(outcome.has_valid_reward());
  outcome.steps.back().rewards = one;
  CHECK(outcome.has_valid_reward());
}

TEST_CASE("a reward is a finite number, and anything else is an error") {
  const auto verdict = [](std::string_view text, bool is_json) -> std::string {
    try {
      return format_rewards(eval::parse_rewards(text, is_json));
    } catch (const eval::Failure& failure) {
      return std::string{to_string(failure.fault)};
    }
  };
  CHECK(verdict(" +1e-1\r\n", false) == "0.1");
  CHECK(verdict(R"({"b": true, "a": -2})", true) == "a=-2 b=1");
  for (const bool is_json : {false, true}) {
    CHECK(verdict("", is_json) == "RewardFileEmptyError");
    for (const auto* text : {"\n", "nan", "inf", "1 1", "0x1", "1e999", "[1]", R"({"a": "1"})",
                             R"({"a": null})", R"({"a": 1e999})"})
      CHECK(verdict(text, is_json) == "VerifierOutputParseError");
  }
}

TEST_CASE("an archive holds only files and folders, each once, within its limits") {
  CHECK(unpack_made_by("mkdir d; mv a d/é; chmod 6777 d/é; tar -cz --format=pax .") == "no error, d/é 755");
  const auto refuses = [](const std::string& script, const std::string& why) {
    CHECK_THAT(unpack_made_by(script), Has(why));
  };
  refuses("tar -cP --transform=s,a,../a, a", "has '..' in its path");
  refuses("tar -cP --transform=s,a,/a, a", "is an absolute path");
  refuses("ln -s a b; tar -c b", "'b' is a link");
  refuses("ln a b; tar -c a b", "'b' is a link");
  refuses("tar -c -C /dev null", "is a device");
  refuses("mkfifo p; tar -c p", "is a device, a pipe");
  refuses("tar -c --hard-dereference a ./a", "'./a' comes twice");
  refuses("cp a b; tar -c --transform=s,b,a/b, a b", "lies below a file");
  refuses("tar -c --transform=s,a,$(printf 'd/%.0s' $(seq 70))a, a", "nested too deep");
  refuses("touch $(seq 101); tar -cz .", "over 100 files");
  refuses("truncate -s 100G a; tar -cS a", "holds over 1 MiB (leave out what is not needed), ");
  refuses("truncate -s 600K a b; tar -cz a b", "holds over 1 MiB");
  refuses("(tar -c a; head -c 50M /dev/zero) | gzip -1", "holds over 1 MiB");
  refuses("tar -cz a | gzip", "cannot read the archive");
  refuses("tar -cz a | head -c -4", "cut short");
  refuses("true", "cannot read the archive");
}

TEST_CASE("a job store of the first format is read, and one of a newer format is refused") {
  const Rig rig;
  const auto file = rig.scratch / "jobs.sqlite";
  eval::JobStore{file}.add({.id = "job", .caller = "it's me"});
  CHECK(eval::JobStore{file}.unfinished("it's me").size() == 1);
  auto bytes = read_text(file);
  bytes.at(63) = 1;  // the last byte of user_version
  write_text(file, bytes);
  CHECK(eval::JobStore{file}.unfinished("it's me").size() == 1);
  CHECK(read_text(file).at(63) == 2);
  bytes.at(63) = 3;
  write_text(file, bytes);
  CHECK_FAILS(eval::JobStore{file}.page("", "", 1), "newer format");
}

TEST_CASE(
    "a call is priced by its cache, by a pattern and by an alias, and an uncounted one is charged too") {
  const EvalTerms terms{
      .prices = {{"sonnet", Price{2, 10, 1, 4}}, {"openai/gpt-5", Price{1, 1}}, {"o*", Price{3, 3}}}};
  const auto usage_of = [&](const std::string& agents_model, const std::string& model) {
    eval::Recorder recorder{terms, {}, agents_model, false};
    recorder.begin_turn();
    recorder.begin(R"({"model": ")" + model + "\"}")
        ->end({model, 6'000'000, 1'000'000, 2'000'000, 1'000'000});
    return recorder.usage();
  };
  CHECK(usage_of("sonnet", "claude-sonnet-4-5").cost == 3 * 2 + 2 * 1 + 4 + 10);
  CHECK(usage_of("openai/gpt-5", "gpt-5").cost == 7);
  CHECK(usage_of("", "o3").cost == 21);
  CHECK(!usage_of("openai/gpt-5", "gpt-5-mini").cost);

  eval::Recorder recorder{terms, {.tokens = 10}, "", false};
  recorder.begin_turn();
  recorder.begin(std::string(40, ' '))->end({});
  CHECK_FAILS(recorder.begin("{}"), "the budget of 10 tokens is used up");
}

}  // namespace sandboxctl::test
