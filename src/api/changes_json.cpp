#include <array>
#include <charconv>

#include <sandboxctl/json.h>

#include "wire/json.h"

namespace sandboxctl {
namespace {

using wire::Json;

Json mode_json(std::uint32_t mode) {
  std::array<char, 12> digits{};
  return mode == 0
             ? Json()
             : Json(std::string{digits.data(), std::to_chars(digits.begin(), digits.end(), mode, 8).ptr});
}

Json change_json(const Change& change) {
  Json json{{"kind", to_string(change.kind)},
            {"old_mode", mode_json(change.old_mode)},
            {"new_mode", mode_json(change.new_mode)},
            {"conflict", change.conflict},
            {"binary", change.binary},
            {"added_lines", change.added_lines},
            {"removed_lines", change.removed_lines}};
  wire::put_bytes(json, "path", change.path);
  if (!change.patch.empty()) wire::put_bytes(json, "patch", change.patch);
  if (!change.renamed_from.empty()) wire::put_bytes(json, "renamed_from", change.renamed_from);
  if (!change.renamed_to.empty()) wire::put_bytes(json, "renamed_to", change.renamed_to);
  return json;
}

Json diff_json(const Diff& diff) {
  Json json{{"root", diff.root}, {"changes", Json::array()}, {"ignored", Json::array()}};
  for (const auto& change : diff.changes) json["changes"].push_back(change_json(change));
  for (const auto& ignored : diff.ignored) {
    Json item{{"files", ignored.files}, {"bytes", ignored.bytes}, {"by_agent", ignored.by_agent}};
    wire::put_bytes(item, "path", ignored.path);
    json["ignored"].push_back(std::move(item));
  }
  return json;
}

Json refs_json(const std::vector<FetchedRef>& refs) {
  auto items = Json::array();
  for (const auto& ref : refs)
    items.push_back({{"repository", ref.repository}, {"ref", ref.ref}, {"commit", ref.commit}});
  return items;
}

}  // namespace

std::string to_json(const Diff& diff) { return wire::dump(diff_json(diff)); }

std::string to_json(const std::vector<FetchedRef>& refs) { return wire::dump({{"refs", refs_json(refs)}}); }

std::string to_json(const MergeResult& result) {
  return wire::dump({{"fetched", refs_json(result.fetched)},
                     {"merged", refs_json(result.merged)},
                     {"applied", diff_json(result.applied)}});
}

}  // namespace sandboxctl
