#include "reductions/backends/gpu/link.hpp"

#include <fmt/core.h>
#include <nvJitLink.h>

#include <memory>

#include "reductions/base/cuda.hpp"

namespace onepass::detail {
namespace {

struct Linker {
  SharedLibrary library = toolkit_library(CUDART_VERSION / 1000, "nvJitLink", "linking needs it");
  decltype(&nvJitLinkCreate) create = ONEPASS_FIND(library, nvJitLinkCreate);
  decltype(&nvJitLinkDestroy) destroy = ONEPASS_FIND(library, nvJitLinkDestroy);
  decltype(&nvJitLinkAddData) add = ONEPASS_FIND(library, nvJitLinkAddData);
  decltype(&nvJitLinkComplete) complete = ONEPASS_FIND(library, nvJitLinkComplete);
  decltype(&nvJitLinkGetLinkedCubinSize) size = ONEPASS_FIND(library, nvJitLinkGetLinkedCubinSize);
  decltype(&nvJitLinkGetLinkedCubin) cubin = ONEPASS_FIND(library, nvJitLinkGetLinkedCubin);
};

const Linker& linker() {
  static const Linker loaded;
  return loaded;
}

void check(nvJitLinkResult result) {
  if (result == NVJITLINK_SUCCESS) return;
  throw Error(fmt::format("nvJitLink failed with error {}", static_cast<int>(result)));
}

}  // namespace

bool can_link() {
  try {
    linker();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string link(const std::vector<std::string>& objects, int architecture) {
  const std::string target = fmt::format("-arch=sm_{}", architecture);
  const char* option = target.c_str();
  nvJitLinkHandle handle = nullptr;
  check(linker().create(&handle, 1, &option));
  const std::unique_ptr<nvJitLinkHandle, decltype(Linker::destroy)> owner(&handle,
                                                                          linker().destroy);
  for (const std::string& object : objects)
    check(linker().add(handle, NVJITLINK_INPUT_CUBIN, object.data(), object.size(), "part"));
  check(linker().complete(handle));
  std::size_t size = 0;
  check(linker().size(handle, &size));
  std::string code(size, '\0');
  check(linker().cubin(handle, code.data()));
  return code;
}

}  // namespace onepass::detail
