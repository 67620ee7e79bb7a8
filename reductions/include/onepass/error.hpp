#pragma once

#include <stdexcept>

namespace onepass {

/// Everything the library throws. It never exits or aborts its host.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A fault in what was asked for (an expression, a name, a key), as opposed to one in running it.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace onepass
