#include "network/netlink.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <cstring>

#include "base/error.h"

namespace sandboxctl::server {

void NetlinkRequests::append(std::span<const std::byte> bytes) {
  const auto end = buffer_.size();
  buffer_.resize(end + NLMSG_ALIGN(bytes.size()));
  std::memcpy(&buffer_[end], bytes.data(), bytes.size());
  const auto length = static_cast<std::uint32_t>(buffer_.size() - request_start_);
  std::memcpy(&buffer_[request_start_], &length, sizeof length);
}

void NetlinkRequests::begin_with(unsigned type, unsigned flags, std::span<const std::byte> header) {
  request_start_ = buffer_.size();
  nlmsghdr start{};
  start.nlmsg_type = static_cast<std::uint16_t>(type);
  start.nlmsg_flags = static_cast<std::uint16_t>(flags | NLM_F_REQUEST);
  append(std::as_bytes(std::span{&start, 1}));
  append(header);
}

void NetlinkRequests::put_bytes(unsigned type, std::span<const std::byte> value) {
  const nlattr start{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()),
                     static_cast<std::uint16_t>(type)};
  append(std::as_bytes(std::span{&start, 1}));
  if (!value.empty()) append(value);
}

void NetlinkRequests::put_text(unsigned type, const std::string& text) {
  put_bytes(type, std::as_bytes(std::span{text.c_str(), text.size() + 1}));
}

void NetlinkRequests::nest(unsigned type, const std::function<void()>& fill) {
  const auto start = buffer_.size();
  put_bytes(type | NLA_F_NESTED, {});
  fill();
  const auto length = static_cast<std::uint16_t>(buffer_.size() - start);
  std::memcpy(&buffer_[start], &length, sizeof length);
}

// The kernel has handled every request when the write returns, so nothing needs to be waited for.
int NetlinkRequests::send(int socket) const {
  if (::send(socket, buffer_.data(), buffer_.size(), 0) < 0) return errno;
  struct {
    nlmsghdr header;
    nlmsgerr failure;
  } reply{};
  int first_error = 0;
  while (true) {
    if (::recv(socket, &reply, sizeof reply, MSG_DONTWAIT) < 0)
      return first_error != 0 || errno == EAGAIN ? first_error : errno;
    if (reply.header.nlmsg_type == NLMSG_ERROR && first_error == 0) first_error = -reply.failure.error;
  }
}

UniqueFd open_netlink(int protocol, int flags) {
  return UniqueFd{check(::socket(AF_NETLINK, SOCK_RAW | flags, protocol), "open a netlink socket")};
}

}  // namespace sandboxctl::server
