#include "gateway/http2.h"

#include <nghttp2/nghttp2.h>

#include <array>

#include "base/rollback.h"

namespace sandboxctl::gateway {
namespace {

// A distant server needs a wide window to keep its link busy. A client is on the same machine.
constexpr std::int32_t window_of_server = 4 * MiB, window_of_client = 1 * MiB;
constexpr std::size_t frames_at_once = 256 * KiB;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// nghttp2 copies the texts, and turns the names to lower case.
std::vector<nghttp2_nv> fields_of(net::Headers& headers) {
  std::vector<nghttp2_nv> fields;
  fields.reserve(headers.all.size());
  for (auto& [name, value] : headers.all) {
    fields.push_back({reinterpret_cast<std::uint8_t*>(name.data()),
                      reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size(),
                      NGHTTP2_NV_FLAG_NONE});
  }
  return fields;
}

template <typename Status>
Status require_success(Status status) {
  if (status < 0)
    throw net::TransportError{std::string{"HTTP/2: "} + nghttp2_strerror(static_cast<int>(status))};
  return status;
}

}  // namespace

// None of these runs a task, so none is entered again before it returns.
struct Http2Session::Callbacks {
  static Http2Exchange* find(void* session, std::int32_t id) {
    const auto& streams = static_cast<Http2Session*>(session)->streams_;
    const auto found = streams.find(id);
    return found == streams.end() ? nullptr : found->second;
  }

  static int on_begin_headers(nghttp2_session* /*raw*/, const nghttp2_frame* frame, void* session) {
    auto& self = *static_cast<Http2Session*>(session);
    if (self.role_ != Role::server || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    auto& exchange = *self.arriving_.emplace_back(std::make_unique<Http2Exchange>(self));
    self.streams_[exchange.id_ = frame->hd.stream_id] = &exchange;
    return 0;
  }

  static int on_header(nghttp2_session* /*raw*/, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t /*flags*/, void* session) {
    auto* const exchange = find(session, frame->hd.stream_id);
    if (exchange == nullptr) return 0;
    // RFC 9113 counts each field as 32 bytes more.
    exchange->head_bytes_ += name_size + value_size + 32;
    if (exchange->head_bytes_ > net::limits::head_bytes) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    exchange->take_header(text_of(name, name_size), text_of(value, value_size));
    return 0;
  }

  static int on_frame(nghttp2_session* /*raw*/, const nghttp2_frame* frame, void* session) {
    auto* const exchange = find(session, frame->hd.stream_id);
    if (exchange == nullptr || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
      return 0;
    exchange->has_input_ended_ = (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (frame->hd.type == NGHTTP2_HEADERS && !exchange->has_head_)
      exchange->complete_head(exchange->has_input_ended_);
    exchange->changed_.notify_all();
    return 0;
  }

  // Only each stream's own window holds it back, so that a slow one never stalls the others.
  static int on_data(nghttp2_session* raw, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                     std::size_t size, void* session) {
    nghttp2_session_consume_connection(raw, size);
    auto* const exchange = find(session, id);
    if (exchange == nullptr || exchange->closed_because_) return 0;
    exchange->held_.set(exchange->received_.append(text_of(bytes, size)).size() + exchange->piece_.size());
    if (exchange->held_.total() <= policy::limits::held_bodies) return 0;
    exchange->close("too many large bodies are under way");
    return nghttp2_submit_rst_stream(raw, NGHTTP2_FLAG_NONE, id, NGHTTP2_ENHANCE_YOUR_CALM);
  }

  static int on_frame_sent(nghttp2_session* /*raw*/, const nghttp2_frame* frame, void* session) {
    auto* const exchange = find(session, frame->hd.stream_id);
    if (exchange == nullptr || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA) ||
        (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0)
      return 0;
    exchange->has_written_all_ = true;
    exchange->changed_.notify_all();
    return 0;
  }

  static int on_close(nghttp2_session* /*raw*/, std::int32_t id, std::uint32_t code, void* session) {
    if (auto* const exchange = find(session, id))
      exchange->close(std::string{"the stream was closed with "} + nghttp2_http2_strerror(code));
    return 0;
  }

  static ssize_t read_data(nghttp2_session* raw, std::int32_t id, std::uint8_t* room, std::size_t size,
                           std::uint32_t* flags, nghttp2_data_source* /*source*/, void* session) {
    auto* const exchange = find(session, id);
    if (exchange == nullptr) return NGHTTP2_ERR_DEFERRED;
    if (const auto count = exchange->unsent_.copy(reinterpret_cast<char*>(room), size)) {
      exchange->unsent_.remove_prefix(count);
      if (exchange->unsent_.empty()) exchange->changed_.notify_all();
      return static_cast<ssize_t>(count);
    }
    if (!exchange->is_ending_) return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    const auto trailers = fields_of(exchange->own_trailers_);
    if (trailers.empty()) return 0;
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return nghttp2_submit_trailer(raw, id, trailers.data(), trailers.size());
  }
};

Http2Session::Http2Session(async::Stream& stream, Role role, std::size_t& held_bytes)
    : stream_(stream), role_(role), held_bytes_(held_bytes), session_(nullptr, nghttp2_session_del) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
    throw std::bad_alloc{};
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, Callbacks::on_begin_headers);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Callbacks::on_frame_sent);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_session* made = nullptr;
  const int status = (role == Role::server ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
      &made, callbacks, this, options);
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(callbacks);
  require_success(status);
  session_.reset(made);

  const auto window = role == Role::server ? window_of_client : window_of_server;
  const std::array<nghttp2_settings_entry, 3> settings{
      {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, static_cast<std::uint32_t>(window)},
       {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, policy::limits::streams_of_client},
       {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}};
  require_success(
      nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, settings.data(), role == Role::server ? 2 : 3));
  require_success(nghttp2_session_set_local_window_size(made, NGHTTP2_FLAG_NONE, 0, 4 * window));
}

Http2Session::~Http2Session() = default;

async::Task<> Http2Session::receive_frames() {
  while (true) {
    const auto bytes = co_await stream_.read();
    if (bytes.empty()) co_return;
    require_success(nghttp2_session_mem_recv(
        session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
    std::erase_if(arriving_, [](const auto& exchange) { return exchange->closed_because_.has_value(); });
    has_output_.notify_all();
    if (!arriving_.empty()) has_request_.notify_all();
  }
}

async::Task<> Http2Session::send_frames() {
  while (nghttp2_session_want_read(session_.get()) != 0 || nghttp2_session_want_write(session_.get()) != 0) {
    std::string frames;
    for (ssize_t size = 1; size > 0 && frames.size() < frames_at_once;) {
      const std::uint8_t* bytes = nullptr;
      size = require_success(nghttp2_session_mem_send(session_.get(), &bytes));
      frames += text_of(bytes, static_cast<std::size_t>(size));
    }
    if (frames.empty()) co_await has_output_.wait();
    if (!frames.empty()) co_await stream_.write(frames);
  }
}

async::Task<> Http2Session::run() {
  std::string reason = "it closed the connection";
  try {
    co_await async::race(receive_frames(), send_frames());
  } catch (const std::exception& error) {
    reason = error.what();
  }
  has_ended_ = true;
  for (const auto& stream : streams_) stream.second->close(reason);
}

async::Task<std::unique_ptr<Http2Exchange>> Http2Session::accept() {
  while (arriving_.empty() || !arriving_.front()->has_head_) co_await has_request_.wait();
  auto exchange = std::move(arriving_.front());
  arriving_.pop_front();
  co_return exchange;
}

bool Http2Session::has_room() const {
  return !has_ended_ && nghttp2_session_check_request_allowed(session_.get()) != 0 &&
         exchanges_ <
             nghttp2_session_get_remote_settings(session_.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

Http2Exchange::Http2Exchange(Http2Session& session) : session_(session), held_(session.held_bytes_) {
  ++session_.exchanges_;
}

Http2Exchange::~Http2Exchange() {
  --session_.exchanges_;
  if (session_.streams_.erase(id_) == 0 || closed_because_) return;
  const bool has_replied = session_.role_ == Http2Session::Role::server && has_written_all_;
  nghttp2_submit_rst_stream(session_.session_.get(), NGHTTP2_FLAG_NONE, id_,
                            has_replied ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
  session_.has_output_.notify_all();
}

// nghttp2 has checked the fields, and that each pseudo-header comes once.
void Http2Exchange::take_header(std::string_view name, std::string_view value) {
  auto& headers = (has_head_ ? trailers_ : head_.headers).all;
  if (name == ":method") head_.method = value;
  if (name == ":path") head_.target = value;
  if (name == ":status") head_.status = parse_integer<int>(value).value_or(0);
  if (name == ":authority") headers.push_back({"host", std::string{value}});
  if (name.starts_with(':') || (name == "host" && value == head_.headers.get("host"))) return;
  const auto cookie = name == "cookie" ? std::ranges::find(headers, name, &net::Header::name) : headers.end();
  if (cookie != headers.end()) {
    cookie->value.append("; ").append(value);
  } else {
    headers.push_back({std::string{name}, std::string{value}});
  }
}

void Http2Exchange::complete_head(bool ends_stream) {
  if (head_.status / 100 == 1) {
    head_ = {};
    return;
  }
  has_head_ = head_.keeps_alive = true;
  const bool has_no_body = ends_stream || expects_no_body_ || head_.status == 204 || head_.status == 304;
  head_.length = has_no_body ? 0 : parse_integer<std::uint64_t>(head_.headers.get("content-length"));
}

void Http2Exchange::close(std::string reason) {
  if (!closed_because_) closed_because_ = std::move(reason);
  unsent_ = {};
  changed_.notify_all();
}

void Http2Exchange::require_open() const {
  if (closed_because_) throw net::TransportError{*closed_because_};
}

async::Task<> Http2Exchange::until_reset() {
  while (!closed_because_ || has_written_all_) co_await changed_.wait();
}

async::Task<std::optional<net::Head>> Http2Exchange::read_head() {
  while (!has_head_) {
    require_open();
    co_await changed_.wait();
  }
  // The request may go on as HTTP/1.1, where these would end its first line.
  const auto is_visible = [](unsigned char letter) { return letter > ' ' && letter != 0x7F; };
  if (!std::ranges::all_of(head_.method + head_.target, is_visible) ||
      head_.headers.all.size() > net::limits::headers)
    fail(ErrorCode::invalid_argument,
         "the head has a space in its path, or over " + std::to_string(net::limits::headers) + " headers");
  co_return std::exchange(head_, {});
}

async::Task<std::string_view> Http2Exchange::read_body() {
  std::string{}.swap(piece_);
  held_.set(received_.size());
  while (received_.empty() && !has_input_ended_) {
    require_open();
    co_await changed_.wait();
  }
  piece_.swap(received_);
  if (!piece_.empty() && !has_input_ended_) {
    nghttp2_session_consume_stream(session_.session_.get(), id_, piece_.size());
    session_.has_output_.notify_all();
  }
  co_return piece_;
}

void Http2Exchange::submit(net::Head head) {
  auto& headers = head.headers;
  if (head.length != 0) headers.erase("content-length");
  if (head.length > 0) headers.all.push_back({"content-length", std::to_string(head.length.value_or(0))});
  const nghttp2_data_provider body{{}, Http2Session::Callbacks::read_data};
  const auto* const provider = head.length == 0 ? nullptr : &body;
  auto* const raw = session_.session_.get();
  if (head.method.empty()) {
    headers.all.insert(headers.all.begin(), {":status", std::to_string(head.status)});
    const auto fields = fields_of(headers);
    require_success(head.status < 200
                        ? nghttp2_submit_headers(raw, NGHTTP2_FLAG_NONE, id_, nullptr, fields.data(),
                                                 fields.size(), nullptr)
                        : nghttp2_submit_response(raw, id_, fields.data(), fields.size(), provider));
    return;
  }
  auto authority = headers.get("host");
  headers.erase("host");
  headers.all.insert(headers.all.begin(),
                     {{":method", head.method},
                      {":scheme", session_.role_ == Http2Session::Role::client ? "https" : "http"},
                      {":authority", std::move(authority)},
                      {":path", head.target}});
  if (is_grpc(headers)) headers.all.push_back({"te", "trailers"});
  expects_no_body_ = head.method == "HEAD";
  const auto fields = fields_of(headers);
  id_ =
      require_success(nghttp2_submit_request(raw, nullptr, fields.data(), fields.size(), provider, nullptr));
  session_.streams_[id_] = this;
}

async::Task<> Http2Exchange::write_head(net::Head head, std::string_view start) {
  if (session_.has_ended_) close("it closed the connection");
  require_open();
  submit(std::move(head));
  session_.has_output_.notify_all();
  co_await write_body(start);
}

async::Task<> Http2Exchange::write_body(std::string_view piece) {
  if (piece.empty()) co_return;
  require_open();
  // The caller's bytes go with it if it is cancelled.
  const Rollback forget{[this] { unsent_ = {}; }};
  unsent_ = piece;
  nghttp2_session_resume_data(session_.session_.get(), id_);
  session_.has_output_.notify_all();
  while (!unsent_.empty()) co_await changed_.wait();
  if (!has_written_all_) require_open();
}

async::Task<> Http2Exchange::end(net::Headers trailers) {
  own_trailers_ = std::move(trailers);
  is_ending_ = true;
  nghttp2_session_resume_data(session_.session_.get(), id_);
  session_.has_output_.notify_all();
  while (!has_written_all_) {
    require_open();
    co_await changed_.wait();
  }
}

}  // namespace sandboxctl::gateway
