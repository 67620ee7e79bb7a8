#include "reductions/cuda/compile.hpp"

#include <fmt/core.h>
#include <nvrtc.h>

#include <cstdlib>
#include <fstream>
#include <memory>
#include <string_view>

#include "onepass/error.hpp"
#include "reductions/base/cuda.hpp"

namespace onepass::detail {
namespace {

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) {
    throw Error(fmt::format("NVRTC failed: {}", nvrtcGetErrorString(result)));
  }
}

struct ProgramDeleter {
  void operator()(nvrtcProgram program) const { nvrtcDestroyProgram(&program); }
};

template <class Size, class Get>
std::string output(nvrtcProgram program, Size size_of, Get get) {
  std::size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

}  // namespace

std::string compile(const std::string& source, int architecture) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const EmbeddedFile& header : embedded_headers()) {
    // Public headers are included by their installed names.
    constexpr std::string_view folder = "reductions/include/";
    names.push_back(header.name +
                    (std::string_view(header.name).starts_with(folder) ? folder.size() : 0));
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "onepass_sample.cu",
                           static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, ProgramDeleter> owner(program);

  const char* folder = std::getenv("ONEPASS_DUMP_KERNELS");
  const auto dump = [&](const char* extension, const std::string& bytes) {
    if (folder == nullptr) return;
    std::ofstream(fmt::format("{}/{:016x}.{}", folder, std::hash<std::string>{}(source), extension))
        << bytes;
  };
  const int known = compile_target(architecture);
  const bool exact = known == architecture;
  const std::string target = fmt::format("-arch={}_{}", exact ? "sm" : "compute", known);
  // Contracting a * b + c would round differently from the CPU back end.
  std::vector options{target.c_str(), "--std=c++20", "--fmad=false", "-default-device",
                      "--device-int128"};
  if (folder != nullptr) options.push_back("--ptxas-options=-v");
  const nvrtcResult result =
      nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::string log = output(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  std::erase(log, '\0');
  dump("cu", source);
  dump("log", log);
  if (result != NVRTC_SUCCESS) {
    throw Error(fmt::format("NVRTC could not compile a kernel for sm_{}:\n{}", architecture,
                            log.substr(0, 2000)));
  }
  std::string code = exact ? output(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                           : output(program, nvrtcGetPTXSize, nvrtcGetPTX);
  dump(exact ? "cubin" : "ptx", code);
  return code;
}

}  // namespace onepass::detail
