#include <sandboxctl/sandboxctl.h>

namespace sandboxctl {

std::string_view version() { return SANDBOXCTL_VERSION; }

}  // namespace sandboxctl
