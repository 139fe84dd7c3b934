// A libFuzzer target for each parser that we wrote. FUZZ_TARGET picks one; without it, they are listed.
// A parser may throw an Error. Anything else that it throws, or a broken property, is a fault.
#include <fcntl.h>
#include <sys/socket.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <numeric>
#include <tuple>

#include <sandboxctl/sandboxctl.h>

#include "agent/agent_file.h"
#include "api/request_parser.h"
#include "backend/docker/credentials.h"
#include "backend/docker/formats.h"
#include "backend/docker/transport.h"
#include "backend/kubernetes/pods.h"
#include "backend/local/images/layer_reader.h"
#include "backend/local/images/registry.h"
#include "base/environment.h"
#include "base/socket.h"
#include "base/text.h"
#include "document/yaml.h"
#include "egress/dns_message.h"
#include "eval/bridge/request.h"
#include "eval/task/toml.h"
#include "eval/trial/outcome.h"
#include "gateway/http2.h"
#include "gateway/reply_body.h"
#include "gateway/websocket_scrubber.h"
#include "mcp/protocol.h"
#include "net/messages.h"
#include "net/reply_reader.h"
#include "net/websocket.h"
#include "policy/inference.h"
#include "policy/policy_file.h"
#include "policy/scm/graphql.h"
#include "policy/scm/push.h"
#include "policy/usage.h"
#include "project/compose.h"
#include "project/compose_tree.h"
#include "project/devcontainer.h"
#include "provision/elf.h"
#include "run/shell_reports.h"
#include "serve/form.h"
#include "spec/env_file.h"
#include "system/distribution.h"
#include "system/process_table.h"
#include "tls/tls.h"
#include "tree/decoder.h"
#include "wire/config.h"
#include "wire/frames.h"
#include "wire/guest_policy.h"
#include "wire/json.h"
#include "wire/replies.h"
#include "wire/requests.h"
#include "wire/result_encoder.h"
#include "wire/settings.h"
#include "wire/url.h"
#include "workspace/blob_store.h"
#include "workspace/build_context.h"
#include "workspace/dockerfile.h"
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

void dns_query(Bytes input) {
  const auto query = server::parse_dns_query(input);
  if (!query) return;
  must_hold(printable(query->name) == query->name && query->name.size() <= 255);
  must_hold(server::dns_reply(*query, server::DnsStatus::success, 1).size() <= input.size() + 16);
}

void client_hello(Bytes input) try {
  must_hold(tls::server_name_in(input).value_or("").size() <= input.size());
} catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
}

// A secret may be cut anywhere by reads, and must still be found.
void websocket_frames(Bytes input) try {
  policy::Scrubber scrubber{{"a-secret"}};
  gateway::WebSocketScrubber frames{scrubber};
  std::string output;
  for (std::size_t at = 0; at < input.size(); at += 3) output += frames.feed(input.substr(at, 3));
  must_hold(!contains(output, "a-secret"));
} catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
}

void grpc_messages(Bytes input) try {
  const bool is_whole = gateway::GrpcMessages{}.feed(input);
  gateway::GrpcMessages in_two;
  in_two.feed(input.substr(0, input.size() / 2));
  must_hold(in_two.feed(input.substr(input.size() / 2)) == is_whole);
} catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
}

void model_reply(Bytes input) {
  for (const bool is_event_stream : {false, true}) {
    policy::UsageCounter counter{is_event_stream};
    counter.feed(input);
    must_hold(counter.finish().model.size() <= 3 * input.size());
  }
}

async::Task<> read_http2_requests(gateway::Http2Session& session) {
  while (true) {
    const auto exchange = co_await session.accept();
    const auto read = co_await exchange->read_head();
    const auto head = read.value_or(net::Head{});
    must_hold(!contains(head.target, " ") && !contains(head.target, "\n"));
    const auto body = co_await gateway::read_whole(*exchange, MiB);
    must_hold(body.size() == head.length.value_or(body.size()));
  }
}

// nghttp2 parses the frames, and this covers what we make of them.
void http2_requests(Bytes input) try {
  using namespace std::string_view_literals;
  auto [ours, theirs] = make_socket_pair();
  send_all(theirs.get(), std::string{"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"sv}.append(input));
  ::shutdown(theirs.get(), SHUT_WR);
  async::Loop loop;
  async::Stream stream{std::move(ours)};
  std::size_t held_bytes = 0;
  gateway::Http2Session session{stream, gateway::Http2Session::Role::server, held_bytes};
  loop.run(async::race(session.run(), read_http2_requests(session)));
} catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
}

async::Task<Bytes> take_piece(Bytes& input, std::size_t size) {
  const auto piece = input.substr(0, size);
  input.remove_prefix(piece.size());
  co_return piece;
}

async::Task<std::string> files_in_form(Bytes input, std::size_t piece_size) {
  serve::FormReader form{[&] { return take_piece(input, piece_size); }, "multipart/form-data; boundary=b"};
  std::string seen;
  for (auto name = co_await form.next_file(); name; name = co_await form.next_file()) {
    const auto content = co_await gateway::read_whole(form, MiB);
    seen.append(*name).append("=").append(content);
  }
  co_return seen;
}

void upload_form(Bytes input) {
  async::Loop loop;
  must_hold(loop.run(files_in_form(input, SIZE_MAX)) == loop.run(files_in_form(input, 3)));
}

void task_files(Bytes input) {
  try_each(input, [](Bytes bytes) { eval::parse_toml(bytes, "file"); });
}

// These readers take files, which lie in a folder of this process's own.
void project_files(Bytes input) {
  static const auto folder = std::filesystem::canonical(std::filesystem::temp_directory_path()) /
                             ("fuzz-" + std::to_string(::getpid()));
  std::filesystem::create_directory(folder);
  const auto file = folder / "file";
  write_all(open_file(file, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(), input, "the input");
  const Spec flags{.pull = PullPolicy::never, .variables = {{"A", "a"}}};
  const auto must_stay_inside = [](const std::vector<project::Service>& services) {
    for (const auto& service : services) {
      for (const auto& mount : service.mounts)
        must_hold(mount.kind != project::ServiceMount::Kind::bind ||
                  workspace::is_within(mount.source, folder));
      must_hold(service.image.context.empty() || workspace::is_within(service.image.context, folder));
    }
  };
  try_each(
      input, [](Bytes bytes) { workspace::read_dockerfile(std::string{bytes}, "file", {{"A", "a"}}); },
      [&](Bytes /*bytes*/) {
        project::Project files{folder, flags};
        must_stay_inside(read_services(files, load_compose_tree(files, {file}), {.name = "main"}));
      },
      [&](Bytes /*bytes*/) {
        project::Project files{folder, flags};
        must_stay_inside(project::DevContainer{files, file, {folder / "cache", [](auto, auto) {}}}.read({}));
      });
  std::filesystem::remove_all(folder);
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
      {"agent_file", [](Bytes input) { agent::parse_agent(input, "file"); }},
      {"client_hello", client_hello},
      {"cluster_replies", cluster_replies},
      {"dns_query", dns_query},
      {"egress_events",
       [](Bytes input) { try_each(input, wire::decode_egress_event, wire::decode_name_ports); }},
      {"elf", [](Bytes input) { provision::read_elf(input); }},
      {"engine_replies", engine_replies},
      {"engine_settings", engine_settings},
      {"env_file", [](Bytes input) { spec::parse_env_file(input, "file"); }},
      {"evaluation", evaluation},
      {"flags", [](Bytes input) { try_each(input, parse_duration, parse_size, parse_mount, parse_port); }},
      {"frames", frames},
      {"graphql", graphql},
      {"grpc_messages", grpc_messages},
      {"http2_requests", http2_requests},
      {"ignore_and_git_files", ignore_and_git_files},
      {"http_reply", http_reply},
      {"http_request", http_request},
      {"image_documents", image_documents},
      {"image_layer", [](Bytes input) { try_each(input, image_layer, image_layer_entries); }},
      {"mcp", [](Bytes input) { must_hold(!contains(mcp::read_message(input, "").reply, "\n")); }},
      {"model_reply", model_reply},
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
      {"project_files", project_files},
      {"text", text},
      {"tree_stream", tree_stream},
      {"upload_form", upload_form},
      {"url", url},
      {"websocket_frames", websocket_frames},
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
