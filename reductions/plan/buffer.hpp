#pragma once

#include <cstddef>
#include <string>

#include "onepass/options.hpp"
#include "onepass/view.hpp"

namespace onepass::detail {

enum class Lifetime {
  borrowed,    ///< The host's memory, such as a field.
  temporary,   ///< Needed from the first step that uses it to the last. Others may then reuse it.
  persistent,  ///< Kept from run to run by the step that owns it, as records and results are.
};

/// Memory that the steps of a plan read or write.
struct Buffer {
  std::string name;
  Lifetime lifetime = Lifetime::temporary;
  Backend backend = Backend::cpu;  ///< The processor that must be able to reach it.
  Memory memory = Memory::host;
  std::size_t bytes = 0;
  /// A step may leave this buffer's contents in another instead, which then has to live as long.
  const Buffer* may_lie_in = nullptr;

  // The workspace sets these for a temporary buffer.
  std::size_t offset = 0;
  char* data = nullptr;
};

}  // namespace onepass::detail
