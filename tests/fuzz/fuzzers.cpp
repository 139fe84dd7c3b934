// A libFuzzer target for each parser that we wrote. FUZZ_TARGET picks one; without it, they are listed.
// A parser may throw an Error. Anything else that it throws, or a broken property, is a fault.
#include <fcntl.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <numeric>
#include <tuple>

#include <sandboxctl/sandboxctl.h>

#include "api/request_parser.h"
#include "backend/docker/credentials.h"
#include "backend/docker/formats.h"
#include "backend/docker/transport.h"
#include "backend/kubernetes/pods.h"
#include "backend/local/images/layer_reader.h"
#include "backend/local/images/registry.h"
#include "base/environment.h"
#include "base/text.h"
#include "document/yaml.h"
#include "eval/bridge/request.h"
#include "eval/task/toml.h"
#include "eval/trial/outcome.h"
#include "group/compose.h"
#include "group/variables.h"
#include "mcp/protocol.h"
#include "net/messages.h"
#include "net/reply_reader.h"
#include "net/websocket.h"
#include "policy/inference.h"
#include "policy/policy_file.h"
#include "policy/scm/graphql.h"
#include "policy/scm/push.h"
#include "run/shell_reports.h"
#include "spec/env_file.h"
#include "system/distribution.h"
#include "system/process_table.h"
#include "tree/decoder.h"
#include "wire/config.h"
#include "wire/frames.h"
#include "wire/json.h"
#include "wire/replies.h"
#include "wire/requests.h"
#include "wire/result_encoder.h"
#include "wire/settings.h"
#include "wire/url.h"
#include "workspace/blob_store.h"
#include "workspace/build_context.h"
#include "workspace/git_config.h"
#include "workspace/ignore.h"
#include "workspace/start/index_file.h"

namespace sandboxctl {
namespace {

using Bytes = std::string_view;

void must_hold(bool property) {
  if (!property) std::abort();
}

template <typename... Parser>
void try_each(Bytes input, Parser... parsers) {
  const auto attempt = [&](auto parse) {
    try {
      parse(input);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
    }
  };
  (attempt(parsers), ...);
}

std::string frames_in(Bytes input, std::size_t piece_size) {
  wire::FrameDecoder decoder;
  std::string seen;
  for (std::size_t at = 0; at < input.size(); at += piece_size) {
    auto piece = input.substr(at, piece_size);
    while (const auto frame = decoder.next(piece)) seen += encode_frame(frame->type, frame->payload);
  }
  return seen;
}

void frames(Bytes input) {
  const auto whole = frames_in(input, SIZE_MAX / 2);
  must_hold(input.starts_with(whole) && frames_in(input, 3) == whole);
}

void http_reply(Bytes input) {
  net::Response response;
  const Sink none;
  net::ReplyReader reader{response, none};
  try {
    reader.feed(input.substr(0, input.size() / 2));
    reader.feed(input.substr(input.size() / 2));
    reader.finish();
    must_hold(response.body.size() < input.size());
  } catch (const net::TransportError&) {
    return;
  }
}

void cluster_replies(Bytes input) {
  try {
    std::string replies;
    for (const auto& message : net::websocket::Decoder{}.feed(input, replies))
      must_hold(message.size() < input.size());
  } catch (const net::TransportError&) {
    return;
  }
  const auto json = wire::parse_json(input, ErrorCode::engine_error);
  backend::kubernetes::read_pod({json, ErrorCode::engine_error});
}

void http_request(Bytes input) {
  server::RequestParser parser;
  std::string body;
  const auto size = input.size();
  for (auto before = size + 1; input.size() < before;) {
    before = input.size();
    parser.feed(input, body);
  }
  must_hold(body.size() <= size - input.size());
}

void requests(Bytes input) {
  for (const auto kind : {wire::CommandKind::shell, wire::CommandKind::exec}) {
    for (const auto delivery :
         {wire::Delivery::collected, wire::Delivery::streamed, wire::Delivery::background}) {
      try_each(input, [&](Bytes body) { describe(decode_command(body, kind, delivery)); });
    }
  }
  try_each(input, wire::decode_microbots_command, wire::decode_terminal_size, wire::decode_signal,
           wire::decode_config, wire::decode_lifetime, wire::decode_settings);
}

void replies(Bytes input) {
  try_each(input, wire::decode_health, wire::decode_exit_status, wire::decode_error, wire::decode_processes,
           wire::decode_process_output, wire::decode_file, wire::decode_session_names);
}

void engine_replies(Bytes input) {
  using namespace backend::docker;
  try_each(
      input, read_image, read_created, read_container, read_containers, read_exit_code,
      [](std::string_view body) { return read_traits(body, true); }, read_limits_missing_in_podman,
      [](Bytes lines) { each_stream_line([](const StreamLine&) {})(lines); });
}

// Nothing is dialled.
void engine_settings(Bytes input) {
  using namespace backend::docker;
  const auto login = [](Bytes text) {
    const auto config = wire::Json::parse(text, nullptr, false);
    const auto found = config.is_object() ? stored_credentials(config, "a") : std::nullopt;
    must_hold(!found || found->redact(found->header) != found->header);
  };
  try_each(
      input, login, [](Bytes url) { make_transport({.url = std::string{url}}, {}); },
      [](Bytes reference) { registry_of(std::string{reference}); });
}

void results(Bytes input) {
  auto out = wire::OutputBuffer::halves(64);
  out.append(input);
  wire::ResultEncoder encoder{{}, out, out, wire::ResultStyle::native};
  const auto json = wire::Json::parse(encoder.next());
  must_hold(wire::Fields{json, ErrorCode::internal}.bytes("stdout") == out.slice(0));
}

void url(Bytes input) {
  const wire::Query query{{"key", std::string{input} + "."}};
  must_hold(wire::parse_target(wire::make_target("/", query)).query == query);
  wire::parse_target(input);
}

void text(Bytes input) {
  must_hold(is_utf8(printable(input)) && from_base64(to_base64(input)) == input);
  from_base64(input);
}

void tree_stream(Bytes input) {
  struct Checker final : tree::Receiver {
    void on_entry(const tree::Entry& entry) override {
      const auto whole = "/" + entry.path + "/";
      must_hold(entry.path.empty() ||
                !(contains(whole, "/../") || contains(whole, "/./") || contains(whole, "//")));
    }
  } checker;
  tree::Decoder decoder{checker, tree::Contents::included};
  decoder.feed(input);
  decoder.finish();
}

void ignore_and_git_files(Bytes input) {
  std::ignore = workspace::IgnoreFile{input}.verdict("a/b/c.o", false);
  const workspace::DockerIgnore docker_rules{input};
  std::ignore = docker_rules.ignores("a/b/c.o") && docker_rules.may_keep_below("a/b");
  must_hold(workspace::without_credentials(input).size() <= input.size() + 1);
}

void push(Bytes input) {
  auto left = input;
  const auto head = policy::read_push_head([&] {
    const auto piece = left.substr(0, 7);
    left.remove_prefix(piece.size());
    return piece;
  });
  must_hold(input.starts_with(head.bytes));
  policy::check_push(head, "a/");
  for (const auto& update : head.updates)
    must_hold(update.ref.starts_with("refs/heads/a/") && !update.deletes);
}

void graphql(Bytes input) { must_hold(!policy::parse_graphql(input, {{"a", {{"b", 1}}}}).fields.empty()); }

void policy(Bytes input) {
  const auto remotes = [&] { return std::vector{std::string{input}}; };
  for (const auto& rule : policy::read_rules({std::string{input}}, {}, remotes).allow)
    std::ignore = rule.allows({.url = {.path = "/a/b/c/"}});
}

// What is matched must be what a server then reads.
void proxied_url(Bytes input) {
  const auto url = net::parse_url(input);
  must_hold(!contains(url.path + "/", "/../") && !contains(url.path, "//"));
  try {
    must_hold(net::parse_url(url.text()).text() == url.text());
  } catch (const UsageError& error) {
    must_hold(error.code() == ErrorCode::limit_exceeded);
  }
}

void proxied_request(Bytes input) try {
  net::MessageReader reader{[&](std::span<char> buffer) {
    const auto count = input.copy(buffer.data(), 5);
    input.remove_prefix(count);
    return count;
  }};
  while (const auto head = reader.read_request()) {
    const auto text = format_head(head->target, head->headers);
    must_hold(std::cmp_equal(std::ranges::count(text, '\n'), head->headers.all.size() + 2));
    const auto body = net::read_whole([&] { return reader.read_body(); }, MiB);
    must_hold(body.size() == head->length.value_or(body.size()));
  }
} catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): it is cut short
}

void model_body(Bytes input) {
  must_hold(wire::Json::parse(policy::with_model(input, "m")).at("model") == "m");
}

void task_files(Bytes input) {
  const Environment variables{{"A", "a"}};
  try_each(
      input, [](Bytes bytes) { eval::parse_toml(bytes, "file"); },
      [&](Bytes bytes) {
        group::read_compose(bytes, "/missing/file", "/missing", {.name = "main"}, variables);
      },
      [&](Bytes bytes) { group::interpolate(bytes, variables); });
}

void evaluation(Bytes input) {
  for (const bool is_json : {false, true}) {
    try {
      for (const auto& reward : eval::parse_rewards(input, is_json)) must_hold(std::isfinite(reward.second));
    } catch (const eval::Failure&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
    }
  }
  const auto request = encode(eval::decode_request(input));
  must_hold(encode(eval::decode_request(request)) == request);
}

// Both are read from a folder, which lies in the build folder beside the corpus.
void stored_work(Bytes input) {
  static const auto folder = std::filesystem::read_symlink("/proc/self/exe").replace_filename("stored-work");
  std::filesystem::create_directory(folder);
  write_all(open_file(folder / "index", O_WRONLY | O_CREAT | O_TRUNC, 0600).get(), input, "the input");
  std::ignore = workspace::BlobStore{folder / "index"};
  const workspace::IndexFile index{folder};
  for (const auto& entry : index.entries()) must_hold(index.id_of(entry).size() == 40);
  std::ignore = index.subtree("a");
}

// Whatever the archive holds, no path that the reader passes on leads out of the layer.
void image_layer(Bytes input) {
  const auto is_inside = [](const std::string& path) {
    return std::ranges::none_of(split(path, '/'),
                                [](Bytes part) { return part.empty() || part == "." || part == ".."; });
  };
  const auto check_entry = [&](const layer::Entry& entry, const Source& content) {
    must_hold(is_inside(entry.path) || (entry.path.empty() && entry.kind == layer::Kind::opaque));
    must_hold(entry.kind != layer::Kind::hard_link || entry.target.empty() || is_inside(entry.target));
    layer::encode_entries([](Bytes) {})(entry, content);
  };
  const auto archive = [&](std::span<char> buffer) {
    const auto count = input.copy(buffer.data(), buffer.size());
    input.remove_prefix(count);
    return count;
  };
  backend::local::read_layer(archive, check_entry, backend::local::Whiteouts::delete_files,
                             {.bytes = MiB, .entries = 100});
}

// A fuzzer seldom finds a tar header's checksum, so each line of the input also becomes an entry's kind and
// names.
void image_layer_entries(Bytes input) {
  std::string archive;
  for (const auto line : split(input, '\n')) {
    if (line.empty()) continue;
    const auto names = split(line.substr(1), ' ');
    std::string header(512, '\0');
    names.front().copy(header.data(), 100);
    names.back().copy(&header[157], 100);
    header[156] = line.front();
    header
        .replace(257, 8,
                 Bytes{"ustar\0"
                       "00",
                       8})
        .replace(148, 8, 8, ' ');
    const auto sum = std::accumulate(header.begin(), header.end(), 0U,
                                     [](unsigned so_far, unsigned char byte) { return so_far + byte; });
    std::to_chars(&header[148], &header[155], sum, 8);
    archive += header;
  }
  image_layer(archive);
}

void image_documents(Bytes input) {
  namespace local = backend::local;
  try_each(
      input, local::read_manifest, local::parse_challenge,
      [](Bytes bytes) { local::read_image_config(std::string{bytes}); },
      [](Bytes bytes) { local::parse_reference(std::string{bytes}); });
}

const std::map<std::string, void (*)(Bytes)>& targets() {
  static const std::map<std::string, void (*)(Bytes)> all{
      {"cluster_replies", cluster_replies},
      {"engine_replies", engine_replies},
      {"engine_settings", engine_settings},
      {"env_file", [](Bytes input) { spec::parse_env_file(input, "file"); }},
      {"evaluation", evaluation},
      {"flags", [](Bytes input) { try_each(input, parse_duration, parse_size, parse_mount, parse_port); }},
      {"frames", frames},
      {"graphql", graphql},
      {"ignore_and_git_files", ignore_and_git_files},
      {"http_reply", http_reply},
      {"http_request", http_request},
      {"image_documents", image_documents},
      {"image_layer", [](Bytes input) { try_each(input, image_layer, image_layer_entries); }},
      {"mcp", [](Bytes input) { must_hold(!contains(mcp::read_message(input, "").reply, "\n")); }},
      {"os_release", [](Bytes input) { server::parse_os_release(input); }},
      {"policy", policy},
      {"proxied", [](Bytes input) { try_each(input, proxied_url, proxied_request, model_body); }},
      {"push", push},
      {"proc", [](Bytes input) { server::parse_process(1, input, input); }},
      {"replies", replies},
      {"requests", requests},
      {"results", results},
      {"shell_reports", [](Bytes input) { server::ShellReportReader{}.feed(input); }},
      {"stored_work", stored_work},
      {"task_files", task_files},
      {"text", text},
      {"tree_stream", tree_stream},
      {"url", url},
      {"yaml", [](Bytes input) { document::parse_yaml(input, "file"); }}};
  return all;
}

}  // namespace
}  // namespace sandboxctl

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (sandboxctl::variable("FUZZ_TARGET")) return 0;
  for (const auto& target : sandboxctl::targets()) std::cout << target.first << '\n';
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = sandboxctl::targets().at(sandboxctl::variable("FUZZ_TARGET").value_or(""));
  sandboxctl::try_each({reinterpret_cast<const char*>(data), size}, target);
  return 0;
}
