#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "workspace/merge_base.h"

namespace sandboxctl::workspace {

/// Lists a `cow` mount's upper layer with the overlay's `trusted.` attributes. This needs an extra container.
using LayerLister = std::function<std::vector<tree::Entry>(const Tracked&)>;

/// Refers to a server that can read a sandbox's mounts.
struct Guest {
  client::Client& client;
  LayerLister list_with_marks;
  /// The server is the sandbox's own, and the overlay has stayed mounted since the agent worked in it.
  bool is_running = true;
  /// The host reads an upper layer itself, if it may. That is quicker than to find out whether it has marks.
  bool prefers_host = false;
};

/// Describes what the sandbox has at a mount: the upper layer of an overlay, or the whole of a copy.
struct Layer {
  /// This is the result of list_guest_tree() on top of any shared layers, with each folder that hides the
  /// host's marked as opaque.
  std::vector<tree::Entry> listing{};
  /// These are the same entries by path in the host tree, without the top and anything in a `.git`.
  std::map<std::string, tree::Entry> entries{};
  /// Maps each folder that the overlay has renamed in place to the host folder that it still shows.
  std::map<std::string, std::string> moved_folders{};
  /// Maps each file in a moved folder that is not in the upper layer to its path on the host.
  std::map<std::string, std::string> moved_files{};
  bool is_overlay = false;

  [[nodiscard]] bool has_leaf(const std::string& path) const;
  /// Tells whether the upper layer hides all that the host has at and below this path.
  [[nodiscard]] bool is_hiding(const std::string& path) const;
  /// Tells whether the sandbox does not show the host's file at this path, as a copy never does.
  [[nodiscard]] bool hides(const std::string& path) const;
  /// Gives the former path of `path` if a folder above it was renamed, and otherwise an empty string.
  [[nodiscard]] std::string origin_of(const std::string& path) const;
};

Layer read_layer(const Guest& guest, const Tracked& tracked, const Baseline& baseline, const HostTree& host,
                 const MergeBase& base);

}  // namespace sandboxctl::workspace
