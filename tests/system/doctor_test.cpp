#include "support/faulty_engine.h"
#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("doctor tries everything with no image, and leaves nothing", "[plain]") {
  const Rig rig;
  const auto finished = run(rig.cli({"doctor"}));
  CHECK(finished.status == 0);
  for (const std::string check :
       {"engine", "permission", "version", "shell kit", "start", "network", "overlay", "id-mapping"}) {
    CHECK_THAT(finished.out, Has("  " + check + "  ") && !Has("warning  " + check));
  }
  CHECK_THAT(finished.out, Has("limits") && Has("landlock"));
  CHECK(rig.leftovers().empty());
  CHECK(output_of({"docker", "images", "--quiet", "sandboxctl-doctor"}).empty());
}

TEST_CASE("each line of doctor's that is not ok has a remedy", "[docker]") {
  const Rig rig;
  const auto down = run(rig.cli({"doctor", "--engine", "unix://" + (rig.scratch / "none").string()}));
  CHECK(down.status == 1);
  CHECK_THAT(down.out, Has("failed  engine") && Has("hint: start Docker"));

  const FaultyEngine engine{
      rig.scratch / "engine", [](std::size_t, std::string& call) -> FaultyEngine::Action {
        if (call.find("/info") > 20) return {};
        return {FaultyEngine::reply(
            200, R"({"Architecture":"x86_64","SecurityOptions":["name=rootless"],"PidsLimit":true})")};
      }};
  const auto told = run(Words{"env", "SANDBOXCTL_BASH=/none"} +
                        rig.cli({"doctor", "--json", "--image", bare, "--engine", engine.url()}));
  CHECK(told.status == 0);
  CHECK_THAT(told.out, Has("SANDBOXCTL_BASH") && Has("cow mounts are copies") && Has("add --root") &&
                           Has("cannot enforce --cpus, --memory\""));
}

}  // namespace sandboxctl::test
