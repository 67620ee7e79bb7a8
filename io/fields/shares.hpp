#pragma once
// How the ranks divide a dataset. Each writes one unbroken stretch, its share, that starts on a
// page of the file. So no two ranks write to one page, which network file systems would not
// survive.

#include <span>

#include "io/hdf5/hdf5.hpp"
#include "onepass/view.hpp"

namespace onepass::detail::io {

/// So many values fill whole pages, whatever their type.
inline constexpr std::int64_t share_unit = page_bytes / sizeof(float);

class Shares {
 public:
  Shares() = default;
  Shares(const Shares&) = delete;
  Shares& operator=(const Shares&) = delete;
  virtual ~Shares() = default;

  /// Collective. Fills `share`, which is host memory that the back end can reach, with values of
  /// `type`. `pieces` hold doubles. On a GPU they are read after the work that is queued on
  /// `stream`. It may throw on only some ranks, but then leaves no others waiting.
  virtual void copy(std::span<const View> pieces, char* share, Type type, void* stream) = 0;

  hdf5::Shape shape;       ///< Of the dataset.
  std::int64_t first = 0;  ///< Where this rank's share starts among the dataset's values.
  std::int64_t size = 0;   ///< It may be 0.
};

}  // namespace onepass::detail::io
