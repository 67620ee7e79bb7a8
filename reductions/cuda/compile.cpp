#include "reductions/cuda/compile.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <string_view>

#include "onepass/error.hpp"
#include "reductions/base/nvrtc.hpp"
#include "reductions/base/text.hpp"
#include "reductions/cuda/kernel_cache.hpp"

namespace onepass::detail {
namespace {

/// Contracting a * b + c would round differently from the CPU back end.
constexpr std::array common_options{"--std=c++20", "--fmad=false", "-default-device",
                                    "--device-int128"};

const char* dump_folder() { return std::getenv("ONEPASS_DUMP_KERNELS"); }

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw Error(fmt::format("NVRTC failed: {}", nvrtc().error(result)));
}

struct ProgramDeleter {
  void operator()(nvrtcProgram program) const { nvrtc().destroy(&program); }
};

template <class Size, class Get>
std::string output(nvrtcProgram program, Size size_of, Get get) {
  std::size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

/// All that decides the code, besides the source and the card.
std::string describe_compiler() {
  int major = 0;
  int minor = 0;
  check(nvrtc().version(&major, &minor));
  std::uint64_t headers = 0;
  for (const EmbeddedFile& header : embedded_headers()) {
    headers = hash_of(header.text, hash_of(header.name, headers));
  }
  // The file's name has the patch level.
  return fmt::format("NVRTC {}.{} {} {} headers {:016x}", major, minor, nvrtc().library.file_name(),
                     fmt::join(common_options, " "), headers);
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
  check(nvrtc().create(&program, source.c_str(), "onepass_sample.cu",
                       static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, ProgramDeleter> owner(program);

  const char* folder = dump_folder();
  const auto dump = [&](const char* extension, const std::string& bytes) {
    if (folder == nullptr) return;
    std::ofstream(fmt::format("{}/{:016x}.{}", folder, std::hash<std::string>{}(source), extension))
        << bytes;
  };
  const int known = compile_target(architecture);
  const bool exact = known == architecture;
  const std::string target = fmt::format("-arch={}_{}", exact ? "sm" : "compute", known);
  std::vector options(common_options.begin(), common_options.end());
  options.push_back(target.c_str());
  if (folder != nullptr) options.push_back("--ptxas-options=-v");
  const nvrtcResult result =
      nvrtc().compile(program, static_cast<int>(options.size()), options.data());
  std::string log = output(program, nvrtc().log_size, nvrtc().log);
  std::erase(log, '\0');
  dump("cu", source);
  dump("log", log);
  if (result != NVRTC_SUCCESS) {
    throw Error(fmt::format("NVRTC could not compile a kernel for sm_{}:\n{}", architecture,
                            log.substr(0, 2000)));
  }
  std::string code = exact ? output(program, nvrtc().cubin_size, nvrtc().cubin)
                           : output(program, nvrtc().ptx_size, nvrtc().ptx);
  dump(exact ? "cubin" : "ptx", code);
  return code;
}

std::string compile_once(const std::string& source, int architecture) {
  static const std::string compiler = describe_compiler();
  const std::string key = fmt::format("{} sm_{}\n{}", compiler, architecture, source);
  const KernelCache cache = KernelCache::of_user();
  std::string code = dump_folder() == nullptr ? cache.find(key) : "";
  if (code.empty()) cache.keep(key, code = compile(source, architecture));
  return code;
}

}  // namespace onepass::detail
