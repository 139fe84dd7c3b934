#include "project/project.h"

#include "base/environment.h"
#include "base/text.h"
#include "document/source_file.h"
#include "project/limits.h"
#include "spec/env_file.h"
#include "wire/requests.h"
#include "workspace/mounts.h"
#include "workspace/repository.h"

namespace sandboxctl::project {
namespace {

constexpr std::size_t max_faults = 50;

constexpr auto not_supported = "it is not supported";

std::string why_refused(const std::string& key) {
  if (is_among(key,
               "privileged sysctls runtime ulimits group_add oom_score_adj oom_kill_disable entitlements"))
    return "it gives a container more privilege";
  if (is_among(key, "devices device_cgroup_rules gpus")) return "it gives a container the host's devices";
  if (is_among(key, "pid ipc uts userns_mode cgroup cgroup_parent"))
    return "it can share the host's namespaces";
  if (is_among(key, "volumes_from external_links driver driver_opts ssh use_api_socket provider cache_to"))
    return "it can reach the host";
  return not_supported;
}

}  // namespace

Project::Project(fs::path its_root, Spec its_flags, bool is_a_task)
    : root(std::move(its_root)),
      flags(std::move(its_flags)),
      is_task(is_a_task),
      variables_(flags.variables) {}

const Mount* Project::mount_holding(const fs::path& path) const {
  const Mount* innermost = nullptr;
  for (const auto& mount : flags.mounts) {
    if (workspace::is_within(path, mount.host) &&
        (innermost == nullptr || workspace::is_within(mount.host, innermost->host)))
      innermost = &mount;
  }
  return innermost;
}

bool Project::hides(const fs::path& path) {
  const auto* mount = mount_holding(path);
  if (mount != nullptr && (!workspace::is_tracked(*mount) || mount->host == path)) return false;
  const bool is_inside = workspace::is_within(path, root);
  if (is_task || (!is_inside && mount == nullptr)) return !is_inside;
  const auto& top = is_inside ? root : mount->host;
  return hidden_files_.try_emplace(top, top, flags.show_secrets).first->second.hides(path);
}

// Whether a path outside exists is not told.
fs::path Project::resolve(const fs::path& base, const std::string& path) {
  wire::validate_text(path, "a path");
  std::error_code error;
  auto resolved = fs::weakly_canonical(document::path_from(base, path), error);
  if (!resolved.has_filename()) resolved = resolved.parent_path();
  if (!error && std::ranges::count(named_files, resolved) > 0) return resolved;
  if (error || (!workspace::is_within(resolved, root) && mount_holding(resolved) == nullptr)) {
    fail(ErrorCode::permission_denied,
         "the host path " + in_quotes(path) + " leads out of the " +
             (is_task ? "task" : "project " + root.string()),
         is_task ? "copy it into the task" : way_out(path, "--mount"));
  }
  if (hides(resolved)) {
    fail(ErrorCode::permission_denied, in_quotes(path) + " is hidden, as a secret or by .sandboxignore",
         way_out(path, "--show-secret " + resolved.filename().string()));
  }
  return resolved;
}

fs::path Project::resolve_existing(const fs::path& base, const std::string& path) {
  auto resolved = resolve(base, path);
  if (std::error_code error; exists(resolved, error)) return resolved;
  fail(ErrorCode::invalid_argument, in_quotes(path) + " is missing", "add it, or correct the path");
}

std::string Project::read(const fs::path& base, const std::string& path) {
  const auto file = resolve_existing(base, path);
  if (!is_regular_file(file))
    fail(ErrorCode::invalid_argument, in_quotes(path) + " is not a file", "correct the path");
  document::note_source(sources, document::path_from(base, path));
  auto text = document::read_source(file, limits::file_bytes);
  count(text.size());
  return text;
}

void Project::read_dotenv(const fs::path& folder) {
  const auto file = folder / ".env";
  if (std::error_code error; !is_regular_file(file, error) || skips(".env")) return;
  const auto given = [this](const std::string& name, document::IfUnset /*if_unset*/) {
    return flags.variables.contains(name) ? std::optional{flags.variables.at(name)} : std::nullopt;
  };
  if (is_symlink(file) || !hides(file)) {
    variables_.merge(spec::parse_compose_env_file(read(folder, ".env"), file, given));
    return;
  }
  // The file is not ours to refuse, so only the names at the start of its lines are taken.
  const auto text = document::read_source(file);
  for (const auto line : split(without_bom(text), '\n'))
    hidden_variables_.emplace(split(trim(line.substr(0, line.find('='))), ' ').back(), "");
}

std::optional<std::string> Project::look_up(const std::string& name, document::IfUnset if_unset) {
  if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
  if (hidden_variables_.contains(name)) {
    fail(ErrorCode::permission_denied,
         "the variable " + name + " is set in .env, which is hidden as a secret",
         "add --show-secret .env, give it with --var " + name +
             "=VALUE, or do without that file by --skip-key .env");
  }
  if (if_unset == document::IfUnset::is_empty)
    warnings.insert("the variable " + printable(name) +
                    " is empty, since the project's files get none of this machine's; " +
                    how_to_set_variable());
  return std::nullopt;
}

std::string Project::how_to_set_variable() const {
  return is_task ? how_to_list_variable : "give it with --var NAME[=VALUE]";
}

std::string Project::way_out(const std::string& key, const std::string& flag) const {
  if (is_task) return "remove it";
  return (flag.empty() ? "" : "allow it with " + flag + ", or ") + "leave it out with --skip-key " +
         shell_quote(key);
}

void Project::add_fault(Fault fault) {
  if (faults_.size() < max_faults && std::ranges::count(faults_, fault.message, &Fault::message) == 0)
    faults_.push_back(std::move(fault));
}

void Project::note_fault(const Node& node, const std::string& message, const std::string& hint,
                         ErrorCode code) {
  const auto place = node.origin->file.string() + ":" + std::to_string(node.line) + ": ";
  // A value whose variables could not be expanded has its fault already.
  const auto is_there = [&](const Fault& one) { return one.message.starts_with(place); };
  if (contains(node.text, "$") && contains(message, node.text) && std::ranges::any_of(faults_, is_there))
    return;
  add_fault({place + message.substr(0, 2 * KiB), hint, code});
}

void Project::attempt(const Node& node, const std::function<void()>& work) try {
  work();
} catch (const document::ErrorInFile& error) {
  add_fault({error.what(), error.hint(), error.code()});
} catch (const Error& error) {
  if (error.code() == ErrorCode::cancelled || expanded_bytes_ > limits::expanded_bytes) throw;
  note_fault(node, (node.shown_key().empty() ? "" : node.shown_key() + ": ") + error.what(), error.hint(),
             error.code());
}

void Project::refuse_key(const Node& node, const std::string& why, const std::string& flag) {
  note_fault(node, in_quotes(node.shown_key()) + " is refused: " + why, way_out(node.shown_key(), flag),
             ErrorCode::unsupported);
}

void Project::read_keys(const Node& map, const std::vector<Key>& keys, std::string_view without_effect) {
  for (const auto& item : map.map()) {
    if (item.kind == Node::Kind::null || item.key.starts_with("x-") || skips(item.shown_key()) ||
        is_among(item.key, without_effect))
      continue;
    if (const auto key = std::ranges::find(keys, item.key, &Key::name); key != keys.end()) {
      attempt(item, [&] { key->read(item); });
      continue;
    }
    const auto meant =
        std::ranges::find_if(keys, [&](const Key& one) { return edit_distance(item.key, one.name) < 2; });
    if (meant != keys.end() && why_refused(item.key) == not_supported) {
      note_fault(item, in_quotes(item.key) + " is not a key", "did you mean " + in_quotes(meant->name) + "?");
    } else if (item.text != "false" ||
               !is_among(item.key, "privileged read_only enable_ipv6 oom_kill_disable")) {
      refuse_key(item, why_refused(item.key));
    }
  }
}

void Project::count(std::size_t bytes) {
  expanded_bytes_ += bytes;
  if (expanded_bytes_ <= limits::expanded_bytes) return;
  fail(ErrorCode::limit_exceeded, "the project's files expand to over " + format_size(limits::expanded_bytes),
       "use fewer aliases, variables and extends");
}

void Project::require_no_faults() const {
  if (faults_.empty()) return;
  const auto& first = faults_.front();
  if (faults_.size() == 1)
    throw document::ErrorInFile{first.code, printable(first.message), printable(first.hint)};
  Words lines;
  for (const auto& fault : faults_)
    lines.push_back(fault.message + (fault.hint.empty() ? "" : "\n  " + fault.hint));
  throw document::ErrorInFile{first.code, printable(join(lines, "\n")), "each line says what to do about it"};
}

fs::path root_around(const fs::path& folder) {
  const auto repository = workspace::Repository::holding(folder);
  std::error_code missing;
  const auto home = fs::weakly_canonical(variable("HOME").value_or("/"), missing);
  return repository && !workspace::is_within(home, repository->top()) ? repository->top() : folder;
}

}  // namespace sandboxctl::project
