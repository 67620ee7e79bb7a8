#pragma once
// The struct behind the opaque onepass_service, and wrappers that turn exceptions into statuses.

#include <exception>
#include <string>
#include <vector>

#include "bindings/c/arguments.hpp"
#include "onepass/service.hpp"
#include "reductions/base/float_mode.hpp"

struct onepass_service {
  bool in_sink = false;  ///< Declared first, since the service's destructor may call its sinks.
  onepass::Service service;
  std::string input_text = {};
  std::vector<onepass::View> views = {};  ///< Kept, so that set_field() does not allocate.

  // Storage for the pointers that calls return.
  std::string state = {};
  std::vector<std::string> names = {};
  std::vector<const char*> name_pointers = {};
};

namespace onepass::detail::c {

/// Keeps the message for onepass_last_error(), and returns the status.
int report(const std::exception& error);

template <class Work>
int guarded(const Work& work) noexcept {
  const DefaultFloatMode mode;
  try {
    work();
    return ONEPASS_OK;
  } catch (const std::exception& error) {
    return report(error);
  }
}

/// Runs `work` on the service behind a handle.
template <class Work>
int with(onepass_service* handle, const Work& work) noexcept {
  return guarded([&] {
    if (given(handle, "the service")->in_sink) throw InputError("a sink may not call its service");
    work(handle->service);
  });
}

}  // namespace onepass::detail::c
