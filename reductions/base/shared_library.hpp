#pragma once

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <string>

#include "onepass/error.hpp"

namespace onepass::detail {

/// A library that is loaded at run time, because only some programs need it. It is never unloaded.
/// Every member throws Error if it fails.
class SharedLibrary {
 public:
  /// A `private_copy` has global variables of its own, apart from any copy that the host uses.
  SharedLibrary(const std::string& name, const std::string& user, bool private_copy = false)
      : handle_(private_copy ? dlmopen(LM_ID_NEWLM, name.c_str(), RTLD_NOW)
                             : dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Error(user + ", which cannot be loaded: " + dlerror());
  }

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) throw Error(dlerror());
    return reinterpret_cast<Function*>(symbol);
  }

  /// The library's file, with symbolic links resolved.
  [[nodiscard]] std::filesystem::path path() const {
    link_map* map = nullptr;
    if (dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) throw Error(dlerror());
    std::error_code gone;
    return std::filesystem::canonical(map->l_name, gone);
  }

  [[nodiscard]] std::string file_name() const { return path().filename(); }

 private:
  void* handle_;
};

/// Looks up a function, with the type that the library's header declares.
#define ONEPASS_FIND(library, function) (library).find<decltype(function)>(#function)

}  // namespace onepass::detail
