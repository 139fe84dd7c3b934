#pragma once

#include <string>
#include <vector>

#include "wire/json.h"

namespace sandboxctl::gateway {

struct GraphField {
  /// Its own, never its alias.
  std::string name{};
  /// An object, with the variables put in. An enum's value is a string.
  wire::Json arguments = wire::Json::object();
  /// With those of fragments. A directive that would skip one is ignored.
  std::vector<GraphField> fields{};
};

struct GraphOperation {
  /// `query`, `mutation` or `subscription`.
  std::string type{};
  std::vector<GraphField> fields{};
};

/// Reads a document of exactly one operation. Throws UsageError, also for what is valid but that servers may
/// read in different ways: block strings, and any name that is given twice.
GraphOperation parse_graphql(std::string_view document, const wire::Json& variables);

}  // namespace sandboxctl::gateway
