#pragma once

// The whole public API. Start at Manager.
#include <sandboxctl/error.h>
#include <sandboxctl/jobs.h>
#include <sandboxctl/json.h>
#include <sandboxctl/manager.h>
#include <sandboxctl/spec_file.h>
#include <sandboxctl/text.h>
#include <sandboxctl/units.h>

namespace sandboxctl {

/// Such as `1.2.3`.
std::string_view version();

}  // namespace sandboxctl
