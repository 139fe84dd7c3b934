#include "workspace/edit.h"

#include <algorithm>

#include "workspace/patch.h"
#include "workspace/text_merge.h"

namespace sandboxctl::workspace {
namespace {

bool is_regular(const Version& version) { return version && version.mode != Version::link; }

// The agent may have seen some of the user's edits. They go into the base, so that no diff shows them.
bool merge_lines(Edit& edit, const HostTree& host, const Content& base) {
  if (host.size(edit.path) > largest_merged_file) return false;
  auto texts = merge_texts(base.bytes, host.content(edit.path), edit.content.bytes);
  if (!texts) return false;
  edit.result.id = blob_id(texts->merged);
  edit.result_content = Content::of(std::move(texts->merged));
  edit.base.id = blob_id(texts->common);
  edit.base_content = Content::of(std::move(texts->common));
  return true;
}

// The mode and the content merge apart from each other.
bool merge_file(Edit& edit, const HostTree& host, const std::optional<Content>& base) {
  if (!is_regular(edit.base) || !is_regular(edit.host) || !is_regular(edit.guest)) return false;
  if (edit.host.id == edit.base.id) {
    edit.base_content.reset();
  } else if (edit.guest.id == edit.base.id && host.size(edit.path) <= largest_merged_file) {
    edit.result.id = edit.host.id;
    edit.result_content = Content::of(host.content(edit.path));
    edit.base_content = edit.content;
  } else if (edit.guest.id != edit.host.id && (!base || !merge_lines(edit, host, *base))) {
    return false;
  }
  if (edit.host.mode != edit.base.mode) edit.result.mode = edit.host.mode;
  return true;
}

}  // namespace

Content Content::of(std::string text) {
  auto owner = std::make_shared<const std::string>(std::move(text));
  return {*owner, owner};
}

Content unknown_content() { return {"(sandboxctl does not know what the agent started with)\n"}; }

const Version& unknown_version() {
  static const Version version{Version::plain, blob_id(unknown_content().bytes)};
  return version;
}

// The time comes first, so that an edit during the reading shows as a later one.
Edit read_host_side(const HostTree& host, const std::string& path) {
  Edit edit{.path = path, .host_time = host.leaf_time(path)};
  edit.host = host.version(path);
  return edit;
}

void reconcile(Edit& edit, const HostTree& host, const std::optional<Content>& base_content) {
  edit.result = edit.guest;
  edit.result_content = edit.content;
  if (edit.host == edit.base || edit.host == edit.guest) return;
  if (edit.guest == edit.base) {
    edit.result = edit.host;
    return;
  }
  edit.base_content = base_content.value_or(edit.base ? unknown_content() : Content{""});
  edit.conflict = edit.base == unknown_version() || !merge_file(edit, host, base_content);
}

void Changes::add(Edit edit) {
  auto& list = edit.is_pending() ? edits : alike;
  list.push_back(std::move(edit));
}

bool Changes::is_guarded(const Edit& edit) const {
  return std::ranges::count(guarded, host.root() / edit.path) > 0;
}

}  // namespace sandboxctl::workspace
