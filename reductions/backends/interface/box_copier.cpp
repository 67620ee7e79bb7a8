#include "reductions/backends/interface/box_copier.hpp"

#include <algorithm>

#include "onepass/error.hpp"
#include "reductions/base/blocks.hpp"

namespace onepass::detail {

void BoxCopier::assign(std::span<const BoxCopy> copies, void* stream) {
  const bool first = jobs.empty();
  jobs.resize(copies.size());
  for (std::size_t i = 0; i < copies.size(); ++i) {
    if (first) axes_.push_back(axes_by_stride(copies[i].to));
    const std::array<int, 3>& axes = axes_[i];
    const auto side = [&](const View& view) -> Job::Side {
      const auto bytes = [&](int axis) { return view.strides[axes[axis]] * size_of(view.type); };
      return {static_cast<char*>(const_cast<void*>(view.data)),
              {bytes(0), bytes(1), bytes(2)},
              view.type};
    };
    const Box& box = copies[i].to.box;
    if (std::ranges::max(box.cells) > INT32_MAX) throw Error("a block is too long; split it");
    const auto cells = [&](int axis) { return static_cast<unsigned>(box.cells[axes[axis]]); };
    jobs[i] = {side(copies[i].from), side(copies[i].to), {cells(0), cells(1), cells(2)}};
    for (std::int64_t cell = 0; first && cell < box.size(); cell += chunk_cells_) {
      const std::int64_t row = cell / cells(0);
      chunks.push_back(
          {static_cast<unsigned>(i),
           {static_cast<unsigned>(cell % cells(0)), static_cast<unsigned>(row % cells(1)),
            static_cast<unsigned>(row / cells(1))},
           static_cast<unsigned>(std::min<std::int64_t>(chunk_cells_, box.size() - cell))});
    }
  }
  if (!jobs.empty()) send_tables(first, stream);
}

}  // namespace onepass::detail
