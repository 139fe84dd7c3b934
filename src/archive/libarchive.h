#pragma once

#include <archive.h>
#include <archive_entry.h>

namespace sandboxctl::archive {

void* find_in_libarchive(const char* name);

}  // namespace sandboxctl::archive

/// Gives a function of libarchive. The library is loaded on first use, because it brings libxml2 and ICU,
/// which would add a third to the start-up time of the commands that need none of them.
#define LIBARCHIVE(name) reinterpret_cast<decltype(&::name)>(::sandboxctl::archive::find_in_libarchive(#name))
