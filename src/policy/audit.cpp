#include "policy/audit.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include <sandboxctl/json.h>

#include "base/folder.h"
#include "base/utc.h"
#include "net/limits.h"
#include "policy/limits.h"
#include "policy/scrubber.h"
#include "wire/json.h"

namespace sandboxctl {
namespace {

constexpr int audit_format = 2;

// A line that a crash or a full disk has cut short gives nothing.
std::optional<AuditEntry> read_entry(std::string_view line) {
  const auto json = wire::Json::parse(line, nullptr, false);
  if (!json.is_object()) return std::nullopt;
  wire::Fields fields{json, ErrorCode::io_error};
  if (const auto format = fields.integer("format"); format < 1 || format > audit_format)
    fail(ErrorCode::unsupported, "the audit log is of a newer format", "read it with a newer sandboxctl");
  return AuditEntry{fields.text("time"),
                    fields.text("event"),
                    fields.text("subject"),
                    fields.text("rule"),
                    fields.text("reason"),
                    fields.text("command"),
                    static_cast<std::uint64_t>(fields.integer("input_tokens")),
                    static_cast<std::uint64_t>(fields.integer("output_tokens"))};
}

}  // namespace

// In an order that reads well, which a JSON object would not keep.
std::string to_json(const AuditEntry& entry) {
  auto line = R"({"format":)" + std::to_string(audit_format) + R"(,"time":)" + json_quote(entry.time) +
              R"(,"event":)" + json_quote(entry.event) + R"(,"subject":)" + json_quote(entry.subject);
  if (!entry.rule.empty()) line += R"(,"rule":)" + json_quote(entry.rule);
  if (!entry.reason.empty()) line += R"(,"reason":)" + json_quote(entry.reason);
  if (!entry.command.empty()) line += R"(,"command":)" + json_quote(entry.command);
  if (entry.event == "usage") {
    line += R"(,"input_tokens":)" + std::to_string(entry.input_tokens) + R"(,"output_tokens":)" +
            std::to_string(entry.output_tokens);
  }
  return line + "}";
}

namespace policy {

AuditLog::AuditLog(const std::filesystem::path& file, const Rules& rules)
    : rules_(rules),
      file_(open_file(file, O_RDWR | O_APPEND | O_CREAT, 0600)),
      size_(status_of(file_.get()).st_size) {
  ::flock(file_.get(), LOCK_SH);
  char last = '\n';
  if (size_ > 0 && ::pread(file_.get(), &last, 1, static_cast<off_t>(size_ - 1)) == 1 && last != '\n')
    write_all(file_.get(), "\n", "to the audit log");
}

void AuditLog::add(AuditEntry entry) {
  entry.time = utc_now();
  const Scrubber scrubber{rules_.known_secret_values()};
  for (auto* text : {&entry.subject, &entry.rule, &entry.reason, &entry.command})
    *text = scrubber.scrub(std::move(*text)).substr(0, net::limits::target_bytes);
  const auto line = to_json(entry) + "\n";
  size_ += line.size();
  if (size_ > limits::audit_bytes && entry.event != "start" && entry.event != "stop")
    fail(ErrorCode::no_space, "the audit log has reached " + format_size(limits::audit_bytes));
  write_all(file_.get(), line, "to the audit log");
}

void AuditLog::try_to_add(AuditEntry entry) noexcept try {
  add(std::move(entry));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next request is refused for it
}

AuditReader::AuditReader(const std::filesystem::path& file) : file_(open_file(file, O_RDONLY)) {}

void AuditReader::read_on(const AuditHandler& handler) {
  std::array<char, 64 * KiB> buffer{};
  while (const auto count = read_or_fail(file_.get(), buffer)) {
    auto lines = split(partial_.append(buffer.data(), count), '\n');
    std::string rest{lines.back()};
    lines.pop_back();
    for (const auto line : lines) {
      if (const auto entry = read_entry(line)) handler(*entry);
    }
    partial_ = std::move(rest);
  }
}

bool AuditReader::has_writer() const {
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  ::flock(file_.get(), LOCK_UN);
  return false;
}

}  // namespace policy
}  // namespace sandboxctl
