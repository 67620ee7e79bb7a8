#pragma once

#include <vector>

namespace onepass::detail {

/// A source file that cmake/Embed.cmake has copied into the program.
struct EmbeddedFile {
  const char* name;
  const char* text;
};

}  // namespace onepass::detail
