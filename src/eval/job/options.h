#pragma once

#include <sandboxctl/eval.h>

#include "wire/json.h"

namespace sandboxctl::eval {

/// These two throw UsageError.
void check_options(const EvalOptions& options);
void check_terms(const EvalTerms& terms);

/// Gives the effective configuration. It has the names of variables, but not their values.
wire::Json options_json(const EvalOptions& options);
wire::Json quotas_json(const Quotas& quotas);
wire::Json prices_json(const std::map<std::string, Price>& prices);

}  // namespace sandboxctl::eval
