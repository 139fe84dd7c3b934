#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/distribution.h>
#include <sandboxctl/error.h>

// Include this header only from source files, because it brings in the JSON library.
namespace sandboxctl::wire {

using Json = nlohmann::json;

/// Parses within the limits on nesting and on the number of values. Bad syntax throws with the code
/// `fault_code`.
Json parse_json(std::string_view text, ErrorCode fault_code);

/// Gives the JSON on one line. Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& json);

/// Sets `key`, and also `key_base64` if `bytes` are not UTF-8.
void put_bytes(Json& object, const std::string& key, std::string_view bytes);

/// Reads the members of a JSON object, which must outlive the reader. A missing or null member gives an empty
/// value. A member of the wrong type throws an error that names it, with the code `fault_code`.
class Fields {
 public:
  Fields(const Json& object, ErrorCode fault_code);

  [[nodiscard]] bool has(const std::string& key) const;
  /// Tells a null member from a missing one.
  [[nodiscard]] bool is_null(const std::string& key) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  void require(const std::string& key) const;

  std::string text(const std::string& key, std::string_view fallback = {});
  /// Reads a value that put_bytes() wrote.
  std::string bytes(const std::string& key);
  bool flag(const std::string& key);
  double number(const std::string& key);
  std::int64_t integer(const std::string& key, std::int64_t least = 0, std::int64_t maximum = INT64_MAX);
  std::vector<std::string> texts(const std::string& key);
  std::map<std::string, std::string> text_map(const std::string& key);
  Fields object(const std::string& key);
  std::vector<Fields> objects(const std::string& key);

  /// Throws if a member was never asked for, so that a misspelt option is not ignored.
  void refuse_others() const;

 private:
  const Json* find(const std::string& key);
  [[noreturn]] void refuse(const std::string& key, const std::string& expected) const;

  const Json* object_;
  ErrorCode blame_;
  std::vector<std::string> asked_;
};

Json distribution_json(const Distribution& distribution);
Distribution read_distribution(Fields fields);

}  // namespace sandboxctl::wire
