#pragma once

#include <set>

#include <sandboxctl/eval.h>

#include "eval/model/messages.h"

namespace sandboxctl::eval {

/// A trajectory is what an agent and its model have said, in Harbor's ATIF.
class Trajectory {
 public:
  /// Past `max_bytes`, steps keep only their counts.
  explicit Trajectory(std::uint64_t max_bytes) : room_(max_bytes) {}

  /// Each request repeats the conversation so far. This adds what no earlier one has had.
  void add_request(const ModelRequest& request);
  void add_reply(const ModelReply& reply, const std::string& model, const TokenUsage& usage);

  [[nodiscard]] bool is_empty() const { return steps_.empty(); }
  /// `agent` is ATIF's object of that name.
  [[nodiscard]] wire::Json to_atif(const std::string& session, wire::Json agent) const;

 private:
  bool take_room(std::size_t bytes);
  void add_message(const Message& message);
  wire::Json& add_step(const char* source, const std::string& text);

  std::uint64_t room_;
  bool is_cut_ = false;
  wire::Json steps_ = wire::Json::array();
  /// Each is the hash of a message, and how many such came before it in its request.
  std::set<std::pair<std::size_t, std::size_t>> seen_;
  std::map<std::string, std::size_t> step_of_call_;
  TokenUsage total_;
};

}  // namespace sandboxctl::eval
