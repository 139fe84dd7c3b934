#include "provision/installer.h"

#include <algorithm>
#include <cctype>

#include "base/environment.h"
#include "base/rollback.h"
#include "base/sha256.h"
#include "base/text.h"
#include "client/files.h"
#include "wire/output_buffer.h"

namespace sandboxctl {
namespace embedded {
std::string_view packages_script();
std::string_view adopt_user_script();
}  // namespace embedded

namespace provision {
namespace {

constexpr std::chrono::minutes command_timeout{30};
constexpr auto verify_session = "sandboxctl-verify";

std::string_view last_line(std::string_view output) {
  output = trim(output);
  return output.substr(output.find_last_of("\r\n") + 1);
}

}  // namespace

// A first '-' would make it an option, a first '/' a file, and to apt a last '-' asks for removal.
void check_package_name(const std::string& name) {
  const auto is_alphanumeric = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  const auto is_allowed = [&](char letter) {
    return is_alphanumeric(letter) || contains("._+-:=~()/@", {&letter, 1});
  };
  if (!name.empty() && name.size() <= 200 && is_alphanumeric(name.front()) && !name.ends_with('-') &&
      std::ranges::all_of(name, is_allowed) && !contains(name, "://")) {
    return;
  }
  fail(ErrorCode::invalid_argument, in_quotes(printable(name.substr(0, 200))) + " is not a package's name",
       "give one name at a time, such as git, g++ or git=1:2.39.5-0");
}

Environment variables_for(const Tool& tool, const EventHandler& emit) {
  Environment env;
  for (const auto& name : tool.env_variables) {
    if (const auto value = variable(name.c_str())) {
      env[name] = *value;
    } else {
      emit(EventLevel::warning,
           "the tool " + in_quotes(tool.name) + " asks for " + name + ", which is not set");
    }
  }
  return env;
}

Installer::Installer(client::Client& client, EventHandler emit, std::stop_token stop, Environment env)
    : client_(client),
      emit_(std::move(emit)),
      stop_(std::move(stop)),
      env_(std::move(env)),
      distribution_(client.health(stop_).distribution) {}

bool Installer::has_program(const std::string& name) const {
  const wire::CommandRequest request{.kind = wire::CommandKind::exec,
                                     .argv = {"/bin/sh", "-c", R"(command -v "$0")", name}};
  return client_.run(request, {.stop = stop_}).ok();
}

void Installer::install(std::vector<std::string> packages, const std::vector<Tool>& tools) const {
  for (const auto& tool : tools) {
    require_support(tool);
    std::ranges::move(choose(tool.packages), std::back_inserter(packages));
  }
  manage_packages("install", packages);
  for (const auto& tool : tools) {
    emit_(EventLevel::progress, "installing the tool " + tool.name);
    for (const auto& line : choose(tool.install)) run_as_root(line, {"bash", "-c", "--", line});
    const Rollback close_session{[this] {
      try {
        client_.close_session(verify_session);
      } catch (const Error& error) {
        emit_(EventLevel::debug, error.what());
      }
    }};
    for (const auto& line : choose(tool.verify)) run_as_agent(line, verify_session);
  }
}

std::string InstallStep::digest() const {
  Sha256 sum;
  const auto add = [&](const std::string& text) { sum.update(sha256_hex(text)); };
  add(script);
  for (const auto& [variable, value] : env) add(std::string{variable}.append("=").append(value));
  for (const auto& file : files) {
    add((file.is_executable ? "x" : "-") + file.path);
    add(file.content);
  }
  return sum.hex();
}

InstallStep adoption_of(const std::string& user) {
  wire::validate_name(user, "user's name");
  return {"the user " + user,
          {{"adopt", std::string{embedded::adopt_user_script()}}},
          {},
          "bash adopt " + shell_quote(user)};
}

void Installer::install(const InstallStep& step) const {
  emit_(EventLevel::progress, "installing " + printable(step.name));
  const std::string folder = "/tmp/sandboxctl-step";
  for (const auto& file : step.files) {
    client::write_file(client_, folder + "/" + file.path, client::source_of(file.content),
                       {.user = "0", .mode = file.is_executable ? 0755U : 0644U});
  }
  auto env = step.env;
  env.insert(env_.begin(), env_.end());
  run(step.name, {.kind = wire::CommandKind::exec,
                  .argv = {"bash", "-c", step.script},
                  .user = "0",
                  .cwd = folder,
                  .env = env,
                  .sensitive = true});
  client::remove_file(client_, folder, {.user = "0", .recursive = true});
}

void Installer::set_up(const Tool& tool, gid_t agent_group) const {
  for (const auto& file : tool.files) {
    client::write_file(client_, file.destination, client::source_of(file.content),
                       {.user = "0:" + std::to_string(agent_group), .mode = file.permissions * 0110U});
  }
  for (const auto& line : choose(tool.setup)) run_as_agent(line, "default");
}

void Installer::uninstall(const Tool& tool) const {
  for (const auto& file : tool.files) {
    try {
      client::remove_file(client_, file.destination, {.user = "0"});
    } catch (const FileError& error) {
      if (error.code() != ErrorCode::not_found) throw;
    }
  }
  for (const auto& line : choose(tool.uninstall)) run_as_root(line, {"bash", "-c", "--", line});
  manage_packages("remove", choose(tool.uninstall_packages));
}

std::vector<std::string> Installer::lineage() const {
  auto ids = distribution_.like;
  ids.insert(ids.begin(), distribution_.id);
  ids.emplace_back("default");
  return ids;
}

std::vector<std::string> Installer::choose(const PerDistribution& lists) const {
  for (const auto& id : lineage()) {
    if (lists.contains(id)) return lists.at(id);
  }
  return {};
}

void Installer::require_support(const Tool& tool) const {
  for (const auto* lists : {&tool.packages, &tool.install}) {
    if (lists->empty() || std::ranges::any_of(lineage(), [&](auto& id) { return lists->contains(id); }))
      continue;
    std::vector<std::string> known;
    for (const auto& list : *lists) known.push_back(list.first);
    fail(ErrorCode::unsupported,
         "the tool " + in_quotes(tool.name) + " installs on " + join(known, ", ") + ", and the image is " +
             (distribution_.id.empty() ? "of no known distribution" : printable(distribution_.id)),
         "use another image, or a definition that covers this one");
  }
}

void Installer::manage_packages(const std::string& action, const std::vector<std::string>& packages) const {
  if (packages.empty()) return;
  const auto names = join(packages, " ");
  emit_(EventLevel::progress, (action == "install" ? "installing " : "removing ") + names);
  std::vector<std::string> argv{"/bin/sh",     "-c",   std::string{embedded::packages_script()},
                                "packages.sh", action, join(lineage(), " ")};
  argv.insert(argv.end(), packages.begin(), packages.end());
  run_as_root(action + " " + names, std::move(argv));
}

void Installer::run_as_root(const std::string& shown, std::vector<std::string> argv) const {
  // The log of the sandbox would otherwise hold the whole of packages.sh.
  run(shown, {.kind = wire::CommandKind::exec,
              .argv = std::move(argv),
              .user = "0",
              .env = env_,
              .sensitive = true});
}

void Installer::run_as_agent(const std::string& line, const std::string& session) const {
  run(line, {.kind = wire::CommandKind::shell, .line = line, .session = session});
}

void Installer::run(const std::string& shown, wire::CommandRequest request) const {
  request.timeout = command_timeout;
  wire::OutputBuffer output{2 * KiB, 6 * KiB};
  const auto take = [&](Stream /*stream*/, std::string_view bytes) {
    output.append(bytes);
    if (const auto line = last_line(bytes); !line.empty())
      emit_(EventLevel::detail, printable(line.substr(0, 400)));
  };
  const auto result = client_.run(request, {.on_output = take, .stop = stop_});
  emit_(EventLevel::detail, "");
  if (result.ok()) return;
  if (result.outcome == Outcome::cancelled) fail(ErrorCode::cancelled, "interrupted");
  const auto how =
      result.outcome == Outcome::timed_out ? "timed out" : "gave status " + std::to_string(result.exit_code);
  fail(ErrorCode::install_failed,
       printable(in_quotes(trim(shown)) + " " + how + "\n" + std::string{trim(output.slice(0))}),
       request.kind == wire::CommandKind::shell
           ? "check the tool's verify_commands and setup_commands, which run as the agent in its working "
             "folder"
           : "check the name or the command, and that a container can reach the packages' source");
}

}  // namespace provision
}  // namespace sandboxctl
