#pragma once

#include <span>
#include <string>
#include <string_view>

#include "async/loop.h"

namespace sandboxctl::async {

/// Turns a stream's bytes into those on the wire and back, through Stream::receive and Stream::queue.
class Encryption {
 public:
  Encryption() = default;
  Encryption(const Encryption&) = delete;
  Encryption& operator=(const Encryption&) = delete;
  virtual ~Encryption() = default;

  /// Gives 0 at EOF, and nothing if more must arrive first.
  virtual std::optional<std::size_t> decrypt(std::span<char> room) = 0;
  virtual void encrypt(std::string_view bytes) = 0;
  virtual void close() = 0;
};

/// A stream is a connection that one task may read while another writes. It holds a buffer only while it has
/// bytes for it. Its calls throw TransportError.
class Stream {
 public:
  explicit Stream(UniqueFd socket);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// These bytes have arrived and are not yet consumed. They stay valid until the next fill() or read().
  [[nodiscard]] std::string_view buffered() const { return unread_; }
  void consume(std::size_t count) { unread_.remove_prefix(count); }
  /// Adds to the buffered bytes. Gives false at EOF.
  Task<bool> fill();
  /// Frees the buffer, unless it has bytes that are not yet consumed.
  void release_buffer();
  /// Consumes and gives all that is buffered, or else the next bytes. They are empty at EOF.
  Task<std::string_view> read();

  /// The parts are sent together.
  Task<> write(std::string_view first, std::string_view second = {}, std::string_view third = {});
  /// Tells the peer that nothing more follows. The peer can still send.
  Task<> finish();

  /// Makes the input end after `count` bytes on the wire, for a transport that cannot carry a half-close.
  void end_input_after(std::uint64_t count);
  /// Says whether the peer of an idle connection has neither closed it nor sent anything.
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] Descriptor& descriptor() { return socket_; }

  /// The bytes that are buffered now count as encrypted.
  void encrypt_with(std::unique_ptr<Encryption> encryption);
  /// These three are for an Encryption. The first gives what Encryption::decrypt does.
  std::optional<std::size_t> receive(std::span<char> room);
  void queue(std::string_view bytes);
  Task<> flush();

 private:
  class Buffer;
  [[nodiscard]] std::size_t send(std::span<std::string_view> parts) const;

  Descriptor socket_;
  std::unique_ptr<Buffer> buffer_;
  std::string_view unread_;
  std::string early_input_, output_;
  std::size_t output_sent_ = 0;
  std::uint64_t received_ = 0, input_size_ = UINT64_MAX;
  unsigned reads_in_a_row_ = 0;
  std::unique_ptr<Encryption> encryption_;
};

/// Passes on all that `from` sends, and then its end. `on_bytes` is called for each piece.
Task<> copy_stream(Stream& from, Stream& to, const std::function<void()>& on_bytes);

}  // namespace sandboxctl::async
