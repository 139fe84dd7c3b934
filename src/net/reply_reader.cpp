#include "net/reply_reader.h"

#include <boost/beast/http/basic_parser.hpp>

#include "base/text.h"

namespace sandboxctl::net {
namespace {

namespace beast = boost::beast;

constexpr std::size_t largest_head = 32 * KiB;

}  // namespace

class ReplyReader::Parser : public beast::http::basic_parser<false> {
 public:
  Parser(Response& response, const Sink& sink) : response_(response), sink_(sink) {
    header_limit(largest_head);
    body_limit(UINT64_MAX);
    eager(true);
  }

 private:
  using Text = beast::string_view;
  using Status = beast::error_code;

  void on_response_impl(int code, Text /*reason*/, int /*version*/, Status& /*status*/) override {
    response_.status = code;
  }

  void on_field_impl(beast::http::field /*field*/, Text name, Text value, Status& /*status*/) override {
    if (response_.headers.size() >= 100) throw TransportError{"the reply has too many headers"};
    response_.headers[lower_case({name.data(), name.size()})] = std::string{value};
  }

  std::size_t on_body_impl(Text bytes, Status& /*status*/) override {
    if (sink_ && response_.ok()) {
      sink_({bytes.data(), bytes.size()});
    } else if (response_.body.size() + bytes.size() <= largest_body) {
      response_.body.append(bytes.data(), bytes.size());
    } else {
      throw TransportError{"the reply is larger than " + format_size(largest_body)};
    }
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text bytes, Status& status) override {
    return on_body_impl(bytes, status);
  }

  void on_request_impl(beast::http::verb /*verb*/, Text /*method*/, Text /*target*/, int /*version*/,
                       Status& /*status*/) override {}
  void on_header_impl(Status& /*status*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Status& /*status*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Status& /*status*/) override {}
  void on_finish_impl(Status& /*status*/) override {}

  Response& response_;
  const Sink& sink_;
};

ReplyReader::ReplyReader(Response& response, const Sink& sink)
    : parser_(std::make_unique<Parser>(response, sink)) {}

ReplyReader::~ReplyReader() = default;

void ReplyReader::feed(std::string_view bytes) {
  if (!unparsed_.empty()) bytes = unparsed_.append(bytes);
  beast::error_code status;
  while (!bytes.empty() && !is_done() && !status)
    bytes.remove_prefix(parser_->put(boost::asio::const_buffer{bytes.data(), bytes.size()}, status));
  if (status && status != beast::http::error::need_more)
    throw TransportError{"the reply is not valid HTTP: " + status.message()};
  // Beast puts no limit on a chunk's head, or on trailers.
  if (!is_done() && bytes.size() > largest_head) throw TransportError{"a head in the reply is too long"};
  unparsed_ = std::string{bytes};
}

void ReplyReader::finish() {
  if (!has_begun()) throw TransportError{"the connection closed before the reply"};
  beast::error_code status;
  if (parser_->is_header_done()) parser_->put_eof(status);
  if (status || !is_done()) throw TransportError{"the connection closed within the reply"};
}

bool ReplyReader::has_begun() const { return parser_->got_some(); }

bool ReplyReader::is_done() const { return parser_->is_done(); }

bool ReplyReader::leaves_connection_usable() const {
  return is_done() && parser_->keep_alive() && unparsed_.empty();
}

}  // namespace sandboxctl::net
