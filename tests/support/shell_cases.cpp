#include "support/shell_cases.h"

#include "base/environment.h"
#include "base/text.h"
#include "support/rig.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

using wire::Json;

void check_exit(const Json& expected, const Result& result) {
  CHECK((result.outcome == Outcome::timed_out) == (expected == "timeout"));
  if (expected == "nonzero") CHECK(result.exit_code != 0);
  if (expected.is_number()) CHECK(result.exit_code == expected.get<int>());
}

void play(Sandbox& box, const Json& step) {
  const auto line = step["run"].get<std::string>();
  const std::chrono::milliseconds timeout{static_cast<int>(step.value("timeout_s", 30.0) * 1000)};
  const auto result = box.shell(line, {.timeout = timeout});
  INFO(line << "\nstderr: " << result.err.substr(0, 500));

  if (step.contains("exit")) {
    check_exit(step["exit"], result);
  } else {
    CHECK(result.outcome != Outcome::timed_out);
  }
  if (step.contains("stdout")) CHECK(result.out == step["stdout"].get<std::string>());
  if (step.contains("stderr")) CHECK(result.err == step["stderr"].get<std::string>());
  if (step.contains("stdout_hex")) CHECK(to_hex(result.out) == step["stdout_hex"].get<std::string>());
  if (step.contains("stdout_bytes")) CHECK(result.out.size() == step["stdout_bytes"].get<std::size_t>());
}

}  // namespace

void play_shell_cases(Sandbox& box) {
  const fs::path folder = variable("SHELL_CASES").value_or(SOURCE_DIR "/tests/cases");
  for (const std::string file : {"shell.json", "shell_more.json"}) {
    for (const auto& one : Json::parse(read_text(folder / file))) {
      INFO(one["name"]);
      for (const auto& step : one["steps"]) play(box, step);
      box.close_session("default");
      REQUIRE(
          box.exec({"bash", "-c", "kill -9 -1; shopt -s dotglob; rm -rf ~/* /tmp/*; mkdir -p ~/.local/bin"})
              .ok());
    }
  }
}

}  // namespace sandboxctl::test
