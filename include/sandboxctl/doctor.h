#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/policy.h>

namespace sandboxctl {

enum class Verdict {
  ok,
  warning,  ///< Sandboxes work, and one feature does not.
  failed,   ///< No sandbox can start.
};

/// One line of Manager::doctor.
struct Finding {
  std::string check{};
  Verdict verdict = Verdict::ok;
  std::string detail{};
  /// Empty when all is well.
  std::string remedy{};
};

struct DoctorOptions {
  /// For the trial starts. Empty makes one with no files, so that nothing is pulled.
  std::string image{};
  /// As in Spec. Their secrets are read, and each provider is asked for its repositories.
  std::optional<Policy> policy{};
  std::vector<std::string> providers{};
  std::stop_token stop{};
};

std::string_view to_string(Verdict verdict);

}  // namespace sandboxctl
