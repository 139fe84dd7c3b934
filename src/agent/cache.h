#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>

namespace sandboxctl::agent {

/// Gives the folder of this name in the user's cache.
std::filesystem::path cache_folder(const std::string& name);

/// Gives `folder`. If that is missing, `fill` first makes it under another name, which it is given. One
/// process at a time does so among the folders of one parent.
std::filesystem::path fill_once(const std::filesystem::path& folder,
                                const std::function<void(const std::filesystem::path&)>& fill,
                                const std::stop_token& stop);

}  // namespace sandboxctl::agent
