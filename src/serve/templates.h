#pragma once

#include <set>

#include "serve/blocking.h"
#include "serve/records.h"
#include "serve/settings.h"

namespace sandboxctl::serve {

inline constexpr auto default_tag = "default";

/// Splits `NAME[:TAG]`, and throws UsageError if either part is malformed.
std::pair<std::string, std::string> parse_template_name(const std::string& text);

struct FoundTemplate {
  std::string id{}, name{};
  Blueprint blueprint{};
};

/// This has the templates that the operator offers, and each key's own snapshots and builds.
class Templates {
 public:
  explicit Templates(std::shared_ptr<const Settings> settings);

  /// Takes a name or an id, with an optional tag. `get` throws not_found.
  [[nodiscard]] std::optional<FoundTemplate> find(const Key& key, const std::string& reference) const;
  [[nodiscard]] FoundTemplate get(const Key& key, const std::string& reference) const;
  /// Gives what a build may start from. Throws permission_denied.
  [[nodiscard]] Blueprint allowed_image(const std::string& image) const;
  /// Gives the key's records that have a tag, with the newest first. A `reference` keeps those of one
  /// template.
  [[nodiscard]] std::vector<TemplateRecord> list(const Key& key, const std::string& reference = {}) const;

  /// Gives the record of an image that is yet to be made. An empty name gives an unnamed template.
  [[nodiscard]] TemplateRecord draft(const Key& key, const std::string& name) const;
  /// Runs `make`, which fills the draft's image and gives its blueprint, and then gives the image its tags.
  Task<> add(const Key& key, TemplateRecord draft, std::function<Blueprint(const std::stop_token&)> make);
  /// Gives the id of the build that `target` names.
  std::string assign_tags(const Key& key, const std::string& target, const std::vector<std::string>& tags);
  /// With no tags, this removes the whole template. Throws not_found.
  void remove_tags(const Key& key, const std::string& reference, const std::vector<std::string>& tags);

  /// Removes the images that have no tag, and for which `is_used` gives false.
  Task<> collect_garbage(std::function<bool(const std::string&)> is_used);

 private:
  void move_tags(const std::string& build_id, const std::vector<std::string>& tags);

  std::shared_ptr<const Settings> settings_;
  std::map<std::string, TemplateRecord> records_;
  /// A thread is making or removing the images of these builds.
  std::set<std::string> busy_;
};

}  // namespace sandboxctl::serve
