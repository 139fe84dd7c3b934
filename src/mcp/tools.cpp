#include "tools.h"

#include <algorithm>

#include <sandboxctl/error.h>

#include "branches.h"

namespace sandboxctl::mcp {
namespace {

std::string as_lines(const std::string& text) {
  return text.empty() || text.ends_with('\n') ? text : text + "\n";
}

// Keeps the start and the end of a stream of any length.
class Excerpt {
 public:
  explicit Excerpt(std::size_t maximum) : maximum_(maximum) {}

  void add(std::string_view bytes) {
    size_ += bytes.size();
    head_ += bytes.substr(0, maximum_ - head_.size());
    tail_ += bytes;
    tail_.erase(0, tail_.size() - std::min(tail_.size(), maximum_));
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  [[nodiscard]] std::string within(std::size_t room) const {
    if (size_ <= room) return as_lines(head_);
    const auto half = room / 2;
    return as_lines(head_.substr(0, half)) + "[" + std::to_string(size_ - 2 * half) + " bytes left out]\n" +
           as_lines(tail_.substr(tail_.size() - half));
  }

 private:
  std::size_t maximum_;
  std::uint64_t size_ = 0;
  std::string head_, tail_;
};

std::string ending_of(const Result& result) {
  std::string text =
      result.outcome == Outcome::timed_out
          ? "[timed out, and was stopped; give it a longer timeout, or run it in the background]"
          : "[exit status " + std::to_string(result.exit_code) + "]";
  if (result.out_of_memory) text += "\n[it ran out of memory]";
  if (result.shell_restarted) text += "\n[the shell ended, and was replaced]";
  if (result.state_lost) text += "\n[its latest folder and variables were too large to keep]";
  if (!result.background_output.empty())
    text += "\n[a background job of an earlier command wrote:]\n" + result.background_output;
  return text;
}

ToolReply run_shell(Sandbox& sandbox, const ToolCall& call, const ToolLimits& limits,
                    const std::stop_token& stop) {
  Excerpt out{limits.max_output}, err{limits.max_output};
  const auto collect = [&](Stream stream, std::string_view bytes) {
    (stream == Stream::out ? out : err).add(bytes);
  };
  const auto result = sandbox.shell(
      call.command, {.timeout = call.timeout.value_or(limits.timeout), .on_output = collect, .stop = stop});
  // Each stream gets half, and what the other does not use.
  const auto room_beside = [&](const Excerpt& other) {
    return limits.max_output - std::min(other.size(), limits.max_output / 2);
  };
  const auto errors = err.size() == 0 ? "" : "[stderr]\n" + err.within(room_beside(out));
  return {out.within(room_beside(err)) + errors + ending_of(result), !result.ok()};
}

// Takes whole lines of a file for as long as they fit.
class Page {
 public:
  struct Full : std::exception {};

  Page(const ToolCall& call, std::size_t room) : call_(call), room_(room) {}

  void add(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto piece = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
      bytes.remove_prefix(piece.size());
      if (line_ >= call_.first_line) keep(piece);
      if (piece.ends_with('\n')) ++line_;
    }
  }

  [[nodiscard]] ToolReply reply() const {
    if (text_.find('\0') != std::string::npos)
      return {"It is a binary file. Use the shell to look at it.", true};
    if (text_.empty() && call_.first_line > 1) return {"The file ends before that line.", true};
    return {text_.empty() ? "[the file is empty]" : text_};
  }

 private:
  void keep(std::string_view piece) {
    if (line_ - call_.first_line >= call_.line_count) end_before(line_, "");
    text_ += piece;
    if (text_.size() <= room_) return;
    if (line_ > call_.first_line) {
      text_.resize(text_.rfind('\n', text_.size() - 2) + 1);
      end_before(line_, "");
    }
    text_.resize(room_);
    end_before(line_ + 1, "\n[this line is longer, and the shell can show its rest]\n");
  }

  [[noreturn]] void end_before(std::uint64_t next, const std::string& note) {
    text_ += note + "[read on with first_line " + std::to_string(next) + "]";
    throw Full{};
  }

  const ToolCall& call_;
  std::size_t room_;
  std::uint64_t line_ = 1;
  std::string text_;
};

ToolReply read_page(const Sandbox& sandbox, const ToolCall& call, const ToolLimits& limits,
                    const std::stop_token& stop) {
  Page page{call, limits.max_output};
  try {
    sandbox.read_file(call.path, [&](std::string_view bytes) {
      if (stop.stop_requested()) fail(ErrorCode::cancelled, "interrupted");
      page.add(bytes);
    });
  } catch (const Page::Full&) {
    return page.reply();
  }
  return page.reply();
}

ToolReply show_diff(const Sandbox& sandbox, const ToolCall& call, const ToolLimits& limits) {
  const auto diff = sandbox.diff({.select = {.paths = call.paths}, .since = call.label});
  if (diff.changes.empty()) return {"[no changes]"};
  Excerpt patch{limits.max_output}, list{limits.max_output};
  for (const auto& change : diff.changes) {
    const auto summary = std::string{to_string(change.kind)} + " " + change.path;
    patch.add(change.binary ? "[" + summary + ", which is binary]\n" : change.patch);
    list.add(summary + " +" + std::to_string(change.added_lines) + " -" +
             std::to_string(change.removed_lines) + "\n");
  }
  if (patch.size() <= limits.max_output || diff.changes.size() == 1) return {patch.within(limits.max_output)};
  return {list.within(limits.max_output) + "[the whole patch is too long; ask for some of these with paths]"};
}

}  // namespace

ToolReply call_tool(Branches& branches, const ToolCall& call, const ToolLimits& limits,
                    const std::stop_token& stop) {
  try {
    auto& sandbox = branches.find(call.sandbox);
    if (call.tool == "shell") return run_shell(sandbox, call, limits, stop);
    if (call.tool == "read_file") return read_page(sandbox, call, limits, stop);
    if (call.tool == "diff") return show_diff(sandbox, call, limits);
    if (call.tool != "write_file") return branches.call(call, stop);
    sandbox.write_file(call.path, call.content);
    return {"[wrote " + std::to_string(call.content.size()) + " bytes]"};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::sandbox_dead && call.sandbox.empty()) throw;
    // The other hints name commands that the model cannot run.
    const bool lists_labels = error.code() == ErrorCode::not_found && !call.label.empty();
    return {error.what() + (lists_labels ? "; " + std::string{error.hint()} : ""), true};
  }
}

std::string instructions_for(const Spec& spec) {
  std::string text = "These tools work in a Linux container, not on the user's machine.";
  if (spec.network == "none") text += " It has no network.";
  if (spec.network == "public") text += " It reaches the internet, but no private address and not the host.";
  for (const auto& mount : spec.mounts) {
    text += "\nThe user's files are at " + mount.guest;
    if (mount.mode == MountMode::ro) {
      text += ", read-only.";
    } else {
      text += mount.mode == MountMode::rw ? ", and changes reach them at once."
                                          : ", and `diff` shows your changes.";
    }
  }
  for (const auto& tool : spec.tools) text += "\n\n" + tool.usage;
  return text;
}

}  // namespace sandboxctl::mcp
