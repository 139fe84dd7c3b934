// This file writes the report's page. All text of a trial goes into it as JSON, which page.js shows as text.
#include <fcntl.h>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/text.h"
#include "eval/job/results.h"
#include "eval/limits.h"
#include "eval/report/statistics.h"
#include "eval/task/files.h"

namespace sandboxctl {
namespace embedded {
std::string_view report_html();
std::string_view report_css();
std::string_view report_js();
}  // namespace embedded

namespace eval {
namespace {

// With no `<`, nothing in the data can end its element.
std::string data_element(const std::string& id, const wire::Json& json) {
  std::string element = R"(<script type="application/json" id=")" + id + R"(">)";
  for (const char letter : wire::dump(json))
    element += letter == '<' ? "\\u003c" : std::string_view{&letter, 1};
  return element + "</script>\n";
}

// A sandbox has made these files, so no link among them is followed.
UniqueFd open_below(const fs::path& top, const fs::path& path) {
  auto folder = open_file(top, O_RDONLY | O_DIRECTORY);
  for (const auto& name : path.parent_path()) {
    if (folder) folder = open_folder_at(folder.get(), name);
  }
  return folder ? open_regular_at(folder.get(), path.filename()) : UniqueFd{};
}

// Reads one trial's trajectories and logs, within a number of bytes.
class TrialDetails {
 public:
  TrialDetails(fs::path folder, const TrialResult& trial, std::size_t room)
      : folder_(std::move(folder)), room_(room) {
    std::vector<fs::path> parts(trial.steps.empty() ? 1 : 0);
    for (const auto& step : trial.steps) parts.push_back("steps" / fs::path{step.name}.filename());
    // A quarter is kept for the logs, which may be all that explains a failure.
    room_ -= room / 4;
    for (const auto& part : parts) add_trajectory(part / "agent/trajectory.json");
    room_ += room / 4;
    for (const auto& part : parts) {
      add_log(part / "verifier/test-stdout.txt");
      add_log(part / "agent" / fs::path{trial.agent + ".txt"}.filename());
    }
    add_log("trial.log");
  }

  wire::Json json{{"steps", wire::Json::array()}, {"logs", wire::Json::array()}};

 private:
  std::string shortened(std::string text) {
    const auto kept = std::min({text.size(), limits::reported_text, room_});
    room_ -= kept;
    if (const auto gap = text.size() - kept; gap > 0)
      text.replace(kept / 2, gap, "\n[" + format_size(gap) + " left out]\n");
    return text;
  }

  std::string text_in(wire::Json& object, const char* key) {
    if (!object.is_object() || object[key].is_null()) return "";
    return shortened(object[key].is_string() ? object[key].get<std::string>() : wire::dump(object[key]));
  }

  void add_trajectory(const fs::path& path) {
    const auto file = open_below(folder_, path);
    if (!file) return;
    const auto text = read_from_start(file.get(), 2 * limits::trajectory_bytes);
    const auto is_shallow = [](int depth, auto /*event*/, auto& /*value*/) {
      return depth < 2 * limits::nesting;
    };
    auto trajectory = wire::Json::parse(text, is_shallow, false);
    if (!trajectory.is_object() || !trajectory["steps"].is_array()) return;
    for (auto& step : trajectory["steps"]) {
      if (room_ < step_bytes) {
        json["is_cut"] = true;
        return;
      }
      if (step.is_object()) add_step(step);
    }
  }

  void add_step(wire::Json& step) {
    room_ -= step_bytes;
    auto parts = wire::Json::array();
    const auto add = [&](const std::string& kind, const std::string& text) {
      if (!text.empty()) parts.push_back({{"kind", kind}, {"text", text}});
    };
    add("reasoning", text_in(step, "reasoning_content"));
    add("message", text_in(step, "message"));
    for (auto& call : step["tool_calls"]) {
      const auto name = text_in(call, "function_name");
      if (!name.empty()) add("call", name + " " + text_in(call, "arguments"));
    }
    if (auto& observation = step["observation"]; observation.is_object()) {
      for (auto& result : observation["results"]) add("result", text_in(result, "content"));
    }
    json["steps"].push_back({{"source", text_in(step, "source")},
                             {"model", text_in(step, "model_name")},
                             {"input", text_in(step["metrics"], "prompt_tokens")},
                             {"output", text_in(step["metrics"], "completion_tokens")},
                             {"parts", parts}});
  }

  // The end of a log tells most.
  void add_log(const fs::path& path) {
    const auto file = open_below(folder_, path);
    const auto size = file ? static_cast<std::size_t>(status_of(file.get()).st_size) : 0;
    if (size == 0) return;
    std::string text(std::min({size, limits::reported_text, room_ / 2}), '\0');
    room_ -= text.size();
    const auto gap = size - text.size();
    ::lseek(file.get(), static_cast<off_t>(gap), SEEK_SET);
    text.resize(read_or_fail(file.get(), text));
    json["logs"].push_back(
        {{"name", path}, {"text", gap > 0 ? "[" + format_size(gap) + " left out]\n" + text : text}});
  }

  static constexpr std::size_t step_bytes = 100;
  fs::path folder_;
  std::size_t room_;
};

void write_page(const std::vector<JobResult>& jobs, const std::string& reward, const AtomicFile& page) {
  const auto statistics = statistics_of(jobs, reward);
  const auto nonce = random_hex(16);
  page.write(report_start);
  page.write(R"(<html lang="en"><meta charset="utf-8">)"
             R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; )"
             "script-src 'nonce-" +
             nonce + "'; style-src 'nonce-" + nonce + "'\">\n<style nonce=\"" + nonce + "\">" +
             std::string{embedded::report_css()} + "</style>\n" + std::string{embedded::report_html()});
  std::size_t count = 0;
  wire::Json summary{{"statistics", statistics_json(statistics)}, {"trials", wire::Json::array()}};
  for (const auto& job : jobs) {
    count += job.trials.size();
    summary["jobs"].push_back(job.folder.filename());
  }
  for (std::size_t index = 0; const auto& entry : group_by_agent(jobs)) {
    for (const auto* trial : entry.trials) {
      const auto folder = entry.job->folder / trial->name;
      TrialDetails details{folder, *trial, limits::reported_trials / count};
      details.json.update(
          {{"result", trial_json(*trial)}, {"folder", entry.job->folder.filename() / trial->name}});
      page.write(data_element("trial-" + std::to_string(summary["trials"].size()), details.json));
      const auto counted = counted_reward(*trial, statistics.reward);
      summary["trials"].push_back({{"entry", index},
                                   {"task", trial->task},
                                   {"attempt", trial->attempt},
                                   {"reward", counts_in_mean(*trial) ? wire::Json(counted) : wire::Json()},
                                   {"error", trial->error_type},
                                   {"ms", trial->duration.count()},
                                   {"tokens", trial->usage.input_tokens + trial->usage.output_tokens}});
    }
    ++index;
  }
  page.write(data_element("summary", summary) + "<script nonce=\"" + nonce + "\">" +
             std::string{embedded::report_js()} + "</script>\n");
}

}  // namespace
}  // namespace eval

void write_report(const std::vector<std::filesystem::path>& jobs, const std::filesystem::path& file,
                  const std::string& reward) {
  const auto loaded = eval::load_jobs(jobs);
  const auto folder = open_file(absolute(file).parent_path(), O_PATH | O_DIRECTORY);
  AtomicFile page{folder.get(), file.filename(), file.native(), 0644};
  eval::write_page(loaded, reward, page);
  page.publish();
}

}  // namespace sandboxctl
