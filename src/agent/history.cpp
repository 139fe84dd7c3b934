#include "agent/history.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "backend/labels.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/sha256.h"
#include "base/text.h"
#include "wire/json.h"

namespace sandboxctl::agent {
namespace {

constexpr int run_note_format = 1;
constexpr std::uint64_t largest_conversation = 1 * GiB;

}  // namespace

RunHistory::RunHistory(const Manager::Context& context, const std::string& agent,
                       const std::filesystem::path& folder)
    : context_(context),
      path_(context.state.path() / "agents" /
            (agent + "-" + sha256_hex(weakly_canonical(absolute(folder)).native()).substr(0, 16))) {}

UniqueFd RunHistory::lock() const {
  make_folder(path_.parent_path());
  make_folder(path_);
  auto folder = open_file(path_, O_RDONLY | O_DIRECTORY);
  check(TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_EX)), "lock " + path_.string());
  return folder;
}

void RunHistory::save(const RunNote& note) const {
  const auto locked = lock();
  for (const auto& entry : std::filesystem::directory_iterator{path_}) {
    if (entry.path().extension() == ".json" && !exists(context_.state.of(entry.path().stem()).path()))
      remove(entry);
  }
  replace_file(path_ / (note.instance + ".json"), wire::dump({{"format", run_note_format},
                                                              {"sandbox", note.sandbox},
                                                              {"instance", note.instance},
                                                              {"settings", note.settings},
                                                              {"login", note.login}}));
}

std::optional<RunNote> RunHistory::read_note(const std::filesystem::path& file) const {
  const auto json = wire::Json::parse(read_whole_file(file).value_or(""), nullptr, false);
  if (!json.is_object()) return std::nullopt;
  wire::Fields fields{json, ErrorCode::io_error};
  if (fields.integer("format") != run_note_format)
    fail(ErrorCode::unsupported, "the agent's last run here is of a newer format", "use a newer sandboxctl");
  RunNote note{fields.text("sandbox"), fields.text("instance"), fields.text("settings"),
               fields.text("login")};
  if (!state::is_instance(note.instance) || !context_.state.of(note.instance).has_record())
    return std::nullopt;
  try {
    if (instance_of(context_.find(note.sandbox)) == note.instance) return note;
  } catch (const SandboxError& error) {
    if (error.code() != ErrorCode::sandbox_not_found) throw;
  }
  return std::nullopt;
}

std::optional<RunNote> RunHistory::find_sandbox(const std::string& name) const {
  std::multimap<std::filesystem::file_time_type, std::filesystem::path, std::greater<>> files;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{path_, missing}) {
    if (entry.path().extension() == ".json") files.emplace(entry.last_write_time(missing), entry.path());
  }
  for (const auto& file : files) {
    if (auto note = read_note(file.second); note && (name.empty() || note->sandbox == name)) return note;
  }
  return std::nullopt;
}

// The sandbox chose these files, so they only ever go into another sandbox.
void RunHistory::save_conversation(const Sandbox& sandbox, const std::string& guest) const {
  const auto locked = lock();
  const auto incoming = path_ / "incoming";
  remove_tree(incoming);
  make_folder(incoming);
  try {
    sandbox.copy_out(guest + "/.", incoming, {.max_size = largest_conversation});
    if (::renameat2(AT_FDCWD, incoming.c_str(), locked.get(), "conversation", RENAME_EXCHANGE) < 0) {
      remove_tree(path_ / "conversation");
      check(::renameat(AT_FDCWD, incoming.c_str(), locked.get(), "conversation"), "save the conversation");
    }
  } catch (const FileError& error) {
    if (error.code() != ErrorCode::not_found) throw;
  }
  remove_tree(incoming);
}

void RunHistory::restore_conversation(Sandbox& sandbox, const std::string& guest) const {
  const auto locked = lock();
  sandbox.exec({"mkdir", "-p", guest});
  sandbox.copy_in(path_ / "conversation/.", guest);
}

}  // namespace sandboxctl::agent
