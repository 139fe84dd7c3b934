#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "base/fd.h"

namespace sandboxctl::test {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

struct Finished {
  /// 128+n after signal n.
  int status = 0;
  std::string out{}, err{};
};

/// A program on the host. It is killed if it still runs when this goes.
class Program {
 public:
  /// With `terminal`, the two ends of a pty, the program runs on that. Otherwise it has pipes.
  explicit Program(const Words& argv, const std::string& input = {}, const Pipe* terminal = nullptr);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Reads until stdout or stderr has shown `text` since the last match, and throws if it never does.
  void expect(const std::string& text);
  void signal(int number) const;
  [[nodiscard]] pid_t pid() const { return pid_; }
  void close_stdout() { out_.reset(); }
  Finished finish();

  /// For its next output.
  std::chrono::milliseconds io_timeout = std::chrono::seconds{90};

 private:
  bool read_more();

  pid_t pid_ = -1;
  UniqueFd out_, err_, ended_;
  Finished so_far_;
  std::size_t matched_ = 0;
};

Finished run(const Words& argv, const std::string& input = {});
/// Gives stdout without its last newline, and throws if the program fails.
std::string output_of(const Words& argv);

}  // namespace sandboxctl::test
