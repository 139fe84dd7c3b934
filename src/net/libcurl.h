#pragma once

#include <curl/curl.h>

namespace sandboxctl::net {

void* find_in_libcurl(const char* name);

}  // namespace sandboxctl::net

/// Gives one of libcurl's functions. The library is loaded and initialised on first use, because it brings in
/// thirty others, which take several times as long to load as a command takes to run.
#define LIBCURL(name) reinterpret_cast<decltype(&::name)>(::sandboxctl::net::find_in_libcurl(#name))
