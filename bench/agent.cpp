// This compares `agent claude -p` on the local engine with the same Claude Code on the host.

#include "harness.h"
#include "nginx.h"

namespace bench {
namespace {

// The model says one word, at once.
constexpr auto canned_reply = R"(location /v1/messages {
  default_type text/event-stream;
  return 200 'event: message_start
data: {"type":"message_start","message":{"id":"1","role":"assistant","content":[],"usage":{"input_tokens":1}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"done"}}

event: content_block_stop
data: {"type":"content_block_stop","index":0}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}}

event: message_stop
data: {"type":"message_stop"}

';
})";

}  // namespace

void measure_agent(Harness& harness) {
  const auto manager = harness.use_local_engine();
  const auto site = harness.scratch / "site";
  const auto project = harness.scratch / "project";
  for (const auto& folder : {site, project, harness.scratch / "home"}) create_directory(folder);
  const Nginx nginx{site, canned_reply};
  constexpr auto make_repository = R"(for n in $(seq 1000); do echo $n >$n; done; git init -q && git add . &&
    git -c user.name=User -c user.email=user@example.invalid commit -qm first)";
  run({"env", "-C", project, "sh", "-c", make_repository});
  const std::string certificate = site / "tls.pem";
  const Words env{"env",
                  "-C",
                  project,
                  "HOME=" + (harness.scratch / "home").string(),
                  "ANTHROPIC_API_KEY=a-key-for-nginx",
                  "ANTHROPIC_BASE_URL=" + nginx.url,
                  "SSL_CERT_FILE=" + certificate,
                  "NODE_EXTRA_CA_CERTS=" + certificate,
                  "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
                  "IS_SANDBOX=1",
                  "sh",
                  "-c",
                  R"(exec "$@" </dev/null)",
                  "sh"};
  const auto time = [&](const std::string& key, Words command) {
    command.insert(command.begin(), env.begin(), env.end());
    harness.time(key, [&] { require(run(command).output == "done", "the agent did not answer"); });
  };
  harness.interleave(
      {{[&] { time("bare", {"claude", "--dangerously-skip-permissions", "-p", "Say done."}); }}, {[&] {
         time("ours", {CLI_PATH, "agent", "claude", "-q", "--image", harness.image, "-p", "Say done."});
       }}});

  auto& report = harness.report;
  report.heading("`agent claude`", "On the host");
  report.row("A headless run with one reply", harness["ours"], harness["bare"]);
  report.count_row("What that adds, in milliseconds",
                   static_cast<std::int64_t>(harness["ours"].median - harness["bare"].median), 300);
}

}  // namespace bench
