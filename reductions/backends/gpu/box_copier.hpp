#pragma once

#include <memory>

#include "reductions/backends/interface/box_copier.hpp"

namespace onepass::detail {

std::unique_ptr<BoxCopier> make_gpu_copier();

}  // namespace onepass::detail
