#include "backend/builder.h"

#include <unistd.h>

#include <array>
#include <cstring>
#include <future>

#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/text.h"
#include "document/source_file.h"

namespace sandboxctl::backend {
namespace {

// These are the first versions that have a feature. An empty one means that none has it.
struct Support {
  std::string_view feature;
  const char *docker, *buildah;
};

constexpr std::array supports{
    Support{"a heredoc", "23", "1.33"},  Support{"a platform argument in FROM", "20", "1.22"},
    Support{"--chmod", "20", "1.21"},    Support{"--mount", "20", "1.24"},
    Support{"--network", "23", "1.31"},  Support{"--link", "23", "1.41"},
    Support{"--checksum", "25", "1.33"}, Support{"--keep-git-dir", "25", ""},
    Support{"--security", "", ""}};

// A builder refuses a flag that it does not know before it runs any step, so only these need a check here.
std::string what_it_needs(const std::string& feature, const BuildTool& tool) {
  if (tool.kind == BuildTool::Kind::classic) return "BuildKit";
  const auto* const known =
      std::ranges::find_if(supports, [&](const Support& one) { return feature.ends_with(one.feature); });
  if (known == supports.end()) return {};
  const bool is_buildah = tool.kind == BuildTool::Kind::buildah;
  const std::string first = is_buildah ? known->buildah : known->docker;
  if (first.empty()) return "another builder";
  if (::strverscmp(tool.version.c_str(), first.c_str()) >= 0) return {};
  return (is_buildah ? "Buildah " : "Docker ") + first + ", and this is " + printable(tool.version);
}

}  // namespace

void require_features(const BuildRequest& request, const BuildTool& tool) {
  const auto& dockerfile = request.dockerfile;
  const bool is_classic = tool.kind == BuildTool::Kind::classic;
  const auto* const hint = is_classic ? "install Docker's buildx plugin, and leave DOCKER_BUILDKIT unset"
                                      : "upgrade it, or change the line";
  if (tool.kind == BuildTool::Kind::buildkit && !dockerfile.frontend.text.empty()) return;
  std::vector<std::string> lines;
  for (const auto& [feature, line] : dockerfile.features) {
    if (const auto needed = what_it_needs(feature, tool); !needed.empty() && lines.size() < 20)
      lines.push_back(
          join({dockerfile.file.string() + ":" + std::to_string(line) + ":", feature, "needs", needed}, " "));
  }
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  if (is_classic && !request.secrets.empty()) lines.emplace_back("a build secret needs BuildKit");
  if (!lines.empty()) throw document::ErrorInFile{ErrorCode::unsupported, printable(join(lines, "\n")), hint};
}

std::vector<std::string> common_build_flags(const BuildRequest& request, const Environment& arguments) {
  std::vector<std::string> flags{"--iidfile=" + (request.scratch / "id").string(),
                                 "--tag=" + request.reference};
  if (!request.platform.empty()) flags.push_back("--platform=" + request.platform);
  if (!request.target.empty()) flags.push_back("--target=" + request.target);
  if (!request.uses_cache) flags.emplace_back("--no-cache");
  if (request.confined_to) flags.emplace_back("--network=none");
  for (const auto& [name, value] : arguments)
    flags.push_back(std::string{"--build-arg="}.append(name).append("=").append(value));
  for (const auto& [id, content] : request.secrets) {
    const auto file = request.scratch / ("secret-" + std::to_string(flags.size()));
    replace_file(file, content);
    flags.push_back("--secret=id=" + id + ",src=" + file.string());
  }
  return flags;
}

// Another thread waits, so that a stop can end the program while this one reads.
int run_streaming(Subprocess program, int input, const Sink& on_output, const std::stop_token& stop) {
  auto output = make_pipe();
  const auto child = spawn_program(std::move(program), {input, output.write.get(), output.write.get()});
  output.write.reset();
  auto status = std::async(std::launch::async, wait_for_program, child, stop);
  const auto read_end = std::move(output.read);
  std::array<char, 4096> buffer{};
  while (const auto bytes = read_some(read_end.get(), buffer)) on_output(*bytes);
  throw_if_cancelled(stop);
  return status.get();
}

std::string run_build_tool(const BuildRequest& request, Subprocess tool, int input) {
  const auto name = std::filesystem::path{tool.argv.front()}.filename().string();
  if (const int status = run_streaming(std::move(tool), input, request.on_output, request.stop); status != 0)
    fail_to_build(request, name + " exited with status " + std::to_string(status), !request.confined_to);
  return std::string{trim(read_whole_file(request.scratch / "id").value_or(""))};
}

UniqueFd archive_context(const BuildRequest& request, const std::map<std::string, std::string>& more_files) {
  auto tar = make_spool(request.scratch);
  const auto write = [&](std::string_view bytes) { write_all(tar.get(), bytes, "the build's context"); };
  workspace::write_build_context(request.context, more_files, write, request.stop);
  ::lseek(tar.get(), 0, SEEK_SET);
  return tar;
}

void fail_to_build(const BuildRequest& request, const std::string& reason, bool had_network) {
  std::string hint = "correct what its output names";
  if (request.confined_to) {
    hint += had_network ? "; it could reach no private address" : "; it had no network";
    hint +=
        ", since a project's file asked for the build, and --trust-key build.network gives it the open one";
  }
  fail(ErrorCode::build_failed, "cannot build " + printable(request.dockerfile.file.string() + ": " + reason),
       hint);
}

}  // namespace sandboxctl::backend
