#pragma once

#include <map>

#include "wire/json.h"

// These types read Anthropic's Messages, and OpenAI's Responses and Chat Completions, into one form. They
// take any JSON, and pass over what they do not know.
namespace sandboxctl::eval {

struct Message {
  enum class Role { system, user, assistant, tool };

  Role role = Role::user;
  std::string text{};
  /// A tool's message answers the call with this id.
  std::string call_id{};
};

struct ModelRequest {
  std::string model{};
  std::vector<Message> messages{};
};

ModelRequest read_model_request(std::string_view body);

class ModelReply {
 public:
  struct ToolCall {
    std::string id{}, name{}, arguments{};
  };

  /// Takes one event of a stream, or a whole reply.
  void read(std::string_view document);

  std::string text, reasoning;
  /// The calls are by their place in the reply.
  std::map<std::size_t, ToolCall> calls;

 private:
  void read_block(std::size_t index, const wire::Json& block);
  void read_item(const wire::Json& item);
  void read_choice(const wire::Json& choice);

  std::size_t items_ = 0;
};

/// Gives null for text that is not JSON, or is past the limits on that.
wire::Json parse_or_null(std::string_view text);

}  // namespace sandboxctl::eval
