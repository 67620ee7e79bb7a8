#pragma once

#include <cstdint>
#include <type_traits>

#include "onepass/grid.hpp"

namespace onepass {

enum class Type { float64, float32, int32 };
enum class Memory { host, device };
/// Which index is contiguous: x as in Fortran's a(i,j,k) and C's a[k][j][i], or z as in a[i][j][k].
enum class Order { x_fastest, z_fastest };

/// One block of one field. The memory is borrowed, and written only as a store's destination.
struct View {
  /// Points to the cell `box.first`, so ghost cells lie before it.
  const void* data = nullptr;
  Type type = Type::float64;
  Memory memory = Memory::host;
  Box box;
  /// In elements. Any values do, so padding and interleaved components need no copy.
  Index3 strides{0, 0, 0};
  /// Cells that may be read on both sides of the box.
  Index3 ghosts{0, 0, 0};

  bool operator==(const View&) const = default;
};

/// Views a dense array that holds `box` and its ghost cells. `array` is its first element.
template <class T>
View dense_view(Memory memory, const T* array, const Box& box, const Index3& ghosts = {},
                Order order = Order::x_fastest) {
  static_assert(std::is_same_v<T, double> || std::is_same_v<T, float> ||
                std::is_same_v<T, std::int32_t>);
  View view{.memory = memory, .box = box, .ghosts = ghosts};
  if constexpr (!std::is_same_v<T, double>) {
    view.type = std::is_same_v<T, float> ? Type::float32 : Type::int32;
  }
  std::int64_t stride = 1;
  std::int64_t offset = 0;
  for (int i = 0; i < 3; ++i) {
    const int axis = order == Order::x_fastest ? i : 2 - i;
    view.strides[axis] = stride;
    offset += ghosts[axis] * stride;
    stride *= box.cells[axis] + 2 * ghosts[axis];
  }
  view.data = array == nullptr ? nullptr : array + offset;
  return view;
}

}  // namespace onepass
