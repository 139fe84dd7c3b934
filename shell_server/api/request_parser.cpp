#include "api/request_parser.h"

#include <boost/beast/http/basic_parser.hpp>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "wire/limits.h"

namespace sandboxctl::server {

namespace http = boost::beast::http;

class RequestParser::Impl : public http::basic_parser<true> {
 public:
  Impl() {
    header_limit(wire::limits::header_bytes);
    body_limit(UINT64_MAX);
  }

  RequestHead head;
  std::string* body = nullptr;

 private:
  using Text = boost::beast::string_view;
  using Status = boost::beast::error_code;

  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version,
                       Status& /*status*/) override {
    head.method = std::string{method};
    head.target = std::string{target};
    head.supports_chunked = version >= 11;
  }

  void on_field_impl(http::field field, Text /*name*/, Text value, Status& /*status*/) override {
    if (is_header_done()) return;  // a trailer
    if (field == http::field::authorization) head.authorization = std::string{value};
    if (field == http::field::upgrade) head.upgrade = std::string{value};
    if (field == http::field::expect) head.expects_continue = boost::beast::iequals(value, "100-continue");
  }

  std::size_t on_body_impl(Text bytes, Status& /*status*/) override {
    body->append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text bytes, Status& status) override {
    return on_body_impl(bytes, status);
  }

  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/, Status& /*status*/) override {}
  void on_header_impl(Status& /*status*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Status& /*status*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Status& /*status*/) override {}
  void on_finish_impl(Status& /*status*/) override {}
};

RequestParser::RequestParser() : impl_(std::make_unique<Impl>()) {}
RequestParser::RequestParser(RequestParser&& other) noexcept = default;
RequestParser& RequestParser::operator=(RequestParser&& other) noexcept = default;
RequestParser::~RequestParser() = default;

void RequestParser::feed(std::string_view& input, std::string& body) {
  if (input.empty() || is_done()) return;
  const bool had_head = head() != nullptr;
  boost::beast::error_code status;
  impl_->body = &body;
  input.remove_prefix(impl_->put(boost::asio::const_buffer{input.data(), input.size()}, status));

  // Beast puts no limit on a chunk's header, or on trailers.
  const bool is_incomplete = status == http::error::need_more;
  if (status == http::error::header_limit || (is_incomplete && input.size() > wire::limits::header_bytes)) {
    fail(ErrorCode::limit_exceeded, "the headers are larger than " + format_size(wire::limits::header_bytes),
         "send fewer or shorter headers");
  }
  if (status && !is_incomplete) {
    fail(ErrorCode::invalid_argument, "the request is not valid HTTP: " + status.message(), "use HTTP/1.1");
  }
  if (had_head || head() == nullptr) return;
  impl_->head.keeps_alive = impl_->keep_alive() && impl_->head.supports_chunked;
  if (const auto length = impl_->content_length()) impl_->head.content_length = *length;
}

const RequestHead* RequestParser::head() const { return impl_->is_header_done() ? &impl_->head : nullptr; }

bool RequestParser::is_done() const { return impl_->is_done(); }

}  // namespace sandboxctl::server
