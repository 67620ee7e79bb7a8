#pragma once

#include <string>
#include <vector>

#include "reductions/embedded.hpp"

namespace onepass::detail {

/// The files of reductions/kernel/, which the build copies into the library.
const std::vector<EmbeddedFile>& embedded_headers();

/// A cubin for an architecture such as 90. It needs no GPU. If the environment variable
/// ONEPASS_DUMP_KERNELS names a folder, the source, cubin and compiler's report are left there.
std::string compile(const std::string& source, int architecture);

}  // namespace onepass::detail
