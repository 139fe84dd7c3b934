#pragma once

namespace sandboxctl {

/// A write through a shared mapping changes a file's times only if its page was clean. After this call the
/// next such write changes them, so that an unchanged time proves unchanged content. The calling process must
/// have one thread.
void expose_mapped_writes(int file);

}  // namespace sandboxctl
