#pragma once
// The few CUDA calls that the package makes itself. In a build without CUDA they do nothing.

#include <functional>
#include <memory>

namespace onepass::detail::python {

/// A CUDA event: a point in a stream's work.
using Marker = std::shared_ptr<void>;

/// Runs `work` with that GPU as the current one. A negative number changes nothing.
void on_device(int device, const std::function<void()>& work);
/// Marks the end of the work that is on the stream now.
Marker mark(void* stream);
bool has_passed(const Marker& marker);
void wait_for(const Marker& marker);

}  // namespace onepass::detail::python
