#pragma once
// Joins the parts of a kernel that were compiled side by side.

#include <string>
#include <vector>

namespace onepass::detail {

/// Whether nvJitLink can be loaded. A machine that only runs kernels may have NVRTC alone.
bool can_link();
/// Takes relocatable cubins. Throws Error.
std::string link(const std::vector<std::string>& objects, int architecture);

}  // namespace onepass::detail
