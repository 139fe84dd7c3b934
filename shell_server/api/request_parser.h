#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxctl::server {

struct RequestHead {
  std::string method{}, target{};
  std::string authorization{}, upgrade{};
  std::optional<std::uint64_t> content_length{};
  bool expects_continue = false;
  bool keeps_alive = false;
  /// This is false for HTTP/1.0.
  bool supports_chunked = true;
};

/// Parses one HTTP request as it arrives. No other file uses Beast, which is slow to compile.
class RequestParser {
 public:
  RequestParser();
  RequestParser(RequestParser&& other) noexcept;
  RequestParser& operator=(RequestParser&& other) noexcept;
  ~RequestParser();

  /// Takes bytes from the front of `input`: either the whole head or some of the body, which is added to
  /// `body`. Takes nothing if it needs more. Throws UsageError.
  void feed(std::string_view& input, std::string& body);

  /// Gives null until the head is complete.
  [[nodiscard]] const RequestHead* head() const;
  [[nodiscard]] bool is_done() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sandboxctl::server
