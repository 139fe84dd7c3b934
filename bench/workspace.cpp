// Mounts, diff, stop and cp.

#include <fstream>

#include "harness.h"

namespace bench {
namespace {

using namespace sandboxctl;
namespace fs = std::filesystem;

// A repository with twenty files to a folder, none of them tracked.
std::string make_untracked_tree(const fs::path& top, int files) {
  for (int number = 0; number < files; ++number) {
    const auto folder = top / std::to_string(number / 1000) / std::to_string(number / 20 % 50);
    fs::create_directories(folder);
    std::ofstream{folder / std::to_string(number % 20)} << "line " << number << "\n";
  }
  std::ofstream{top / ".gitignore"} << "*.o\n";
  run({"git", "init", "-q", top});
  return top;
}

// The same, committed and packed as a clone is.
std::string make_tree(const fs::path& top, int files) {
  make_untracked_tree(top, files);
  run({"git", "-C", top, "add", "."});
  run({"git", "-C", top, "-c", "user.name=User", "-c", "user.email=user@example.invalid", "-c", "gc.auto=0",
       "-c", "commit.gpgSign=false", "commit", "-qm", "Add the files"});
  run({"git", "-C", top, "gc", "-q"});
  require(run({"git", "-C", top, "status", "--porcelain"}).output.empty(), "the repository is not clean");
  return top;
}

void must(const Result& result) {
  if (!result.ok()) throw std::runtime_error{result.err};
}

void measure_mounts(Harness& harness, const fs::path& scratch) {
  const auto small = make_tree(scratch / "small", 10'000);
  const auto large = make_tree(scratch / "large", 100'000);
  const auto untracked = make_untracked_tree(scratch / "untracked", 100'000);
  const auto with_ten_changes = [&](const std::string& tree) {
    auto box = Manager{}.start(harness.complete({.mounts = {{tree}}}));
    must(box.shell("for folder in {0..9}; do echo more >>$folder/7/7; done"));
    if (box.info().mounts.at(0).mode != MountMode::cow || box.diff().changes.size() != 10) {
      throw std::runtime_error{"cow does not work here"};
    }
    return box;
  };
  const auto small_box = with_ten_changes(small);
  const auto large_box = with_ten_changes(large);
  ::sync();
  harness.interleave(
      {{[&] { harness.time_start("no mount", {}); }},
       {[&] { harness.time_start("small", {"--mount", small}); }},
       {[&] { harness.time_start("large", {"--mount", large}); }},
       {[&] { harness.time_start("untracked", {"--mount", untracked}); }, 3},
       {[&] { harness.time("small diff", [&] { run({CLI_PATH, "diff", small_box.name()}); }); }},
       {[&] { harness.time("large diff", [&] { run({CLI_PATH, "diff", large_box.name()}); }); }}});
  harness.report.row("`cow` start on a clean repository of 10,000 files, against no mount", harness["small"],
                     harness["no mount"], 1.15);
  harness.report.row("`cow` start on a clean repository of 100,000 files, against no mount", harness["large"],
                     harness["no mount"], 1.25);
  harness.report.row("`cow` start on 100,000 untracked files, against no mount", harness["untracked"],
                     harness["no mount"]);
  harness.report.row("`diff` of ten files among 100,000, against among 10,000", harness["large diff"],
                     harness["small diff"], 2);
}

void time_stop_after_apply(Harness& harness, const std::string& key, std::uint64_t size) {
  const auto folder = harness.scratch / "applied";
  fs::create_directory(folder);
  const auto name =
      run({CLI_PATH, "start", "-q", "--pull", "never", "--image", harness.image, "--mount", folder}).output;
  run({CLI_PATH, "shell", name, "-c", "head -c " + std::to_string(size) + " /dev/urandom >data"});
  run({CLI_PATH, "apply", "-q", name});
  require(fs::file_size(folder / "data") == size, "data was lost");
  harness.time(key, [&] { run({CLI_PATH, "stop", name}); });
  fs::remove_all(folder);
}

void measure_stops(Harness& harness) {
  harness.interleave({{[&] { time_stop_after_apply(harness, "stop 1 GB", 1'000'000'000); }, 3},
                      {[&] { time_stop_after_apply(harness, "stop 1 MB", 1'000'000); }, 3}});
  harness.report.row("`stop` after `apply` of 1 GB, against that of 1 MB", harness["stop 1 GB"],
                     harness["stop 1 MB"], 2);
}

void measure_copies(Harness& harness, const fs::path& scratch) {
  const std::string source = scratch / "source";
  const std::string target = scratch / "target";
  run({"dd", "if=/dev/urandom", "of=" + source, "bs=1M", "count=1024", "iflag=fullblock", "status=none"});
  auto box = Manager{}.start(harness.complete());
  box.copy_in(source, "/tmp/source");

  std::uint64_t peak = 0;
  const auto copy = [&](const std::string& program, const std::string& name, bool inwards) {
    const auto argv = inwards ? Words{program, "cp", source, name + ":/tmp/target"}
                              : Words{program, "cp", name + ":/tmp/source", target};
    Usage usage;
    harness.time((program == "docker" ? "docker" : "cp") + std::string{inwards ? " in" : " out"},
                 [&] { usage = run(argv); });
    if (program != "docker") peak = std::max(peak, usage.peak_memory);
    if ((inwards ? box.stat("/tmp/target").size : fs::file_size(target)) != 1 * GiB)
      throw std::runtime_error{"data was lost"};
    must(box.exec({"rm", "-f", "/tmp/target"}, {.user = "root"}));
    fs::remove(target);
  };
  const auto container = "sandboxctl-" + box.name();
  harness.interleave({{[&] { copy(CLI_PATH, box.name(), true); }, 5},
                      {[&] { copy("docker", container, true); }, 5},
                      {[&] { copy(CLI_PATH, box.name(), false); }, 5},
                      {[&] { copy("docker", container, false); }, 5}});
  harness.report.row("`cp` of 1 GiB in, against `docker cp`", harness["cp in"], harness["docker in"], 1);
  harness.report.row("`cp` of 1 GiB out, against `docker cp`", harness["cp out"], harness["docker out"], 1);
  harness.report.memory_row("`cp`, peak resident memory on the host", peak, 64 * MiB);
  const auto status = box.read_file("/proc/1/status");
  harness.report.memory_row("`cp`, the server's peak", status_field(status, "VmHWM") * KiB, 64 * MiB);
}

}  // namespace

void measure_workspace(Harness& harness) {
  harness.report.heading("This", "Against");
  measure_mounts(harness, harness.scratch);
  measure_stops(harness);
  measure_copies(harness, harness.scratch);
}

}  // namespace bench
