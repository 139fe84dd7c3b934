// These routes are envd's service `Filesystem`, less the watching, and its route `/files`.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "api/worker_call.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/rollback.h"
#include "base/text.h"
#include "envd/caller.h"
#include "envd/entries.h"
#include "envd/routes.h"
#include "run/worker.h"
#include "wire/json.h"
#include "wire/limits.h"

namespace sandboxctl::server::envd {
namespace {

using std::filesystem::path;

void print_reply(std::string_view text) { write_all(STDOUT_FILENO, text, "the reply"); }

void print_entry(const std::string& file) { print_reply(wire::dump({{"entry", describe_entry(file)}})); }

void make_folders(const path& folder, const Account& owner) {
  path so_far;
  for (const auto& part : folder) {
    so_far /= part;
    if (exists(symlink_status(so_far))) continue;
    if (::mkdir(so_far.c_str(), 0777) == 0) {
      std::ignore = ::lchown(so_far.c_str(), owner.uid, owner.gid);
    } else if (errno != EEXIST) {
      fail_errno("make the folder " + in_quotes(so_far.string()));
    }
  }
}

void require_regular_file(int file, const std::string& name) {
  const auto mode = status_of(file).st_mode;
  if (S_ISDIR(mode)) fail_errno("open " + in_quotes(name), EISDIR);
  if (!S_ISREG(mode))
    fail(ErrorCode::invalid_argument, in_quotes(name) + " is not a regular file",
         "use a command for pipes and devices");
}

void download(const std::string& name) {
  const auto file = open_file(name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  require_regular_file(file.get(), name);
  read_to_end(file.get(), print_reply);
}

// Watchers expect a write in place. The old content stays until all of the new has arrived.
void upload(const std::string& name, const Metadata& metadata, const Account& owner) {
  make_folders(path{name}.parent_path(), owner);
  const bool is_new = !exists(path{name});
  // A pipe with no reader cannot even be opened for writing.
  if (!is_new) require_regular_file(open_file(name, O_PATH).get(), name);
  const auto file = open_file(name, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY, 0666);
  const auto append_to = [&name](int fd) {
    return [&name, fd](std::string_view bytes) { write_all(fd, bytes, name); };
  };
  if (is_new) {
    Rollback remove_part{[&] { ::unlink(name.c_str()); }};
    std::ignore = ::fchown(file.get(), owner.uid, owner.gid);
    read_to_end(STDIN_FILENO, append_to(file.get()));
    remove_part.cancel();
  } else {
    const auto spool = make_spool("/tmp");
    read_to_end(STDIN_FILENO, append_to(spool.get()));
    ::lseek(spool.get(), 0, SEEK_SET);
    check(::ftruncate(file.get(), 0), "write " + in_quotes(name));
    read_to_end(spool.get(), append_to(file.get()));
  }
  set_metadata(file.get(), metadata);
  wire::Json written{{"name", path{name}.filename()}, {"type", "file"}, {"path", name}};
  if (!metadata.empty()) written["metadata"] = metadata;
  print_reply(wire::dump(written));
}

void stat_entry(const Caller& caller, wire::Fields& message) {
  print_entry(caller.absolute(message.text("path")));
}

void make_directory(const Caller& caller, wire::Fields& message) {
  const path folder = caller.absolute(message.text("path"));
  if (is_directory(folder))
    fail(ErrorCode::name_in_use, "the folder " + in_quotes(folder.string()) + " already exists");
  if (exists(symlink_status(folder)))
    fail(ErrorCode::invalid_argument, in_quotes(folder.string()) + " already exists, and is no folder",
         "remove it first");
  make_folders(folder, caller.account);
  print_entry(folder);
}

// The kernel renames neither across mounts, nor a folder of the image's own layers.
void move_by_copying(const std::string& source, const std::string& destination) {
  const pid_t child = check(::fork(), "start a process");
  if (child == 0) {
    ::setenv("PATH", (std::string{"/usr/bin:/bin:"} + wire::shell_folder).c_str(), 1);
    execute("mv", {"mv", "-fT", source, destination});
  }
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  if (status != 0) fail(ErrorCode::io_error, "cannot move " + in_quotes(source), "run mv, which says why");
}

void move_entry(const Caller& caller, wire::Fields& message) {
  const auto source = caller.absolute(message.text("source"));
  const path destination = caller.absolute(message.text("destination"));
  describe_entry(source);
  make_folders(destination.parent_path(), caller.account);
  if (::rename(source.c_str(), destination.c_str()) < 0) {
    if (errno != EXDEV) fail_errno("move " + in_quotes(source));
    move_by_copying(source, destination);
  }
  print_entry(destination);
}

void remove_entry(const Caller& caller, wire::Fields& message) {
  message.require("path");
  const path name = caller.absolute(message.text("path"));
  if (name == "/" || name.filename() == "..")
    fail(ErrorCode::invalid_argument, "refusing to remove " + in_quotes(name.string()),
         "name the folder itself");
  remove_all(name);
  print_reply("{}");
}

void add_entries(std::string& text, std::size_t& count, const std::string& folder, std::int64_t depth) {
  for (const auto& found : read_folder(open_file(folder, O_RDONLY | O_DIRECTORY).get())) {
    if (++count > wire::limits::folder_entries)
      fail(ErrorCode::limit_exceeded,
           "the listing has over " + std::to_string(wire::limits::folder_entries) + " entries",
           "list it with a command");
    const auto name = (path{folder} / found.name).string();
    try {
      const auto line = wire::dump(describe_entry(name));
      text.append(text.empty() ? "" : ",").append(line);
      if (found.is_folder && depth > 1) add_entries(text, count, name, depth - 1);
    } catch (const FileError& error) {
      if (error.code() != ErrorCode::not_found && error.code() != ErrorCode::permission_denied) throw;
    }
  }
}

void list_directory(const Caller& caller, wire::Fields& message) {
  std::string text;
  std::size_t count = 0;
  add_entries(text, count, caller.absolute(message.text("path")), message.integer("depth"));
  print_reply(R"({"entries":[)" + text + "]}");
}

std::unique_ptr<Call> work_for(Services& services, const Caller& caller, const std::string& action,
                               const std::function<void()>& work, Exchange& exchange) {
  ++services.actions;
  return call_worker(
      services.runner, caller.file_account, [&] { return run_worker(action, work); }, json_type, exchange);
}

}  // namespace

std::vector<Endpoint> file_routes(Services& services) {
  const auto to = [&services](const char* action, void (*perform)(const Caller&, wire::Fields&)) {
    return [&services, action, perform](Request& request, Exchange& exchange) {
      const Caller caller{services.runner.context(), request};
      const auto json = wire::parse_json(request.body, ErrorCode::invalid_argument);
      wire::Fields message{json, ErrorCode::invalid_argument};
      return work_for(services, caller, action, [&] { perform(caller, message); }, exchange);
    };
  };
  const auto get = [&services](Request& request, Exchange& exchange) {
    const Caller caller{services.runner.context(), request};
    const auto name = caller.absolute(query_path(request));
    return work_for(services, caller, "read " + in_quotes(name), [&] { download(name); }, exchange);
  };
  const auto put = [&services](Request& request, Exchange& exchange) {
    const Caller caller{services.runner.context(), request};
    const auto name = caller.absolute(query_path(request));
    const auto json = wire::parse_json(query_text(request, "options"), ErrorCode::invalid_argument);
    const auto metadata = wire::Fields{json, ErrorCode::invalid_argument}.text_map("metadata");
    return work_for(
        services, caller, "write " + in_quotes(name), [&] { upload(name, metadata, caller.account); },
        exchange);
  };
  return {method("/v1/envd/filesystem.Filesystem/Stat", to("stat the path", stat_entry)),
          method("/v1/envd/filesystem.Filesystem/MakeDir", to("make the folder", make_directory)),
          method("/v1/envd/filesystem.Filesystem/Move", to("move the path", move_entry)),
          method("/v1/envd/filesystem.Filesystem/Remove", to("remove the path", remove_entry)),
          method("/v1/envd/filesystem.Filesystem/ListDir", to("list the folder", list_directory)),
          {"GET", "/v1/envd/files", get, {"user", "folder", "path"}},
          {"PUT", "/v1/envd/files", put, {"user", "folder", "path", "options"}, true}};
}

}  // namespace sandboxctl::server::envd
