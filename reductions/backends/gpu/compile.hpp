#pragma once

#include <string>
#include <vector>

#include "reductions/base/embedded.hpp"

namespace onepass::detail {

/// The headers that kernels include, which the build copies into the library.
const std::vector<EmbeddedFile>& embedded_headers();

/// A cubin for an architecture such as 90, or PTX for one newer than NVRTC. It needs no GPU. If the
/// variable ONEPASS_DUMP_KERNELS names a folder, the source, code and report are left there.
/// A source of several `parts` gives one for each value of the macro PART, and all without it.
std::string compile(const std::string& source, int architecture, int parts = 1);
/// The same, through the user's cache on disk. With ONEPASS_DUMP_KERNELS it always compiles.
std::string compile_once(const std::string& source, int architecture, int parts = 1);

}  // namespace onepass::detail
