#pragma once

#include "wire/json.h"

namespace sandboxctl::eval {

/// Throws invalid_argument for a key of task.toml that is nearly one of its table's. Other unknown keys pass,
/// since published tasks have keys of other versions of Harbor.
void refuse_misspelled_keys(const wire::Json& task);

}  // namespace sandboxctl::eval
