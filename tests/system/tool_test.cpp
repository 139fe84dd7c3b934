#include "support/pty.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

constexpr auto greeter = R"(name: greeter
tool_type: internal
description: Greets
usage_instructions_to_llm: Run greet.
parameters: {who: {type: str}}
env_variables: [GREETING]
files_to_copy: [{src: greet.sh, dest: /usr/local/bin/greet, permissions: 5}]
install_commands: ['echo install as $(id -un) | tee /installed']
verify_commands: [cd /tmp, 'echo verify as $(id -un) >verified']
setup_commands: [export WHO=world]
uninstall_commands: [rm /installed]
)";

std::string write_greeter(const Rig& rig) {
  write_text(rig.scratch / "greet.sh", "#!/bin/sh\necho $GREETING $WHO\n");
  write_text(rig.scratch / "greeter.yaml", greeter);
  return rig.scratch / "greeter.yaml";
}

}  // namespace

TEST_CASE("a tool is installed at the start or later, listed, and uninstalled") {
  const bool at_start = GENERATE(true, false);
  Rig rig;
  const auto file = write_greeter(rig);
  const Words env{"env", "GREETING=it's $me,"};
  const auto start = env + rig.cli(Words{"start"} + rig.spec_flags(rig.derive_image(bare, "true")));
  output_of(at_start ? start + Words{"--tool", file} : start);
  if (!at_start)
    CHECK(output_of(env + rig.cli({"tool", "install", rig.name, file})) == "# greeter\nRun greet.");

  auto box = rig.manager.attach(rig.name);
  CHECK(sh(box, "greet; cat /installed /tmp/verified; pwd; stat -c '%a %U:%G' /usr/local/bin/greet") ==
        "it's $me, world\ninstall as root\nverify as agent\n/home/agent\n550 root:agent\n");
  CHECK(box.exec({"greet"}).out == "it's $me,\n");
  CHECK(box.info().tools.at(0).usage == "Run greet.");
  CHECK(output_of(rig.cli({"tool", "ls", rig.name})) == "NAME     DESCRIPTION\ngreeter  Greets");
  CHECK_THAT(output_of(rig.cli({"inspect", rig.name, "--json"})), Has(R"("usage":"Run greet.")"));

  CHECK(output_of(rig.cli({"tool", "uninstall", rig.name, "greeter", "--json"})) == R"({"tools":[]})");
  CHECK(box.shell("ls /installed /usr/local/bin/greet").out.empty());
  CHECK_FAILS(box.uninstall_tool("greeter"), "has no tool 'greeter'");
}

TEST_CASE("commands are chosen by ID, then by each ID_LIKE, then by default") {
  Rig rig;
  auto box = rig.start(
      {.image = rig.derive_image(bare, R"(printf 'ID=mint\nID_LIKE="ubuntu debian"' >/etc/os-release)")});
  const auto chosen_among = [&](const Words& ids) {
    Tool tool{.name = "t"};
    for (const auto& id : ids) tool.install[id] = {"printf " + id + " >/chosen"};
    box.install_tool(tool);
    return box.read_file("/chosen");
  };
  CHECK(chosen_among({"default", "debian", "ubuntu", "mint"}) == "mint");
  CHECK(chosen_among({"default", "debian", "ubuntu"}) == "ubuntu");
  CHECK(chosen_among({"default", "debian"}) == "debian");
  CHECK(chosen_among({"default", "alpine"}) == "default");
  CHECK_FAILS(chosen_among({"alpine", "fedora"}), "installs on alpine, fedora, and the image is mint");
}

TEST_CASE("a tool that needs more privilege says so before the engine is called") {
  const Rig rig;
  const Manager manager{{.engine = "unix://" + (rig.scratch / "none").string(), .state_dir = rig.state}};
  CHECK_FAILS(manager.start({.tools = {load_tool("mock")}}), "start it with --sudo --cap-add SYS_ADMIN;");
  CHECK_FAILS(manager.start({.tools = {load_tool("mock")}, .root = true}),
              "start it with --cap-add SYS_ADMIN;");
  CHECK_FAILS(
      manager.start(
          {.network = "open", .tools = {load_tool("mock")}, .sudo = true, .cap_add = {"cap_sys_admin"}}),
      "engine_unreachable");
}

TEST_CASE("a setup that fails leaves no sandbox") {
  Rig rig;
  const Tool tool{.name = "t", .setup = {{"default", {"ls /absent"}}}};
  const auto image = rig.derive_image(bare, "true");
  CHECK_THAT(failure_of([&] { (void)rig.start({.image = image, .tools = {tool}}); }),
             Has("'ls /absent' gave status 2") && Has("setup_commands"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("an install's output shows on a terminal, and elsewhere only its steps do") {
  Rig rig;
  const auto start = [&] {
    return Words{"env", "GREETING=hi"} + rig.cli(Words{"prepare", "--tool", write_greeter(rig)} +
                                                 rig.spec_flags(rig.derive_image(bare, "true")));
  };
  CHECK_THAT(run(start()).err,
             Has("installing the tool greeter\n") && !Has("install as root") && !Has("\x1b"));
  const Pty pty;
  Program cli{start(), "", &pty.ends};
  cli.expect("installing the tool greeter");
  cli.expect("install as root");
  cli.expect("\r\x1b[J");
  cli.expect("sandboxctl-prepared:");
}

TEST_CASE("the skills of a mounted repository are listed") {
  const Rig rig;
  write_text(rig.folder("repo/.github/skills/review") / "SKILL.md",
             "\xEF\xBB\xBF---\r\nname: code-review\r\ndescription: >\r\n  Reviews\r\n  code\r\n---\r\n# "
             "Body: [\r\n");
  write_text(rig.folder("repo/.agents/skills/group/broken") / "SKILL.md", "---\nname: [\n---\n");
  write_text(rig.folder("repo/src") / "SKILL.md", "not where skills are kept");
  const auto box = rig.start({.mounts = {{rig.scratch / "repo"}}});
  Words found;
  for (const auto& skill : box.skills())
    found.push_back(skill.name + "|" + skill.description + "|" + skill.path);
  CHECK(found == Words{"broken||/workspace/.agents/skills/group/broken/SKILL.md",
                       "code-review|Reviews code|/workspace/.github/skills/review/SKILL.md"});
}

}  // namespace sandboxctl::test
