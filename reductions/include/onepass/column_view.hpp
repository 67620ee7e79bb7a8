#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "onepass/view.hpp"

namespace onepass {

/// A bool is a uint8.
enum class ColumnType {
  float64,
  float32,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64
};

template <class T>
constexpr ColumnType column_type() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 8 ? ColumnType::float64 : ColumnType::float32;
  const ColumnType narrowest = std::is_signed_v<T> ? ColumnType::int8 : ColumnType::uint8;
  return static_cast<ColumnType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}

/// One column of one tile of particles. The memory is borrowed, and never written.
struct ColumnView {
  const void* data = nullptr;  ///< The first particle's value.
  std::int64_t count = 0;
  std::int64_t stride = 0;  ///< In bytes, from one particle's value to the next.
  ColumnType type = ColumnType::float64;
  Memory memory = Memory::host;

  bool operator==(const ColumnView&) const = default;
};

/// Views an array. For a member of an array of structs, give the size of the struct as the stride.
template <class T>
ColumnView column_view(Memory memory, const T* first, std::int64_t count,
                       std::int64_t stride = sizeof(T)) {
  return {first, count, stride, column_type<T>(), memory};
}

}  // namespace onepass
