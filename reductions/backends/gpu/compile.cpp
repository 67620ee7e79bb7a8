#include "reductions/backends/gpu/compile.hpp"

#include <fmt/format.h>
#include <nvJitLink.h>
#include <omp.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <future>
#include <memory>
#include <optional>
#include <string_view>

#include "onepass/error.hpp"
#include "reductions/backends/gpu/kernel_cache.hpp"
#include "reductions/base/nvrtc.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

/// Contracting a * b + c would round differently from the CPU back end.
constexpr std::array common_options{"--std=c++20", "--fmad=false", "-default-device",
                                    "--device-int128"};

const char* dump_folder() { return std::getenv("ONEPASS_DUMP_KERNELS"); }

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw Error(fmt::format("NVRTC failed: {}", nvrtc().error(result)));
}

void check(nvJitLinkResult result) {
  if (result == NVJITLINK_SUCCESS) return;
  throw Error(fmt::format("nvJitLink failed with error {}", static_cast<int>(result)));
}

struct Linker {
  SharedLibrary library = toolkit_library(CUDART_VERSION / 1000, "nvJitLink", "linking needs it");
  decltype(&nvJitLinkCreate) create = ONEPASS_FIND(library, nvJitLinkCreate);
  decltype(&nvJitLinkDestroy) destroy = ONEPASS_FIND(library, nvJitLinkDestroy);
  decltype(&nvJitLinkAddData) add = ONEPASS_FIND(library, nvJitLinkAddData);
  decltype(&nvJitLinkComplete) complete = ONEPASS_FIND(library, nvJitLinkComplete);
  decltype(&nvJitLinkGetLinkedCubinSize) size = ONEPASS_FIND(library, nvJitLinkGetLinkedCubinSize);
  decltype(&nvJitLinkGetLinkedCubin) cubin = ONEPASS_FIND(library, nvJitLinkGetLinkedCubin);
};

/// Null if nvJitLink cannot be loaded. A machine that only runs kernels may have NVRTC alone.
const Linker* find_linker() {
  try {
    static const Linker loaded;
    return &loaded;
  } catch (const Error&) {
    return nullptr;
  }
}

std::string output(auto program, auto size_of, auto get) {
  std::size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

/// Describes everything that affects the compiled code, besides the source and the architecture.
std::string describe_compiler() {
  int major = 0;
  int minor = 0;
  check(nvrtc().version(&major, &minor));
  std::uint64_t headers = 0;
  for (const auto& [name, text] : embedded_headers())
    headers = hash_of(text, hash_of(name, headers));
  // Only the library's file name has the patch version.
  return fmt::format("NVRTC {}.{} {} {} headers {:016x}", major, minor, nvrtc().library.file_name(),
                     fmt::join(common_options, " "), headers);
}

/// Writes a file into the folder that ONEPASS_DUMP_KERNELS names, if that is set.
void dump(const std::string& source, const std::string& ending, const std::string& bytes) {
  if (dump_folder() == nullptr) return;
  std::ofstream(
      fmt::format("{}/{:016x}{}", dump_folder(), std::hash<std::string>{}(source), ending))
      << bytes;
}

/// Compiles the whole source, or one `part` that must then be linked.
std::string translate(const std::string& source, int architecture, std::optional<int> part) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : embedded_headers()) {
    // Public headers are included by their installed names.
    constexpr std::string_view folder = "reductions/include/";
    names.push_back(name + (std::string_view(name).starts_with(folder) ? folder.size() : 0));
    texts.push_back(text);
  }
  nvrtcProgram program = nullptr;
  check(nvrtc().create(&program, source.c_str(), "onepass_sample.cu",
                       static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(Nvrtc::destroy)> owner(&program, nvrtc().destroy);

  const int known = compile_target(architecture);
  const bool exact = known == architecture;
  const std::string target = fmt::format("-arch={}_{}", exact ? "sm" : "compute", known);
  std::vector options(common_options.begin(), common_options.end());
  options.push_back(target.c_str());
  const std::string choice = fmt::format("-DPART={}", part.value_or(0));
  if (part) options.insert(options.end(), {"-rdc=true", choice.c_str()});
  if (dump_folder() != nullptr) options.push_back("--ptxas-options=-v");
  const nvrtcResult result =
      nvrtc().compile(program, static_cast<int>(options.size()), options.data());
  std::string log = output(program, nvrtc().log_size, nvrtc().log);
  std::erase(log, '\0');
  dump(source, part ? fmt::format("_{}.log", *part) : ".log", log);
  if (result != NVRTC_SUCCESS) {
    throw Error(fmt::format("NVRTC could not compile a kernel for sm_{}:\n{}", architecture,
                            log.substr(0, 2000)));
  }
  return exact ? output(program, nvrtc().cubin_size, nvrtc().cubin)
               : output(program, nvrtc().ptx_size, nvrtc().ptx);
}

std::vector<std::string> translate_parts(const std::string& source, int architecture, int parts) {
  std::vector<std::string> objects(parts);
  std::atomic<int> next = 0;
  std::vector<std::future<void>> threads(std::min(parts, omp_get_num_procs()));
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int part = next++; part < parts; part = next++)
        objects[part] = translate(source, architecture, part);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  return objects;
}

/// Joins the relocatable cubins of a kernel's parts.
std::string link(const Linker& linker, const std::vector<std::string>& objects, int architecture) {
  const std::string target = fmt::format("-arch=sm_{}", architecture);
  const char* option = target.c_str();
  nvJitLinkHandle handle = nullptr;
  check(linker.create(&handle, 1, &option));
  const std::unique_ptr<nvJitLinkHandle, decltype(Linker::destroy)> owner(&handle, linker.destroy);
  for (const std::string& object : objects)
    check(linker.add(handle, NVJITLINK_INPUT_CUBIN, object.data(), object.size(), "part"));
  check(linker.complete(handle));
  return output(handle, linker.size, linker.cubin);
}

}  // namespace

std::string compile(const std::string& source, int architecture, int parts) {
  dump(source, ".cu", source);
  const bool exact = compile_target(architecture) == architecture;
  const Linker* linker = parts > 1 && exact && omp_get_num_procs() > 1 ? find_linker() : nullptr;
  std::string code = linker != nullptr
                         ? link(*linker, translate_parts(source, architecture, parts), architecture)
                         : translate(source, architecture, std::nullopt);
  dump(source, exact ? ".cubin" : ".ptx", code);
  return code;
}

std::string compile_once(const std::string& source, int architecture, int parts) {
  static const std::string compiler = describe_compiler();
  const std::string key = fmt::format("{} sm_{}\n{}", compiler, architecture, source);
  const KernelCache cache = KernelCache::of_user();
  std::string code = dump_folder() == nullptr ? cache.find(key) : "";
  if (code.empty()) cache.keep(key, code = compile(source, architecture, parts));
  return code;
}

}  // namespace onepass::detail
