#pragma once

#include <optional>
#include <vector>

#include "base/atomic_file.h"
#include "base/subprocess.h"
#include "tree/decoder.h"

namespace sandboxctl::tree {

/// Says where the top entry of a stream goes, by the rules of `docker cp`.
struct Destination {
  UniqueFd folder;
  std::string name;
  /// If `name` is a folder already, the top goes into it under this name. An empty name merges the two.
  std::string inner_name{};
  /// The path ended with a slash, so a file cannot take its name.
  bool names_folder = false;
};

struct UnpackRules {
  /// Also reproduces the stream's owners, folder modes and deletions. This needs root.
  bool mirror = false;
  /// If set, this user owns everything that is created.
  std::optional<Identity> owner{};
  /// Refuses a link that could lead out of the stream's top.
  bool confine_links = false;
};

/// Writes a stream's entries. It follows no link, sets no setuid or setgid bit, and makes no device.
class Unpacker final : public Receiver {
 public:
  Unpacker(Destination destination, UnpackRules rules);

  void on_entry(const Entry& entry) override;
  void on_content(std::string_view bytes) override;
  void on_file_end() override;
  /// Throws if some entries were refused. All the others are in place by then.
  void finish();

 private:
  struct OpenFolder {
    UniqueFd fd;
    Entry entry;
    bool takes_attributes = false;
  };

  void settle_top(const Entry& top);
  void make(int folder, const std::string& name, const Entry& entry);
  void make_folder(int folder, const std::string& name, const Entry& entry);
  void make_link(int folder, const std::string& name, const Entry& entry);
  void give(int folder, const std::string& name, const Entry& entry) const;
  void set_attributes(int file, const Entry& entry) const;
  void leave_folder();
  void refuse(const std::string& name, const Entry& entry, std::string_view reason);

  Destination destination_;
  UnpackRules rules_;
  std::vector<OpenFolder> folders_;
  std::optional<AtomicFile> atomic_file_;
  Entry file_;
  std::string refusals_;
  std::size_t refused_ = 0;
};

}  // namespace sandboxctl::tree
