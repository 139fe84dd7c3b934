#pragma once

#include <optional>

#include "wire/json.h"

// These functions give null for a value that is missing or empty.
namespace sandboxctl::eval {

template <typename Value>
wire::Json or_null(const std::optional<Value>& value) {
  return value ? wire::Json(*value) : wire::Json();
}

template <typename Value>
wire::Json unless_empty(const Value& value) {
  return value.empty() ? wire::Json() : wire::Json(value);
}

}  // namespace sandboxctl::eval
