#include "base/rollback.h"
#include "support/rig.h"
#include "support/saved_text.h"

namespace sandboxctl::test {
namespace {

constexpr auto list_context = "cd /context && find . -mindepth 1 -printf '%p %y %m\\n' | sort";

std::string from_bare(const std::string& rest) { return std::string{"FROM "} + bare + "\n" + rest; }

}  // namespace

TEST_CASE("--build sends what docker build sends") {
  Rig rig;
  const auto context = rig.folder("context");
  output_of({"bash", "-ec", R"(cd "$0"; mkdir -p src/deep logs/kept empty
    touch .env a.md README.md src/b.md src/deep/{c.o,d.c} logs/{one,kept/two} 'with space'
    chmod 755 src/deep/d.c; ln -s /etc/passwd link)",
             context});
  write_text(context / "Dockerfile", from_bare("COPY . /context/\n"));
  write_text(context / ".dockerignore",
             "\xEF\xBB\xBF# secrets\r\n.env\r\n*.md\r\n!README.md\r\n**/*.o\r\n /logs/ "
             "\r\n!logs/kept\r\nDockerfile");
  const auto expected = rig.adopt_image();
  output_of(
      {"env", "DOCKER_BUILDKIT=0", "docker", "build", "--quiet", "--no-cache", "--tag", expected, context});

  const auto started = run(rig.cli({"start", "--name", rig.name, "--network", "none", "--build", context}));
  CHECK_THAT(started.err, Has("Step 2/2 : COPY . /context/\n"));
  auto box = rig.manager.attach(rig.name);
  const auto built = box.info().image;
  const auto seen = sh(box, list_context);
  CHECK(seen ==
        run({"docker", "run", "--rm", "--network", "none", expected, "bash", "-c", list_context}).out);
  CHECK_THAT(seen,
             Has("./src/b.md") && Has("./logs/kept/two") && !Has(".env") && !Has("c.o") && !Has("logs/one"));

  CHECK(rig.manager.prune_images({.from = built}).empty());
  box.stop();
  CHECK(rig.manager.prune_images({.from = built}).size() == 1);
}

TEST_CASE("an unchanged Dockerfile keeps its prepared image, and a changed one does not") {
  const Rig rig;
  const auto dockerfile = rig.folder("context") / "dev.Dockerfile";
  const Spec spec{
      .build = dockerfile,
      .name = rig.name,
      .network = "none",
      .tools = {{.name = "t", .install = {{"default", {"cat /proc/sys/kernel/random/uuid >/stamp"}}}}}};
  std::string built;
  const Rollback prune{[&] { rig.manager.prune_images({.from = built}); }};
  const auto stamp = [&](const std::string& word) {
    write_text(dockerfile, from_bare("ENV WORD=" + word + " RIG=" + rig.name));
    auto box = rig.manager.start(spec);
    built = box.info().image;
    CHECK(sh(box, "echo $WORD") == word + "\n");
    return box.read_file("/stamp");
  };
  const auto first = stamp("one");
  CHECK(stamp("one") == first);
  CHECK(stamp("two") != first);
}

TEST_CASE("a Dockerfile that the classic builder would get wrong is refused, with its line") {
  const Rig rig;
  const auto context = rig.folder("context");
  const auto start = [&](const std::string& text) {
    write_text(context / "Dockerfile", text);
    return rig.manager.start({.build = context, .name = rig.name, .network = "none"});
  };
  for (const std::string lines :
       {"\nRUN cat >/f <<EOF\ntext\nEOF", "run true && \\\n  cat <<- 'END' >/f\n\ttext\n\tEND\n",
        "# A note\nCOPY <<\"EOF\" /f\ntext\nEOF\n"}) {
    for (const auto& saved : ways_to_save(from_bare(lines)))
      CHECK_FAILS(start(saved), "Dockerfile:3: a heredoc");
  }
  CHECK_FAILS(start(from_bare("ARG TARGETARCH")), "Dockerfile:2: the argument TARGETARCH");
  CHECK_FAILS(start(as_utf16(from_bare(""))), "Dockerfile:1: this is not a line of UTF-8");
  CHECK_FAILS(start(from_bare("ARG TARGETARCH=any\nRUN exit $((1 << 2))")), "non-zero code: 4");
}

TEST_CASE("a build that fails shows its output, and leaves no sandbox") {
  const Rig rig;
  const auto context = rig.folder("context");
  const auto start = [&] { return rig.manager.start({.build = context, .name = rig.name}); };
  CHECK_FAILS(start(), "give --build a folder that holds a Dockerfile");
  write_text(context / "Dockerfile", from_bare("RUN echo said$((1 + 1)); exit 3"));
  CHECK_THAT(failure_of(start), Has("build_failed") && Has("non-zero code: 3") && Has("said2"));
  write_text(context / "Dockerfile", from_bare("FLY away"));
  CHECK_FAILS(start(), "unknown instruction: FLY");
  CHECK_FAILS(rig.manager.start({.image = bare, .build = context}), "both an image and a Dockerfile");
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
