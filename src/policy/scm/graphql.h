#pragma once

#include <string>
#include <vector>

#include "wire/json.h"

namespace sandboxctl::policy {

struct GraphField {
  /// This is the field's own name, never its alias.
  std::string name{};
  /// This is an object, with the variables substituted. An enum's value is a string.
  wire::Json arguments = wire::Json::object();
  /// These include the fields of fragments. A directive that would skip a field is ignored.
  std::vector<GraphField> fields{};
};

struct GraphOperation {
  /// The type is `query`, `mutation` or `subscription`.
  std::string type{};
  std::vector<GraphField> fields{};
};

/// Parses a document of exactly one operation. Throws UsageError, also for input that servers may read in
/// different ways: block strings, and any name that is given twice.
GraphOperation parse_graphql(std::string_view document, const wire::Json& variables);

}  // namespace sandboxctl::policy
