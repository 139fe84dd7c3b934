#pragma once

#include "backend/local/containers.h"
#include "backend/local/images/images.h"

namespace sandboxctl::backend::local {

/// Describes the root file system of a container.
struct Root {
  /// The image gives the variables and the VOLUMEs. Its own list of layers is not read.
  ImageConfig image{};
  /// The top layer comes last.
  std::vector<std::string> layers{};
  /// If this names an ended container, all its files lie below the layers.
  std::string ended_container{};
  /// With this record, the bundle is that ended container again, with its files.
  std::optional<ContainerRecord> resumed{};
};

/// A bundle is a container that has been made and not yet started: the folder that an OCI runtime is given.
class Bundle {
 public:
  /// With a spec, a container that has a network gets that spec's rules. Throws NameInUse.
  Bundle(const Store& store, ContainerRequest request, const Root& root, const Spec* spec = nullptr);

  [[nodiscard]] const Container& container() const { return record_.container; }
  [[nodiscard]] const Runtime& runtime() const { return record_.runtime; }

  /// Returns once the container's first process runs.
  void start();
  /// Unpacks `files` into the root, and runs the container to its end. Gives its exit status, or nothing if
  /// it had to be stopped at the timeout.
  std::optional<int> run(std::function<void(const layer::Receiver&)> files, std::chrono::milliseconds timeout,
                         const std::stop_token& stop);
  void remove();

 private:
  fs::path make_folder(const std::string& name);
  void add_root(const Root& root);
  void add_volume(const workspace::Volume& volume, bool takes_image_files);
  void add_overlay(const fs::path& target, const workspace::Overlay& overlay, bool is_volatile);
  /// Gives the folder in which the volume's files are seen.
  fs::path with_its_layers(const workspace::Volume& volume, const fs::path& files);
  void add_volumes(const Image& image);
  void add_file(const std::string& name, std::string_view content);
  std::string add_network(const std::string& hostname, const Spec* spec);
  void add_variables(const ImageConfig& image, const std::string& hostname);
  std::string find_compiled_filter(const std::string& profile);
  [[nodiscard]] HelperCall call() const;
  [[noreturn]] void fail_with_log(const StartError& error) const;

  const Store& store_;
  Containers containers_;
  ContainerRequest request_;
  ContainerRecord record_;
  fs::path folder_;
  std::optional<UninheritedFd> log_;
  wire::HostJob job_;
};

}  // namespace sandboxctl::backend::local
