#pragma once

#include <sandboxctl/changes.h>

namespace sandboxctl::serve {

/// Gives HTML that shows the changes. All of the sandbox's text in it is escaped.
std::string render_review(const Diff& diff);

/// Gives a text that is the same only for the same changes, which need Detail::patch.
std::string digest_of(const Diff& diff);

}  // namespace sandboxctl::serve
