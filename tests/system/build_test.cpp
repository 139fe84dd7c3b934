#include "base/rollback.h"
#include "base/text.h"
#include "support/rig.h"
#include "support/saved_text.h"

namespace sandboxctl::test {
namespace {

constexpr auto list_context = "cd /context && find . -mindepth 1 -printf '%p %y %m\\n' | sort";

// These tests are of the classic builder. Those of BuildKit are in extended/builder_test.cpp.
struct ClassicRig : Rig {
  ClassicRig() { ::setenv("DOCKER_BUILDKIT", "0", 1); }  // NOLINT(concurrency-mt-unsafe)
};

std::string from_bare(const std::string& rest) { return std::string{"FROM "} + bare + "\n" + rest; }

}  // namespace

TEST_CASE("--build sends what docker build sends") {
  ClassicRig rig;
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
  const ClassicRig rig;
  const auto dockerfile = rig.folder("context") / "dev.Dockerfile";
  const Spec spec{
      .build = dockerfile,
      .name = rig.name,
      .network = "none",
      .tools = {{.name = "t", .install = {{"default", {"cat /proc/sys/kernel/random/uuid >/stamp"}}}}}};
  Words built;
  const Rollback prune{[&] {
    for (const auto& image : built) rig.manager.prune_images({.from = image});
  }};
  const auto stamp = [&](const std::string& word) {
    write_text(dockerfile, from_bare("ENV WORD=" + word + " RIG=" + rig.name));
    auto box = rig.manager.start(spec);
    built.push_back(box.info().image);
    CHECK(sh(box, "echo $WORD") == word + "\n");
    return box.read_file("/stamp");
  };
  const auto first = stamp("one");
  CHECK(stamp("one") == first);
  CHECK(stamp("two") != first);
}

TEST_CASE("a Dockerfile that the classic builder would get wrong is refused, with its line") {
  const ClassicRig rig;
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
  CHECK_THAT(
      failure_of([&] { start(from_bare("COPY --chmod=700 a b\nRUN --mount=type=cache,target=/c true")); }),
      Has("Dockerfile:2: COPY --chmod needs BuildKit") && Has("Dockerfile:3: RUN --mount needs BuildKit"));
  CHECK_FAILS(start(from_bare("ARG TARGETARCH\nRUN case $TARGETARCH in a??64) exit 5; esac")),
              "non-zero code: 5");
  CHECK_FAILS(start(as_utf16(from_bare(""))), "Dockerfile:1: this is not a line of UTF-8");
  CHECK_FAILS(start(from_bare("ARG TARGETARCH=any\nRUN exit $((1 << 2))")), "non-zero code: 4");
}

TEST_CASE(
    "copies of a context share one image, which is built again only if its content or its base changes") {
  ClassicRig rig;
  const auto base = rig.derive_image(bare, "echo one >/base");
  Words built;
  const Rollback prune{[&] {
    for (const auto& image : built) rig.manager.prune_images({.from = image});
  }};
  const auto start = [&](const std::string& folder, const std::string& word) {
    write_text(rig.folder(folder) / "Dockerfile",
               "FROM " + base + " AS first\nARG WORD\nRUN echo $WORD >>/base\nFROM first\nRUN false\n");
    const auto started =
        run(rig.cli({"start", "--name", rig.name, "--network", "none", "--pull", "never", "--build",
                     rig.folder(folder), "--build-arg", "WORD=" + word, "--build-target", "first"}));
    auto box = rig.manager.attach(rig.name);
    built.push_back(box.info().image);
    const auto said = sh(box, "echo $(</base)");
    box.stop();
    return said + (contains(started.err, "Step 1/") ? "built" : "found");
  };
  CHECK(start("a", "x") == "one x\nbuilt");
  CHECK(start("copy", "x") == "one x\nfound");
  CHECK(start("copy", "y") == "one y\nbuilt");
  output_of({"docker", "tag", rig.derive_image(base, "echo two >/base"), base});
  CHECK(start("a", "x") == "two x\nbuilt");
}

TEST_CASE("the classic builder also copies several files to a bare dot") {
  const ClassicRig rig;
  const auto context = rig.folder("context");
  const auto text = from_bare("WORKDIR /one\nCOPY a b .\r\nWORKDIR /all\ncopy * \\\n  . \n");
  for (const auto* name : {"a", "b", "Dockerfile"}) write_text(context / name, text);
  auto box = rig.manager.start({.build = context, .name = rig.name, .network = "none"});
  CHECK(sh(box, "shopt -s dotglob; echo /one/* /all/*") == "/one/a /one/b /all/Dockerfile /all/a /all/b\n");
  CHECK(box.read_file("/all/Dockerfile") == text);
}

TEST_CASE("--pull never covers every image that a Dockerfile names") {
  const ClassicRig rig;
  for (const std::string line : {"FROM absent.invalid/a", "COPY --from=absent.invalid/a /a /a",
                                 "RUN --mount=from=absent.invalid/a,target=/a true"}) {
    write_text(rig.folder("context") / "Dockerfile", from_bare(line));
    CHECK_FAILS(rig.manager.start({.build = rig.folder("context"), .pull = PullPolicy::never}),
                "Dockerfile:2: the image 'absent.invalid/a' is not here");
  }
}

TEST_CASE("a build that fails shows its output, and leaves no sandbox") {
  const ClassicRig rig;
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
