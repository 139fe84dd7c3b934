#include "spec/toleration.h"

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::spec {

Toleration parse_toleration(std::string_view text) {
  const auto halves = split(text, ':');
  const auto taint = split(halves.front(), '=');
  Toleration toleration{std::string{taint.front()},
                        taint.size() > 1 ? std::optional{std::string{taint.back()}} : std::nullopt,
                        std::string{halves.size() > 1 ? halves.back() : ""}};
  if (halves.size() <= 2 && taint.size() <= 2 && !toleration.key.empty() &&
      contains("::NoSchedule:PreferNoSchedule:NoExecute:", ":" + toleration.effect + ":"))
    return toleration;
  fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a toleration",
       "write KEY[=VALUE][:EFFECT], where EFFECT is NoSchedule, PreferNoSchedule or NoExecute");
}

}  // namespace sandboxctl::spec
