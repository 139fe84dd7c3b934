#include <set>

#include "base/text.h"
#include "support/rig.h"
#include "support/saved_text.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

constexpr auto every_key = R"(version: 1
image: "ubuntu:24.04"
pull: never
name: box

mounts:
  - .
  - ../data:/data:ro
  - {host: 'a:b,"c"', guest: /odd, mode: copy}
workdir: /data
env_files: [vars]
env:
  PYTHON: 3.10  # stays as it is typed
  COUNTRY: no
  FROM_FILE: overridden
init:
  - |
    cd /tmp
    umask 077
labels: [team=a]
network: open
publish: [8000, "0:9000"]
route: tunnel
run_entrypoint: true
packages: [git, g++]
tools: [cscope]
sudo: true
root: false
cap_add: SYS_PTRACE
runtime: runsc
cpus: 0.5
memory: 2GiB
pids: 100
shm_size: 64m
start_timeout: 2m
)";

Spec load(const Rig& rig, const std::string& text) {
  write_text(rig.folder("conf") / "vars", "FROM_FILE=1\nOTHER=2\n");
  write_text(rig.scratch / "conf/sandbox.yaml", text);
  return load_spec(rig.scratch / "conf/sandbox.yaml");
}

Environment load_env(const Rig& rig, const std::string& text) {
  write_text(rig.scratch / "vars", text);
  Spec spec;
  load_env_file(spec, rig.scratch / "vars");
  return spec.env;
}

}  // namespace

TEST_CASE("sandbox.yaml sets each field, with paths from its own folder, however it was saved") {
  const Rig rig;
  const auto spec = load(rig, GENERATE(from_range(ways_to_save(every_key) + Words{as_utf16(every_key)})));
  CHECK(Words{spec.image, spec.name, spec.workdir, spec.network} ==
        Words{"ubuntu:24.04", "box", "/data", "open"});
  Words mounts;
  for (const auto& mount : spec.mounts) {
    mounts.push_back(join(
        {mount.host.lexically_relative(rig.scratch), mount.guest, std::string{to_string(mount.mode)}}, " "));
  }
  CHECK(mounts == Words{"conf/. /workspace auto", "conf/../data /data ro", "conf/a:b,\"c\" /odd copy"});
  CHECK(spec.env ==
        Environment{{"COUNTRY", "no"}, {"FROM_FILE", "overridden"}, {"OTHER", "2"}, {"PYTHON", "3.10"}});
  CHECK(spec.init == Words{"cd /tmp\numask 077\n"});
  CHECK(spec.labels == Labels{{"team", "a"}});
  CHECK(to_json(spec.publish.at(0)) + to_json(spec.publish.at(1)) ==
        R"({"guest":8000,"local":8000}{"guest":9000,"local":0})");
  CHECK((spec.pull == PullPolicy::never && spec.route == Route::tunnel && spec.run_entrypoint));
  CHECK((spec.cpus == 0.5 && spec.memory == 2 * GiB && spec.pids == 100 && spec.shm_size == 64 * MiB));
  CHECK(spec.start_timeout == 2min);
  CHECK(spec.packages + spec.cap_add + Words{spec.tools.at(0).name, spec.runtime} ==
        Words{"git", "g++", "SYS_PTRACE", "cscope", "runsc"});
  CHECK((spec.sudo && !spec.root));
  CHECK(load(rig, "build: dev").build == rig.scratch / "conf/dev");
  CHECK(load(rig, "# nothing yet\n").image == "default");
}

TEST_CASE("the JSON Schema has the keys that are read") {
  std::set<std::string> read{"version"};
  for (const auto& field : spec_fields()) read.insert(field.key);
  std::set<std::string> described;
  const auto schema = wire::Json::parse(read_text(SOURCE_DIR "/docs/sandbox.schema.json"));
  for (const auto& property : schema.at("properties").items()) described.insert(property.key());
  CHECK(described == read);
}

TEST_CASE("an error in sandbox.yaml gives the file, the line and the nearest key") {
  const Rig rig;
  CHECK_FAILS(load(rig, "image: a\n\nmount: [.]"),
              "sandbox.yaml:3: unknown key 'mount'; the nearest is 'mounts'");
  CHECK_FAILS(load(rig, "shm-size: 1g"), "the nearest is 'shm_size'");
  CHECK_FAILS(load(rig, "mounts:\n - host: .\n   geust: /a"),
              ":3: unknown key 'geust'; the nearest is 'guest'");
  CHECK_FAILS(load(rig, "image: a\nmemory: lots"), ":2: memory: 'lots' is not a size");
  CHECK_FAILS(load(rig, "image: a\npids: 1"), ":2: pids: pids must be");
  CHECK_FAILS(load(rig, "image: a\nimage: b"), ":2: 'image' is given twice");
  CHECK_FAILS(load(rig, "env:\n\tA: b"), ":2: this is not YAML");
  CHECK_FAILS(load(rig, "init:\n - echo a: b"), ":2: 'init' takes a single value");
  CHECK_FAILS(load(rig, "name: caf\xe9\n"), "save the file as UTF-8");
  CHECK_FAILS(load(rig, "env_files: [absent]"), "absent");
  CHECK_FAILS(load(rig, "version: 2\nnew_key: 1"), "reads version 1");
  CHECK_FAILS(load(rig, "init: " + std::string(100, '[')), "nested over 32");
  CHECK_FAILS(load(rig, std::string(2 * MiB, '#')), "over 1 MiB");

  std::string bomb = "a0: &a0 [x]\n";
  for (int level = 1; level < 30; ++level) {
    const auto name = "a" + std::to_string(level);
    const auto last = "*a" + std::to_string(level - 1);
    bomb += join({name, ": &", name, " [", last, ", ", last, "]\n"}, "");
  }
  CHECK_FAILS(load(rig, bomb), "use fewer aliases");
}

TEST_CASE("YAML that was pasted, or never saved, is refused with the cause") {
  const Rig rig;
  for (const std::string text : {"name: a\nimage:\u00a0b\npids: 9", "env:\n\u00a0\u00a0A: b",
                                 "init:\n  -\u00a0ls", "env:\n  A: \u00a0b", "env:\n  A:\u00a0b"}) {
    CHECK_FAILS(load(rig, text), ":2: this line has a no-break space");
  }
  CHECK(load(rig, "env: {A: a\u00a0b\u00a0, B: '\u00a0'}").env ==
        Environment{{"A", "a\u00a0b"}, {"B", "\u00a0"}});
  CHECK_FAILS(load(rig, "```yaml\nimage: a\n```\n"), ":1: this line is a Markdown fence");
  CHECK_FAILS(load(rig, "image: a\n```\n"), ":2: this line is a Markdown fence");
  for (const auto& blank : ways_to_save("\n")) CHECK_FAILS(load(rig, blank), ":1: the file is empty");
}

TEST_CASE("an env file reads the same however it was saved") {
  const Rig rig;
  const std::string text = R"(# a comment

PLAIN=a b
export EXPORTED=1
  SPACED = 2  # a comment
HASH=a#b=c
EMPTY=
SINGLE='$A \n "'
DOUBLE="a\n\"b\" # c" # d
LINES="one
two"
PATH)";
  const Environment wanted{{"PLAIN", "a b"},           {"EXPORTED", "1"},     {"SPACED", "2"},
                           {"HASH", "a#b=c"},          {"EMPTY", ""},         {"SINGLE", R"($A \n ")"},
                           {"DOUBLE", "a\n\"b\" # c"}, {"LINES", "one\ntwo"}, {"PATH", std::getenv("PATH")}};
  for (const auto& saved : ways_to_save(text)) CHECK(load_env(rig, saved) == wanted);
  CHECK(load_env(rig, "\u00a0export\u00a0A\u00a0=\u00a0a\u00a0b\u00a0# c\nB=\u00a0'b'\u00a0") ==
        Environment{{"A", "a\u00a0b"}, {"B", "b"}});
  CHECK_FAILS(load_env(rig, as_utf16(text)), "vars:1: this is not a line of UTF-8");
}

TEST_CASE("an error in an env file gives the line, and never a value") {
  const Rig rig;
  for (const std::string line :
       {"B=\"hunter2", "B='a'hunter2", "hunter2 hunter2", "hunter2", "B=hunter2\xe9", "B=`hunter2`",
        "B=$'hunter2'", "B=\u201chunter2\u201d", R"(B="""hunter2""")", R"(B='hunter2'\''s')"}) {
    CHECK_THAT(failure_of([&] { load_env(rig, "A=1\n" + line + "\nC=3"); }),
               Has("vars:2: ") && !Has("hunter2"));
  }
}

TEST_CASE("flags win over the file, wherever they stand") {
  const Rig rig;
  write_text(rig.folder("mine") / "file", "flag's ");
  write_text(rig.scratch / "sandbox.yaml", "image: absent\nmounts: [missing]\nenv: {A: file, B: file}");
  const auto finished =
      run(rig.cli(Words{"run", "-e", "A=flag", "--mount", rig.scratch / "mine"} + rig.spec_flags() +
                  Words{"-f", rig.scratch / "sandbox.yaml", "-c", "cat file; echo $A $B"}));
  CHECK(finished.out + finished.err == "flag's flag file\n");
}

}  // namespace sandboxctl::test
