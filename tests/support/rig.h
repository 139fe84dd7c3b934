#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include <sandboxctl/sandboxctl.h>

#include "support/catch.h"
#include "support/program.h"

namespace sandboxctl::backend {
class TunnelBackend;
}

namespace sandboxctl::test {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

// Built by images/build.sh.
inline constexpr auto tiny = "sandboxctl-local/tiny";
inline constexpr auto bare = "sandboxctl-local/bare";
inline constexpr auto debian = "sandboxctl-local/debian";
inline constexpr auto devcontainer = "sandboxctl-local/devcontainer";
inline constexpr auto busybox = "sandboxctl-local/busybox";
inline constexpr auto musl = "sandboxctl-local/musl";
inline constexpr auto distroless = "sandboxctl-local/distroless";
inline constexpr auto apt = "sandboxctl-local/apt";

/// A program in the folder of this one, which may be a copy of the build folder.
fs::path beside_tests(const std::string& program);

/// A scratch folder, a state folder and a sandbox name of the test's own, so that tests can run side by side.
/// The sandbox of that name, any pool and all saved work are removed at the end.
class Rig {
 public:
  Rig();
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  /// Fills in the name, and by default uses `bare`, and no network unless the route needs one. Never pulls.
  [[nodiscard]] Spec complete(Spec spec) const;
  [[nodiscard]] Sandbox start(const Spec& spec = {}) const { return manager.start(complete(spec)); }

  /// The command line, with this rig's state folder.
  [[nodiscard]] Words cli(const Words& arguments) const;
  /// The flags that do what complete() does.
  [[nodiscard]] Words spec_flags(const std::string& image = bare) const;

  /// Makes an image from `base` by running `script` in it as root. It is removed at the end, with the
  /// images that were prepared from it. A test that prepares one derives its own, so that no cache is shared.
  std::string derive_image(const std::string& base, const std::string& script,
                           const Words& instructions = {});
  /// Gives a name for an image that the test makes itself, and that is removed in the same way.
  std::string adopt_image();
  /// Makes a folder in the scratch folder.
  [[nodiscard]] fs::path folder(const std::string& relative) const;

  /// Gives the process ids of its gateways.
  [[nodiscard]] std::vector<pid_t> gateways() const;
  /// On the local engine, gc also removes the ended containers of the tests that share its store. This does
  /// not list those.
  [[nodiscard]] std::vector<Leftover> gc(const GcOptions& options = {}) const;
  /// The container and the host files that remain, one to a line.
  [[nodiscard]] std::string leftovers() const;

  const std::string name;
  const std::string container;
  const fs::path scratch;
  const fs::path state;
  const Manager manager;

 private:
  Words images_;
};

/// Gives stdout, and throws unless the line succeeds.
std::string sh(Sandbox& box, const std::string& line);
std::string as_root(Sandbox& box, const std::string& line);

/// A field of the server's /proc/1/status, in bytes.
std::uint64_t server_memory(Sandbox& box, const std::string& field);

void write_text(const fs::path& path, const std::string& text);
std::string read_text(const fs::path& path);
std::string random_bytes(std::size_t size, unsigned seed);

/// A rootless engine on cgroups v1 says at every start that it enforces no limits, which is true.
std::string without_cgroups_warning(std::string told);

/// Gives the back end itself, for a test that must go past the library. The default is the tests' own engine.
std::shared_ptr<backend::TunnelBackend> raw_backend(const std::string& engine = {});

/// Whether the tests' own engine is Kubernetes.
bool is_on_cluster();
bool is_on_local_engine();

/// Runs other tests of this program, against another engine.
void check_tests_pass(const std::string& engine, const std::string& tests,
                      const Words& program = {beside_tests("sandboxctl_tests")});

/// Gives false if `condition` does not come true in half a minute.
bool eventually(const std::function<bool()>& condition);

/// A shell line in which `count NAME` prints how many processes have that name.
inline std::string counting(const std::string& line) {
  return "count() { grep -lx \"$1\" /proc/[0-9]*/comm 2>/dev/null | wc -l; }; " + line;
}

}  // namespace sandboxctl::test
