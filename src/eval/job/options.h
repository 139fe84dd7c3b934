#pragma once

#include <sandboxctl/eval.h>

#include "wire/json.h"

namespace sandboxctl::eval {

/// These two throw UsageError.
void check_options(const EvalOptions& options);
void check_terms(const EvalTerms& terms);

/// The effective configuration. Of variables it has only the names.
wire::Json options_json(const EvalOptions& options);
wire::Json quotas_json(const Quotas& quotas);

}  // namespace sandboxctl::eval
