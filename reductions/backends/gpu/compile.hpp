#pragma once

#include <string>
#include <utility>
#include <vector>

namespace onepass::detail {

/// The name and text of each header that kernels include. The build copies them into the library.
const std::vector<std::pair<const char*, const char*>>& embedded_headers();

/// Returns a cubin for an architecture such as 90, or PTX for one that is newer than NVRTC. It
/// needs no GPU. If ONEPASS_DUMP_KERNELS names a folder, the source, code and log are left there.
///
/// A source with several `parts` can be compiled in parallel: the macro PART selects one part, and
/// without that macro the source has them all.
std::string compile(const std::string& source, int architecture, int parts = 1);
/// The same, through the user's cache on disk. With ONEPASS_DUMP_KERNELS it always compiles.
std::string compile_once(const std::string& source, int architecture, int parts = 1);

}  // namespace onepass::detail
