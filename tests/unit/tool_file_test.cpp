#include "support/rig.h"

namespace sandboxctl::test {
namespace {

constexpr auto head = "name: t\ndescription: d\nusage_instructions_to_llm: u\ntool_type: internal\n";

Tool load_text(const Rig& rig, const std::string& text) {
  write_text(rig.scratch / "t.yaml", text);
  return load_tool("t.yaml", rig.scratch);
}

}  // namespace

TEST_CASE("a tool's commands are a list or a map by distribution, with anchors") {
  const Rig rig;
  const auto tool = load_text(rig, std::string{head} + R"(
x-shared: &shared [one, two]
install_commands: &map
  debian: *shared
  AzureLinux: [zero, *shared]
  alpine:
verify_commands:
  <<: *map
  debian: only
setup_commands:
  - |
    first
    second
uninstall_commands:
)");
  CHECK(tool.install ==
        PerDistribution{{"alpine", {}}, {"azurelinux", {"zero", "one", "two"}}, {"debian", {"one", "two"}}});
  CHECK(tool.verify ==
        PerDistribution{{"alpine", {}}, {"azurelinux", {"zero", "one", "two"}}, {"debian", {"only"}}});
  CHECK(tool.setup == PerDistribution{{"default", {"first\nsecond\n"}}});
  CHECK(tool.uninstall.empty());
  CHECK(tool.source_files == std::vector{rig.scratch / "t.yaml"});
}

TEST_CASE("a bad tool file is refused with its place and the next step") {
  const Rig rig;
  const std::string good = head;
  CHECK_FAILS(load_text(rig, "name: t\ndescription: d\nusage_instructions_to_llm: u\ntool_type: external\n"),
              "t.yaml:4: an external tool would run on the host");
  CHECK_FAILS(load_text(rig, "name: t\n"), "'description' is missing");
  CHECK_FAILS(load_text(rig, ""), "'name' is missing");
  CHECK_FAILS(load_text(rig, good + "instal_commands: [a]"), "the nearest is 'install_commands'");
  CHECK_FAILS(load_text(rig, good + "install_commands:\n  - echo a: b"), "t.yaml:6");
  CHECK_FAILS(load_text(rig, good + "format: 2"), "t.yaml:5");
  CHECK_FAILS(load_text(rig, good + "packages: [a; b]"), "is not a package's name");
  CHECK_FAILS(load_text(rig, good + "needs: [everything]"), "is not a capability");
  CHECK_FAILS(load_text(rig, good + "env_variables: [A=1]"), "is not a variable's name");
  CHECK_FAILS(load_text(rig, good + "files_to_copy: [{src: t.yaml, dest: /a, permissions: 755}]"),
              "not from 0 to 7");
  CHECK_FAILS(load_text(rig, good + "files_to_copy: [{src: gone, dest: /a, permissions: 7}]"), "gone");
  CHECK_FAILS(load_tool("gti"),
              "use one of azldev, code-interpreter, cscope, gh, git, glab, mock, node, rpm;");
}

TEST_CASE("each built-in tool installs something, verifies it, and tells the model how to use it") {
  const auto tools = builtin_tools();
  CHECK(tools.size() == 9);
  for (const auto& tool : tools) {
    INFO(tool.name);
    CHECK(!tool.packages.empty());
    CHECK(!tool.verify.empty());
    CHECK_THAT(tool.usage, Has(tool.name));
  }
}

}  // namespace sandboxctl::test
