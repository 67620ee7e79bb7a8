#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "onepass/error.hpp"
#include "onepass/view.hpp"

namespace onepass {
namespace detail {

template <class Array>
const auto* first_element(const Array& array) {
  if constexpr (requires { array.data_handle(); }) {
    return array.data_handle();
  } else {
    return array.data();
  }
}

/// `otherwise` if the array does not tell.
template <class Array>
std::size_t rank_of(const Array& array, std::size_t otherwise) {
  if constexpr (requires { array.rank(); }) {
    return static_cast<std::size_t>(array.rank());
  } else if constexpr (requires { Array::rank; }) {
    return static_cast<std::size_t>(Array::rank);
  } else {
    return otherwise;
  }
}

}  // namespace detail

/// Views anything with data() or data_handle(), extent(i) and stride(i) in elements, such as a
/// Kokkos view or an mdspan. `axes` names its one to three indices in turn: "zyx" for a(k, j, i),
/// "xy" for a(i, j). It includes `ghosts` cells on both sides, and `first` is the global index of
/// the first cell inside them; both are in x, y, z order. Throws InputError if these do not fit.
template <class Array>
View strided_view(Memory memory, const Array& array, std::string_view axes,
                  const Index3& first = {}, const Index3& ghosts = {}) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError("an array with the axes '" + std::string(axes) + "': " + cause);
  };
  const auto is_axis = [&](char letter) {
    return letter >= 'x' && letter <= 'z' && std::ranges::count(axes, letter) == 1;
  };
  if (axes.empty() || !std::ranges::all_of(axes, is_axis)) {
    refuse("name its one to three indices by x, y and z, each once at most");
  }
  if (const std::size_t rank = detail::rank_of(array, axes.size()); rank != axes.size()) {
    refuse("its rank is " + std::to_string(rank) + "; each index needs an axis");
  }

  const auto* const data = detail::first_element(array);
  View view = dense_view(memory, data, {first, {1, 1, 1}});
  view.ghosts = ghosts;
  std::int64_t offset = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const char letter = "xyz"[axis];
    const std::size_t index = axes.find(letter);
    const bool has = index != std::string_view::npos;
    const std::int64_t extent = has ? static_cast<std::int64_t>(array.extent(index)) : 1;
    if (ghosts[axis] < 0 || ghosts[axis] > extent / 2) {
      refuse(std::to_string(ghosts[axis]) + " ghost cells on both sides of " + letter +
             " do not fit its extent of " + std::to_string(extent));
    }
    view.box.cells[axis] = extent - 2 * ghosts[axis];
    view.strides[axis] = has ? static_cast<std::int64_t>(array.stride(index)) : 0;
    offset += ghosts[axis] * view.strides[axis];
  }
  if (data != nullptr && view.box.size() > 0) view.data = data + offset;
  return view;
}

}  // namespace onepass
