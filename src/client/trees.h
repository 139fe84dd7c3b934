#pragma once

#include <string>
#include <vector>

#include "client/client.h"
#include "tree/decoder.h"

// These functions send tree streams to the server, and receive them from it.
namespace sandboxctl::client {

struct TreeQuery {
  std::string path{};
  tree::Contents contents = tree::Contents::included;
  bool follow_link = false;
  /// `as_layer` reads the tree as an overlay's upper layer. `one_mount` leaves out the mounts below the top.
  bool as_layer = false, one_mount = false;
  /// If set, only these paths and their parents are read.
  const std::vector<std::string>* selection = nullptr;
  std::uint64_t max_bytes = UINT64_MAX;
  std::stop_token stop{};
};

/// `tap`, if given, also gets the stream's bytes, once they have been checked.
void read_tree(Client& client, const TreeQuery& query, tree::Receiver& receiver, const Sink& tap = {});
/// Gives the entries without content, whatever `query.contents` says.
std::vector<tree::Entry> list_tree(Client& client, TreeQuery query);

struct TreeTarget {
  std::string path{};
  /// If `path` is a folder already, the top goes into it under this name. An empty name merges the two.
  std::string inner_name{};
  /// Also reproduces the stream's folder modes and deletions, and makes missing parents.
  bool mirror = false;
  /// Unless this is set, the agent owns everything that is created.
  bool keep_owners = false;
  std::stop_token stop{};
};

void write_tree(Client& client, const TreeTarget& target, const Source& stream);

}  // namespace sandboxctl::client
