#include "client/trees.h"

#include "base/text.h"
#include "wire/url.h"

namespace sandboxctl::client {
namespace {

// The server says nothing while it walks past what was not selected, or removes a large folder.
constexpr std::chrono::minutes slow_disk{10};

std::string flag(bool value) { return value ? "true" : ""; }

struct Lister final : tree::Receiver {
  // Bounds what a hostile server can make us hold.
  void on_entry(const tree::Entry& entry) override {
    held += sizeof entry + entry.path.size() + entry.target.size() + entry.stamp.size();
    if (held > 1 * GiB) fail(ErrorCode::limit_exceeded, "the list of files is over 1 GiB", "remove some");
    entries.push_back(entry);
  }

  std::vector<tree::Entry> entries;
  std::size_t held = 0;
};

}  // namespace

void read_tree(Client& client, const TreeQuery& query, tree::Receiver& receiver, const Sink& tap) {
  tree::Decoder decoder{receiver, query.contents, query.max_bytes};
  const auto take = [&](std::string_view bytes) {
    decoder.feed(bytes);
    if (tap) tap(bytes);
  };
  const auto selection = query.selection != nullptr ? join(*query.selection, {"\0", 1}) : "";
  client.call(
      {.method = query.selection != nullptr ? "POST" : "GET",
       .target = wire::make_target("/v1/tree", {{"path", query.path},
                                                {"listing", flag(query.contents == tree::Contents::omitted)},
                                                {"follow_link", flag(query.follow_link)},
                                                {"layer", flag(query.as_layer)},
                                                {"one_mount", flag(query.one_mount)}}),
       .body = selection,
       .content_type = "application/octet-stream",
       .sink = take,
       .stop = query.stop},
      slow_disk);
  decoder.finish();
}

std::vector<tree::Entry> list_tree(Client& client, TreeQuery query) {
  query.contents = tree::Contents::omitted;
  Lister lister;
  read_tree(client, query, lister);
  return std::move(lister.entries);
}

void write_tree(Client& client, const TreeTarget& target, const Source& stream) {
  client.call({.method = "PUT",
               .target = wire::make_target("/v1/tree", {{"path", target.path},
                                                        {"name", target.inner_name},
                                                        {"mirror", flag(target.mirror)},
                                                        {"keep_owners", flag(target.keep_owners)}}),
               .content_type = "application/octet-stream",
               .source = stream,
               .stop = target.stop},
              slow_disk);
}

}  // namespace sandboxctl::client
