#pragma once

#include <cstdlib>
#include <string_view>

#include "onepass/service.hpp"

namespace onepass::test {

/// Aborts on any error but an InputError, and on a message that could drive a terminal.
template <class Work>
void refuses_cleanly(const Work& work) {
  static const int started = MPI_Init(nullptr, nullptr);
  if (started != MPI_SUCCESS) std::abort();
  try {
    work();
  } catch (const InputError& error) {
    for (const unsigned char c : std::string_view(error.what())) {
      if (c < ' ' && c != '\n') std::abort();
    }
  }
}

}  // namespace onepass::test
