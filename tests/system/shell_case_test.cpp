#include "support/rig.h"
#include "support/shell_cases.h"

namespace sandboxctl::test {

TEST_CASE("every shell case passes over every route") {
  const auto route = GENERATE(Route::socket, Route::tunnel, Route::tcp);
  INFO(to_string(route));
  const Rig rig;
  auto box = rig.start({.route = route});
  play_shell_cases(box);
}

TEST_CASE("a timeout reaches a child that resets its limits", "[subreaper]") {
  const Rig rig;
  auto box = rig.start();
  const auto result = box.shell("(ulimit -x unlimited; (sleep 300 &)); sleep 300", {.timeout = 400ms});
  CHECK(result.outcome == Outcome::timed_out);
  CHECK(sh(box, "grep -lx sleep /proc/[0-9]*/comm 2>/dev/null | wc -l") == "0\n");
}

TEST_CASE("every shell case passes on the bash that is added to BusyBox", "[plain]") {
  const Rig rig;
  auto box = rig.start({.image = busybox});
  play_shell_cases(box);
}

}  // namespace sandboxctl::test
