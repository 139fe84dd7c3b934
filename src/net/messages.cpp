#include "net/messages.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <array>
#include <cstring>

namespace sandboxctl::net {

namespace {

namespace beast = boost::beast;

constexpr std::size_t read_size = 128 * KiB;

template <bool IsRequest>
class BeastParser final : public MessageParser, beast::http::basic_parser<IsRequest> {
 public:
  explicit BeastParser(bool has_no_body) {
    this->header_limit(limits::head_bytes);
    this->body_limit(UINT64_MAX);
    if (has_no_body) this->skip(true);
  }

  std::size_t feed(std::string_view bytes) override {
    if (bytes.empty()) return 0;
    const bool had_head = has_head();
    beast::error_code status;
    const auto taken = this->put(boost::asio::const_buffer{bytes.data(), bytes.size()}, status);
    if (status && status != beast::http::error::need_more) refuse(status.message());
    if (!had_head) check_lines(bytes.substr(0, has_head() ? taken : bytes.size()));
    if (!had_head && has_head()) complete_head();
    // Beast puts no limit on a chunk's head, or on trailers.
    if (taken == 0 && bytes.size() > limits::head_bytes)
      refuse("a head is over " + format_size(limits::head_bytes));
    return taken;
  }

  void end_of_input() override {
    if (!has_head() || !this->need_eof() || head.length || this->chunked())
      throw TransportError{"the connection closed within a message"};
    beast::error_code status;
    this->put_eof(status);
  }

  [[nodiscard]] bool has_head() const override { return this->is_header_done(); }
  [[nodiscard]] bool has_ended() const override { return this->is_done(); }

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    if (IsRequest) fail(ErrorCode::invalid_argument, "the request is not plain HTTP/1.1: " + why);
    throw TransportError{"its reply is not plain HTTP/1.1: " + why};
  }

  using Text = beast::string_view;
  using Status = beast::error_code;

  // Beast would join a folded line, and wait for ever for the end of a head with bare newlines.
  void check_lines(std::string_view text) const {
    for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
      if (at > 0 && text[at - 1] == '\r' && !text.substr(at).starts_with("\n ") &&
          !text.substr(at).starts_with("\n\t"))
        continue;
      refuse("a line is folded, or lacks its carriage return");
    }
  }

  void complete_head() {
    const auto& headers = head.headers;
    const bool has_coding = headers.count("transfer-encoding") > 0;
    const bool has_length = headers.count("content-length") > 0;
    const auto length = parse_integer<std::uint64_t>(headers.get("content-length"));
    if ((has_coding && (has_length || !head.supports_chunked ||
                        lower_case(headers.get("transfer-encoding")) != "chunked")) ||
        (has_length && !length))
      refuse("its length is ambiguous");
    head.length = has_ended() ? 0 : length;
    head.keeps_alive = this->keep_alive() && head.supports_chunked;
  }

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       Status& /*status*/) override {
    head = {.method = std::string{method}, .target = std::string{target}, .supports_chunked = version >= 11};
  }

  void on_response_impl(int code, Text reason, int version, Status& /*status*/) override {
    head = {.status = code, .reason = std::string{reason}, .supports_chunked = version >= 11};
  }

  void on_field_impl(beast::http::field /*field*/, Text name, Text value, Status& /*status*/) override {
    if (has_head()) return;  // a trailer
    if (head.headers.all.size() == limits::headers)
      refuse("it has over " + std::to_string(limits::headers) + " headers");
    head.headers.all.push_back({std::string{name}, std::string{value}});
  }

  std::size_t on_body_impl(Text bytes, Status& /*status*/) override {
    piece = {bytes.data(), bytes.size()};
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text bytes, Status& status) override {
    return on_body_impl(bytes, status);
  }

  void on_header_impl(Status& /*status*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Status& /*status*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Status& /*status*/) override {}
  void on_finish_impl(Status& /*status*/) override {}
};

}  // namespace

std::unique_ptr<MessageParser> MessageParser::for_request() {
  return std::make_unique<BeastParser<true>>(false);
}

std::unique_ptr<MessageParser> MessageParser::for_reply(bool has_no_body) {
  return std::make_unique<BeastParser<false>>(has_no_body);
}

MessageReader::MessageReader(Input input)
    : input_(std::move(input)),
      buffer_(std::make_unique_for_overwrite<char[]>(read_size)),  // NOLINT(*-avoid-c-arrays)
      unread_(buffer_.get(), 0) {}

MessageReader::~MessageReader() = default;

bool MessageReader::read_more() {
  const auto kept = unread_.size();
  std::memmove(buffer_.get(), unread_.data(), kept);
  unread_ = {buffer_.get(), kept};
  const auto count = input_({buffer_.get() + kept, read_size - kept});
  unread_ = {buffer_.get(), kept + count};
  return count > 0;
}

std::optional<Head> MessageReader::read_request() {
  parser_ = MessageParser::for_request();
  if (unread_.empty() && !read_more()) return std::nullopt;
  while (true) {
    unread_.remove_prefix(parser_->feed(unread_));
    if (parser_->has_head()) return std::move(parser_->head);
    if (!read_more()) parser_->end_of_input();
  }
}

std::string_view MessageReader::read_body() {
  parser_->piece = {};
  while (parser_->piece.empty() && !parser_->has_ended()) {
    const auto taken = parser_->feed(unread_);
    unread_.remove_prefix(taken);
    if (taken == 0 && !read_more()) parser_->end_of_input();
  }
  return parser_->piece;
}

bool MessageReader::is_at_end_of_message() const { return parser_->has_ended(); }

void drop_hop_headers(Headers& headers) {
  const auto names =
      lower_case(headers.get("connection")) +
      ",connection,keep-alive,proxy-authenticate,proxy-authorization,proxy-connection,te,trailer,"
      "transfer-encoding,upgrade,expect,alt-svc";
  for (const auto name : split(names, ',')) headers.erase(trim(name));
}

std::string status_line(int status) {
  const auto reason = beast::http::obsolete_reason(static_cast<beast::http::status>(status));
  return "HTTP/1.1 " + std::to_string(status) + " " + std::string{reason};
}

std::string format_head(const std::string& first_line, const Headers& headers) {
  auto text = first_line + "\r\n";
  for (const auto& [name, value] : headers.all) text.append(name).append(": ").append(value).append("\r\n");
  return text += "\r\n";
}

std::string chunk_header(std::size_t size) {
  std::array<char, 16> digits{};
  return std::string{digits.data(), std::to_chars(digits.begin(), digits.end(), size, 16).ptr} + "\r\n";
}

std::string read_whole(const BodySource& source, std::size_t maximum) {
  std::string body;
  for (auto piece = source(); !piece.empty(); piece = source()) {
    if (body.size() + piece.size() > maximum)
      fail(ErrorCode::limit_exceeded, "the body is over " + format_size(maximum));
    body += piece;
  }
  return body;
}

}  // namespace sandboxctl::net
