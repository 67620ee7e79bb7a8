#pragma once

#include "onepass/input.hpp"

namespace onepass::detail {

/// Reads one member of an input's `points`.
Points points_of(const Entry& entry);

}  // namespace onepass::detail
