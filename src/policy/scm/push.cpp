#include "policy/scm/push.h"

#include <utility>

#include "policy/limits.h"

namespace sandboxctl::policy {
namespace {

constexpr std::string_view flush_packet = "0000";
constexpr std::string_view branches = "refs/heads/";

[[noreturn]] void refuse_push(const std::string& why) {
  fail(ErrorCode::invalid_argument, "the push " + why);
}

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

void take_line(PushHead& head, std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.starts_with("shallow ") && is_object_id(line.substr(8))) return;
  if (line.starts_with("push-cert")) refuse_push("is signed, which the gateway cannot check");
  // git would honour capabilities on any line.
  if (const auto nul = line.find('\0'); nul != std::string_view::npos && head.updates.empty()) {
    const auto offered = line.substr(nul + 1);
    if (std::ranges::any_of(offered, [](char letter) { return letter >= 0 && letter < ' '; }))
      refuse_push("has malformed capabilities");
    for (const auto capability : split(offered, ' ')) head.capabilities.emplace_back(capability);
    line = line.substr(0, nul);
  }
  const auto words = split(line, ' ');
  if (words.size() != 3 || !is_object_id(words[0]) || !is_object_id(words[1]) || contains(line, {"\0", 1}))
    refuse_push("has a malformed command");
  head.updates.push_back({std::string{words[2]}, words[1].find_first_not_of('0') == std::string_view::npos});
}

std::string packet(std::string_view payload) {
  const auto size = payload.size() + 4;
  return to_hex(std::string{static_cast<char>(size / 256), static_cast<char>(size % 256)}).append(payload);
}

bool asks_for(const PushHead& head, std::string_view capability) {
  return std::ranges::any_of(head.capabilities, [&](auto& one) { return one.starts_with(capability); });
}

std::string objection_to(const RefUpdate& update, const PushHead& head, const std::string& prefix) {
  // On GitLab they open and merge merge requests.
  if (asks_for(head, "push-options")) return "push options are not allowed";
  if (!update.ref.starts_with(std::string{branches} + prefix) || !is_plain_branch(update.ref))
    return "only branches that start with " + prefix + " may be pushed";
  return update.deletes ? "no branch may be deleted" : "";
}

std::string in_side_band(std::string_view report) {
  constexpr std::size_t maximum = 900;
  std::string framed;
  for (std::size_t at = 0; at < report.size(); at += maximum)
    framed += packet("\1" + std::string{report.substr(at, maximum)});
  return framed.append(flush_packet);
}

}  // namespace

PushHead read_push_head(const net::BodySource& source) {
  PushHead head;
  std::size_t at = 0;
  const auto take = [&](std::size_t size) {
    if (at + size > limits::push_commands_bytes)
      fail(ErrorCode::limit_exceeded,
           "the push's commands are over " + format_size(limits::push_commands_bytes));
    while (head.bytes.size() < at + size) {
      const auto piece = source();
      if (piece.empty()) refuse_push("ends within its commands");
      head.bytes += piece;
    }
    return std::string_view{head.bytes}.substr(std::exchange(at, at + size), size);
  };
  for (auto length = take(4); length != flush_packet; length = take(4)) {
    const auto size = parse_integer<std::size_t>(length, 16).value_or(0);
    if (size <= 4) refuse_push("has a malformed length");
    take_line(head, take(size - 4));
  }
  if (head.updates.empty() && (head.bytes.size() > at || !source().empty()))
    refuse_push("has data and no command");
  return head;
}

void check_push(const PushHead& head, const std::string& prefix) {
  std::string first;
  auto report = packet("unpack ok\n");
  for (const auto& update : head.updates) {
    const auto objection = objection_to(update, head, prefix);
    if (first.empty() && !objection.empty()) first = update.ref.substr(0, 200) + ": " + objection;
    report += packet("ng " + update.ref.substr(0, 4096) + " sandboxctl: " +
                     (objection.empty() ? "another ref of this push is refused" : objection) + "\n");
  }
  if (first.empty()) return;
  report += flush_packet;
  const std::string remedy = "no profile allows more; 'branch_prefix' chooses the branches";
  if (!asks_for(head, "report-status")) deny(first, remedy);
  throw PushRefusal{first, remedy, asks_for(head, "side-band") ? in_side_band(report) : report};
}

bool is_plain_branch(std::string_view name) {
  const auto is_part = [](std::string_view part) {
    return !part.empty() && !part.starts_with('.') && !part.ends_with(".lock");
  };
  const auto is_special = [](unsigned char letter) { return letter <= ' ' || letter == 0x7F; };
  return std::ranges::all_of(split(name, '/'), is_part) && std::ranges::none_of(name, is_special) &&
         name.find_first_of("~^:?*[\\") == std::string_view::npos && !contains(name, "..") &&
         !contains(name, "@{") && !name.ends_with('.');
}

}  // namespace sandboxctl::policy
