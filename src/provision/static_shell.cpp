#include "provision/static_shell.h"

#include <vector>

#include <sandboxctl/error.h>

#include "base/environment.h"
#include "base/fd.h"
#include "base/text.h"
#include "provision/elf.h"

namespace sandboxctl::provision {
namespace {

// The objection is empty if the program will run.
std::string objection_to(std::string_view program, const std::string& architecture) {
  const auto elf = read_elf(program);
  if (!elf) return "is not a program";
  if (elf->architecture != architecture) return "is for " + elf->architecture;
  return elf->interpreter ? "is not static" : "";
}

std::string find(const std::string& name, const char* setting, std::vector<std::string> paths,
                 const std::string& architecture) {
  if (const auto chosen = variable(setting)) paths = {*chosen};
  auto why = paths.front() + " is missing";
  for (const auto& path : paths) {
    auto program = read_whole_file(path);
    if (!program) continue;
    const auto objection = objection_to(*program, architecture);
    if (objection.empty()) return std::move(*program);
    why = std::string{path}.append(" ").append(objection);
  }
  fail(ErrorCode::unsupported,
       "the image lacks bash or basic programs, and this machine has no static " + name + " for " +
           architecture + " to add: " + why,
       "run 'sudo apt-get install bash-static busybox-static', or name " + architecture +
           " builds of the two in SANDBOXCTL_BASH and SANDBOXCTL_BUSYBOX");
}

}  // namespace

StaticShell find_static_shell(const std::string& architecture) {
  return {find("bash", "SANDBOXCTL_BASH", {"/bin/bash-static", "/usr/bin/bash-static"}, architecture),
          find("busybox", "SANDBOXCTL_BUSYBOX", {"/bin/busybox", "/usr/bin/busybox", "/usr/sbin/busybox"},
               architecture)};
}

}  // namespace sandboxctl::provision
