#include "eval/model/messages.h"

#include "base/text.h"

namespace sandboxctl::eval {
namespace {

using wire::Json;
using Role = Message::Role;

const Json& member(const Json& json, const char* key) {
  static const Json missing;
  const auto found = json.find(key);
  return found == json.end() ? missing : *found;
}

std::span<const Json> elements(const Json& json) {
  return json.is_array() ? std::span{json.get_ref<const Json::array_t&>()} : std::span<const Json>{};
}

std::size_t index_in(const Json& json, std::size_t fallback) {
  const auto& index = member(json, "index");
  return index.is_number_unsigned() ? index.get<std::size_t>() : fallback;
}

// A part that is not text, such as an image, is shown by its type.
std::string text_of(const Json& content) {
  if (content.is_string()) return content;
  if (content.contains("text")) return text_of(content["text"]);
  if (content.contains("refusal")) return text_of(content["refusal"]);
  if (content.contains("type")) return "[" + text_of(content["type"]) + "]";
  std::vector<std::string> parts;
  for (const auto& part : elements(content)) parts.push_back(text_of(part));
  return join(parts, "\n");
}

std::string text_at(const Json& json, const char* key) { return text_of(member(json, key)); }

Role role_of(const Json& item) {
  const auto name = text_at(item, "role");
  if (name == "system" || name == "developer") return Role::system;
  if (name == "assistant") return Role::assistant;
  return name == "tool" ? Role::tool : Role::user;
}

void add_messages(std::vector<Message>& messages, const Json& item) {
  if (item.is_string()) return messages.push_back({.text = item});
  if (text_at(item, "type").ends_with("_call_output"))
    return messages.push_back({Role::tool, text_at(item, "output"), text_at(item, "call_id")});
  if (!item.contains("role")) return;
  const auto role = role_of(item);
  const auto& content = member(item, "content");
  if (!content.is_array() || role == Role::tool)
    return messages.push_back({role, text_of(content), text_at(item, "tool_call_id")});
  std::vector<std::string> parts;
  for (const auto& part : content) {
    if (member(part, "type") == "tool_result") {
      messages.push_back({Role::tool, text_at(part, "content"), text_at(part, "tool_use_id")});
    } else {
      parts.push_back(text_of(part));
    }
  }
  if (!parts.empty()) messages.push_back({role, join(parts, "\n")});
}

}  // namespace

Json parse_or_null(std::string_view text) try {
  return wire::parse_json(text, ErrorCode::invalid_argument);
} catch (const Error&) {
  return nullptr;
}

ModelRequest read_model_request(std::string_view body) {
  const auto json = parse_or_null(body);
  ModelRequest request{text_at(json, "model").substr(0, 200)};
  if (!json.is_object()) request.messages.push_back({Role::system, "[the request could not be read]"});
  for (const auto* key : {"system", "instructions"}) {
    if (auto text = text_at(json, key); !text.empty())
      request.messages.push_back({Role::system, std::move(text)});
  }
  for (const auto* key : {"messages", "input", "prompt"}) {
    if (member(json, key).is_string()) add_messages(request.messages, member(json, key));
    for (const auto& item : elements(member(json, key))) add_messages(request.messages, item);
  }
  return request;
}

void ModelReply::read(std::string_view document) {
  const auto json = parse_or_null(document);
  const auto type = text_at(json, "type");
  if (type == "content_block_start") return read_block(index_in(json, 0), member(json, "content_block"));
  if (type == "content_block_delta") return read_block(index_in(json, 0), member(json, "delta"));
  if (type == "response.output_item.done") return read_item(member(json, "item"));
  for (std::size_t index = 0; const auto& block : elements(member(json, "content")))
    read_block(index++, block);
  for (const auto& choice : elements(member(json, "choices"))) {
    if (index_in(choice, 0) == 0) read_choice(choice);
  }
  // The last event of a stream repeats its items.
  if (items_ > 0) return;
  for (const auto& item :
       elements(member(type == "response.completed" ? member(json, "response") : json, "output")))
    read_item(item);
}

// This takes a block of Anthropic's, or a piece of one.
void ModelReply::read_block(std::size_t index, const Json& block) {
  text += text_at(block, "text");
  reasoning += text_at(block, "thinking");
  if (block.contains("partial_json")) calls[index].arguments += text_at(block, "partial_json");
  if (!text_at(block, "type").ends_with("tool_use")) return;
  const auto& input = member(block, "input");
  calls[index] = {text_at(block, "id"), text_at(block, "name"), input.empty() ? "" : wire::dump(input)};
}

void ModelReply::read_item(const Json& item) {
  ++items_;
  const auto type = text_at(item, "type");
  if (type == "message") text += text_at(item, "content");
  if (type == "reasoning") reasoning += text_at(item, "summary") + text_at(item, "content");
  if (!type.ends_with("_call")) return;
  calls[items_] = {text_at(item, item.contains("call_id") ? "call_id" : "id"),
                   text_at(item, item.contains("name") ? "name" : "type"),
                   item.contains("action") ? wire::dump(item["action"])
                                           : text_at(item, "arguments") + text_at(item, "input")};
}

void ModelReply::read_choice(const Json& choice) {
  const auto& message = member(choice, choice.contains("delta") ? "delta" : "message");
  text += text_at(choice, "text") + text_at(message, "content") + text_at(message, "refusal");
  reasoning += text_at(message, message.contains("reasoning_content") ? "reasoning_content" : "reasoning");
  for (const auto& given : elements(member(message, "tool_calls"))) {
    auto& call = calls[index_in(given, calls.size())];
    if (call.id.empty()) call.id = text_at(given, "id");
    if (call.name.empty()) call.name = text_at(member(given, "function"), "name");
    call.arguments += text_at(member(given, "function"), "arguments");
  }
}

}  // namespace sandboxctl::eval
