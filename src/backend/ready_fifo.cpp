#include "backend/ready_fifo.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "wire/config.h"

namespace sandboxctl::backend {

ReadyFifo::ReadyFifo(const std::filesystem::path& control_dir) : path_(control_dir / wire::ready_fifo_name) {
  if (::mkfifo(path_.c_str(), 0600) == 0) fifo_ = open_file(path_, O_RDONLY | O_NONBLOCK);
}

ReadyFifo::~ReadyFifo() { ::unlink(path_.c_str()); }

// The wait is short, since the FIFO is never opened if the server has failed or is in a VM.
void ReadyFifo::wait(int server) const {
  if (!fifo_) return;
  std::array watched{pollfd{fifo_.get(), POLLIN, 0}, pollfd{server, POLLIN, 0}};
  ::poll(watched.data(), watched.size(), 250);
}

}  // namespace sandboxctl::backend
