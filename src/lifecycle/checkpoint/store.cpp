#include "lifecycle/checkpoint/store.h"

#include <fcntl.h>

#include <algorithm>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "wire/json.h"

// A checkpoint is the folder `NUMBER+LABEL`, with a description and a folder for each tree.
namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

constexpr int checkpoint_format = 1;
constexpr auto description_name = "checkpoint.json", unfinished_name = "unfinished";
constexpr std::string_view root_suffix = "-root";

wire::Json tree_json(const workspace::SavedTree& tree) {
  return {{"path", tree.guest_path}, {"folder", tree.folder.filename()}, {"layers", tree.layers_pack}};
}

wire::Json trees_json(const std::vector<workspace::SavedTree>& trees) {
  auto items = wire::Json::array();
  for (const auto& tree : trees) items.push_back(tree_json(tree));
  return items;
}

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  wire::Json json{{"format", checkpoint_format},
                  {"taken", checkpoint.taken},
                  {"bytes", checkpoint.info.bytes},
                  {"automatic", checkpoint.info.automatic},
                  {"roots", checkpoint.roots},
                  {"mounts", wire::Json::array()},
                  {"volumes", trees_json(checkpoint.volumes)},
                  {"packs", checkpoint.packs},
                  {"record", encode(checkpoint.record)},
                  {"settings", encode(checkpoint.settings)},
                  {"sessions", wire::Json::array()}};
  for (const auto& [index, tree] : checkpoint.mounts)
    json["mounts"].emplace_back(tree_json(tree))["index"] = index;
  for (const auto& [name, state] : checkpoint.sessions)
    wire::put_bytes(json["sessions"].emplace_back(wire::Json{{"name", name}}), "state", state);
  return wire::dump(json);
}

Checkpoint read_checkpoint(const fs::path& folder) try {
  const auto json =
      wire::parse_json(read_whole_file(folder / description_name).value_or(""), ErrorCode::io_error);
  wire::Fields fields{json, ErrorCode::io_error};
  auto record = state::decode_record(fields.text("record"));
  if (fields.integer("format") != checkpoint_format || !record)
    fail(ErrorCode::io_error, "its format is unknown");
  const auto name = folder.filename().string();
  Checkpoint checkpoint{.folder = folder,
                        .taken = fields.integer("taken"),
                        .roots = fields.texts("roots"),
                        .packs = fields.texts("packs"),
                        .record = std::move(*record),
                        .settings = wire::decode_settings(fields.text("settings"))};
  checkpoint.info = {name.substr(name.find('+') + 1), checkpoint.taken / std::nano::den,
                     static_cast<std::uint64_t>(fields.integer("bytes")), checkpoint.roots.empty(),
                     fields.flag("automatic")};
  const auto read_tree = [&](wire::Fields& tree) {
    return workspace::SavedTree{tree.text("path"), folder / tree.text("folder"), tree.text("layers")};
  };
  for (auto& mount : fields.objects("mounts")) checkpoint.mounts[mount.integer("index")] = read_tree(mount);
  for (auto& volume : fields.objects("volumes")) checkpoint.volumes.push_back(read_tree(volume));
  for (auto& session : fields.objects("sessions"))
    checkpoint.sessions[session.text("name")] = session.bytes("state");
  return checkpoint;
} catch (const Error& error) {
  const auto name = folder.filename().string();
  fail(ErrorCode::io_error, "cannot read the checkpoint in " + folder.string() + ": " + error.what(),
       "use a newer sandboxctl, or remove it with 'sandboxctl checkpoints NAME --remove " +
           name.substr(name.find('+') + 1) + "'");
}

std::string folder_name(std::uint64_t number, const std::string& label) {
  return std::to_string(number) + "+" + label;
}

// The latest are the likeliest to be meant.
std::string list_labels(std::vector<std::string> labels) {
  constexpr std::size_t max_named = 30;
  const auto older = labels.size() - std::min(labels.size(), max_named);
  labels.erase(labels.begin(), labels.begin() + static_cast<std::ptrdiff_t>(older));
  return join(labels, ", ") + (older > 0 ? " (and " + std::to_string(older) + " older ones)" : "");
}

}  // namespace

Checkpoint Checkpoint::completed_by(Checkpoint rest) const {
  for (const auto& [index, tree] : mounts) rest.mounts[index] = tree;
  rest.info = info;
  rest.taken = taken;
  return rest;
}

std::string image_of_root(const std::string& pack) { return backend::checkpoint_prefix + pack; }

std::string new_root() { return workspace::Packs::new_id().append(root_suffix); }

bool is_root(std::string_view pack) { return pack.ends_with(root_suffix); }

std::map<std::uint64_t, std::string> CheckpointStore::by_number() const {
  std::map<std::uint64_t, std::string> all;
  const auto folder = open_folder_at(AT_FDCWD, path_);
  for (const auto& entry : folder ? read_folder(folder.get()) : std::vector<FolderEntry>{}) {
    const auto plus = entry.name.find('+');
    if (const auto number = parse_integer<std::uint64_t>(entry.name.substr(0, plus)))
      all[*number] = entry.name.substr(plus + 1);
  }
  return all;
}

std::vector<std::string> CheckpointStore::labels() const {
  std::vector<std::string> all;
  for (auto& numbered : by_number()) all.push_back(std::move(numbered.second));
  return all;
}

std::vector<Checkpoint> CheckpointStore::list() const {
  std::vector<Checkpoint> all;
  for (const auto& [number, label] : by_number()) {
    auto& checkpoint = all.emplace_back(read_checkpoint(path_ / folder_name(number, label)));
    checkpoint.sessions.clear();
  }
  return all;
}

fs::path CheckpointStore::folder_of(const std::string& label) const {
  for (const auto& [number, known] : by_number()) {
    if (known == label) return path_ / folder_name(number, label);
  }
  const auto known = labels();
  fail(ErrorCode::not_found,
       label.empty() ? "the sandbox has no checkpoint that you took"
                     : "the sandbox has no checkpoint " + in_quotes(printable(label.substr(0, 80))),
       known.empty() ? "take one with 'sandboxctl checkpoint'" : "name one of these: " + list_labels(known));
}

Checkpoint CheckpointStore::find(const std::string& label) const {
  const auto all = label.empty() ? by_number() : std::map<std::uint64_t, std::string>{};
  for (auto later = all.rbegin(); later != all.rend(); ++later) {
    auto checkpoint = read_checkpoint(path_ / folder_name(later->first, later->second));
    if (!checkpoint.info.automatic) return checkpoint;
  }
  return read_checkpoint(folder_of(label));
}

std::string CheckpointStore::new_label(const std::string& wanted, const std::string& prefix) const {
  const auto all = by_number();
  const auto is_taken = [&](const std::string& label) {
    return std::ranges::any_of(all, [&](const auto& numbered) { return numbered.second == label; });
  };
  if (all.size() >= max_checkpoints) {
    fail(ErrorCode::limit_exceeded, "the sandbox has " + std::to_string(max_checkpoints) + " checkpoints",
         "remove some with 'sandboxctl checkpoints NAME --remove LABEL'");
  }
  if (wanted.empty()) {
    auto number = all.empty() ? 1 : all.rbegin()->first + 1;
    while (is_taken(prefix + std::to_string(number))) ++number;
    return prefix + std::to_string(number);
  }
  wire::validate_name(wanted, "label");
  if (!is_taken(wanted)) return wanted;
  fail(ErrorCode::name_in_use, "the sandbox has a checkpoint " + in_quotes(wanted) + " already",
       "pick another label, or remove it with 'sandboxctl checkpoints NAME --remove " + wanted + "'");
}

fs::path CheckpointStore::begin() const {
  remove_tree(path_ / unfinished_name);
  make_folder(path_);
  make_folder(path_ / unfinished_name);
  return path_ / unfinished_name;
}

Checkpoint CheckpointStore::publish(Checkpoint checkpoint) const {
  write_all(open_file(checkpoint.folder / description_name, O_WRONLY | O_CREAT, 0600).get(),
            encode_checkpoint(checkpoint), "the checkpoint to the state folder");
  const auto all = by_number();
  const auto folder = path_ / folder_name(all.empty() ? 1 : all.rbegin()->first + 1, checkpoint.info.label);
  check(::rename(checkpoint.folder.c_str(), folder.c_str()), "write the checkpoint to the state folder");
  checkpoint.folder = folder;
  for (auto& mount : checkpoint.mounts) mount.second.folder = folder / mount.second.folder.filename();
  for (auto& volume : checkpoint.volumes) volume.folder = folder / volume.folder.filename();
  return checkpoint;
}

void CheckpointStore::remove(const std::vector<std::string>& labels) const {
  std::set<fs::path> folders;
  for (const auto& label : labels) folders.insert(folder_of(label));
  for (const auto& folder : folders) {
    remove_tree(path_ / unfinished_name);
    check(::rename(folder.c_str(), (path_ / unfinished_name).c_str()), "remove the checkpoint");
  }
  prune();
}

void CheckpointStore::release(const std::set<std::string>& needed) const {
  packs.release(needed, [&](const std::vector<std::string>& unused) {
    std::vector<std::string> images;
    for (const auto& pack : unused) {
      if (is_root(pack)) images.push_back(image_of_root(pack));
    }
    if (auto* store = context_.backend->images()) store->remove_checkpoints(images);
  });
}

void CheckpointStore::prune() const {
  remove_tree(path_ / unfinished_name);
  const auto record = state::SandboxFolder{path_.parent_path()}.load().value_or(state::Record{});
  auto needed = packs.kept();
  needed.insert(record.packs.begin(), record.packs.end());
  needed.insert(record.volume_packs.begin(), record.volume_packs.end());
  for (const auto& checkpoint : list()) needed.insert(checkpoint.packs.begin(), checkpoint.packs.end());
  release(needed);
}

void CheckpointStore::prune_unfinished() const {
  if (exists(path_ / unfinished_name)) prune();
}

void CheckpointStore::release_all() const {
  if (packs.has_any() || exists(path_)) release({});
}

}  // namespace sandboxctl::lifecycle
