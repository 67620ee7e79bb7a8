#pragma once
// The run-time compiler, which a process loads when it first needs a kernel.

#include <nvrtc.h>

#include "reductions/base/cuda.hpp"

namespace onepass::detail {

struct Nvrtc {
  /// NVRTC opens its library of built-in functions by name, and so finds it only on the loader's
  /// path, or if it is loaded already. This loads the one that lies beside NVRTC.
  Nvrtc() {
    int major = 0;
    int minor = 0;
    version(&major, &minor);
    const std::filesystem::path builtins = library.path().replace_filename(
        "libnvrtc-builtins.so." + std::to_string(major) + "." + std::to_string(minor));
    std::error_code absent;
    if (!std::filesystem::exists(builtins, absent)) return;
    const SharedLibrary stays_loaded(builtins, "NVRTC needs its built-in functions");
  }

  SharedLibrary library = toolkit_library(CUDART_VERSION / 1000, "nvrtc", "a GPU needs NVRTC");
  decltype(&nvrtcVersion) version = ONEPASS_FIND(library, nvrtcVersion);
  decltype(&nvrtcGetErrorString) error = ONEPASS_FIND(library, nvrtcGetErrorString);
  decltype(&nvrtcGetNumSupportedArchs) card_count =
      ONEPASS_FIND(library, nvrtcGetNumSupportedArchs);
  decltype(&nvrtcGetSupportedArchs) cards = ONEPASS_FIND(library, nvrtcGetSupportedArchs);
  decltype(&nvrtcCreateProgram) create = ONEPASS_FIND(library, nvrtcCreateProgram);
  decltype(&nvrtcDestroyProgram) destroy = ONEPASS_FIND(library, nvrtcDestroyProgram);
  decltype(&nvrtcCompileProgram) compile = ONEPASS_FIND(library, nvrtcCompileProgram);
  decltype(&nvrtcGetProgramLogSize) log_size = ONEPASS_FIND(library, nvrtcGetProgramLogSize);
  decltype(&nvrtcGetProgramLog) log = ONEPASS_FIND(library, nvrtcGetProgramLog);
  decltype(&nvrtcGetCUBINSize) cubin_size = ONEPASS_FIND(library, nvrtcGetCUBINSize);
  decltype(&nvrtcGetCUBIN) cubin = ONEPASS_FIND(library, nvrtcGetCUBIN);
  decltype(&nvrtcGetPTXSize) ptx_size = ONEPASS_FIND(library, nvrtcGetPTXSize);
  decltype(&nvrtcGetPTX) ptx = ONEPASS_FIND(library, nvrtcGetPTX);
};

/// Throws Error if the library cannot be loaded.
inline const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

}  // namespace onepass::detail
