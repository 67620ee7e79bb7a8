#pragma once

#include <string>
#include <vector>

#include "onepass/view.hpp"
#include "reductions/base/embedded.hpp"

namespace onepass::detail {

/// The files of reductions/kernel/, which the build copies into the library.
const std::vector<EmbeddedFile>& embedded_headers();

/// A type's name in generated source.
inline const char* c_type(Type type) {
  return type == Type::float64 ? "double" : type == Type::float32 ? "float" : "int";
}

/// A cubin for an architecture such as 90, or PTX for one newer than NVRTC. It needs no GPU. If the
/// variable ONEPASS_DUMP_KERNELS names a folder, the source, code and report are left there.
std::string compile(const std::string& source, int architecture);

}  // namespace onepass::detail
