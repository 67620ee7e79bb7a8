#pragma once

#include <cfenv>

namespace onepass::detail {

/// Sets the default floating-point mode for a scope: round to nearest, keep subnormal numbers and
/// trap nothing. It restores the host's modes and flags at the end. Every public call and every
/// worker thread holds one.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    fegetmode(&modes_);
    std::fegetexceptflag(&flags_, FE_ALL_EXCEPT);
    fesetmode(FE_DFL_MODE);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    // Setting flags takes far longer than all the rest.
    if (std::fetestexcept(FE_ALL_EXCEPT) != raised_) std::fesetexceptflag(&flags_, FE_ALL_EXCEPT);
    fesetmode(&modes_);
  }

 private:
  femode_t modes_{};
  std::fexcept_t flags_{};
  int raised_ = std::fetestexcept(FE_ALL_EXCEPT);
};

}  // namespace onepass::detail
