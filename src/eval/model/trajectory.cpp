#include "eval/model/trajectory.h"

#include "base/utc.h"
#include "eval/limits.h"

namespace sandboxctl::eval {
namespace {

// ATIF wants an object, and a custom tool takes plain text.
wire::Json arguments_of(const ModelReply::ToolCall& call) {
  if (call.arguments.empty()) return wire::Json::object();
  auto parsed = parse_or_null(call.arguments);
  return parsed.is_object() ? parsed : wire::Json{{"input", call.arguments}};
}

wire::Json metrics_of(const TokenUsage& usage, const std::string& prefix) {
  wire::Json metrics{{prefix + "prompt_tokens", usage.input_tokens},
                     {prefix + "completion_tokens", usage.output_tokens},
                     {prefix + "cached_tokens", usage.cached_tokens}};
  if (usage.cost) metrics[prefix + "cost_usd"] = *usage.cost;
  return metrics;
}

}  // namespace

// Each entry is charged for its bookkeeping too, so that empty ones cannot fill the memory.
bool Trajectory::take_room(std::size_t bytes) {
  const auto charge = bytes + 512;
  is_cut_ = is_cut_ || charge > room_;
  if (!is_cut_) room_ -= charge;
  return !is_cut_;
}

wire::Json& Trajectory::add_step(const char* source, const std::string& text) {
  steps_.push_back(
      {{"step_id", steps_.size() + 1}, {"timestamp", utc_now()}, {"source", source}, {"message", text}});
  return steps_.back();
}

void Trajectory::add_request(const ModelRequest& request) {
  // The model's own messages come from its replies. Only the first request can have others, as examples.
  const bool is_first = steps_.empty();
  std::map<std::size_t, std::size_t> repeats;
  for (const auto& message : request.messages) {
    if (message.role == Message::Role::assistant && !is_first) continue;
    // An agent may shorten a tool's output in later requests.
    const auto hash = std::hash<std::string>{}(message.call_id.empty() ? message.text : message.call_id);
    const std::pair key{hash, repeats[hash]++};
    if (seen_.contains(key) || !take_room(message.text.size())) continue;
    seen_.insert(key);
    add_message(message);
  }
}

void Trajectory::add_message(const Message& message) {
  if (const auto step = step_of_call_.find(message.call_id); step != step_of_call_.end()) {
    steps_[step->second]["observation"]["results"].push_back(
        {{"source_call_id", message.call_id}, {"content", message.text}});
  } else if (message.role == Message::Role::assistant) {
    add_step("agent", message.text)["is_copied_context"] = true;
  } else {
    add_step(message.role == Message::Role::system ? "system" : "user", message.text);
  }
}

void Trajectory::add_reply(const ModelReply& reply, const std::string& model, const TokenUsage& usage) {
  total_ += usage;
  auto bytes = reply.text.size() + reply.reasoning.size();
  for (const auto& call : reply.calls) bytes += call.second.arguments.size();
  const bool has_room = take_room(bytes);
  if (!has_room && steps_.size() >= limits::trajectory_steps) return;
  auto& step = add_step("agent", has_room ? reply.text : "");
  step.update({{"model_name", model}, {"metrics", metrics_of(usage, "")}});
  if (!has_room) return;
  if (!reply.reasoning.empty()) step["reasoning_content"] = reply.reasoning;
  for (const auto& [index, call] : reply.calls) {
    step["tool_calls"].push_back(
        {{"tool_call_id", call.id}, {"function_name", call.name}, {"arguments", arguments_of(call)}});
    if (!call.id.empty()) step_of_call_[call.id] = steps_.size() - 1;
  }
}

wire::Json Trajectory::to_atif(const std::string& session, wire::Json agent) const {
  wire::Json json{{"schema_version", "ATIF-v1.6"},
                  {"session_id", session},
                  {"agent", std::move(agent)},
                  {"steps", steps_},
                  {"final_metrics", metrics_of(total_, "total_")}};
  json["final_metrics"]["total_steps"] = steps_.size();
  if (is_cut_) json["notes"] = "The trajectory passed its limit of size, so its last steps have no text.";
  return json;
}

}  // namespace sandboxctl::eval
