#pragma once

#include "support/rig.h"

namespace sandboxctl::test {

/// This is a small file system of the test's own, which can be filled.
class SmallDisk {
 public:
  explicit SmallDisk(fs::path folder) : folder_(std::move(folder)) {
    output_of({"mount", "-t", "tmpfs", "-o", "size=8m", "none", folder_});
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() { run({"umount", "--lazy", folder_}); }

  void fill(std::uintmax_t bytes_left = 0) const {
    const auto filler = folder_ / "filler";
    run({"dd", "if=/dev/zero", "of=" + filler.string(), "bs=4k"});
    fs::resize_file(filler, fs::file_size(filler) - bytes_left);
  }
  void make_room() const { fs::remove(folder_ / "filler"); }

 private:
  fs::path folder_;
};

}  // namespace sandboxctl::test
