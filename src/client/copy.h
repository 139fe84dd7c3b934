#pragma once

#include <filesystem>
#include <string>

#include <sandboxctl/copy.h>

#include "client/client.h"

// These implement Sandbox::copy_in and Sandbox::copy_out.
namespace sandboxctl::client {

void copy_in(Client& client, const std::filesystem::path& host, const std::string& guest,
             const CopyOptions& options);
void copy_out(Client& client, const std::string& guest, const std::filesystem::path& host,
              const CopyOptions& options);

}  // namespace sandboxctl::client
