#pragma once

#include <functional>
#include <map>

#include "reductions/base/blocks.hpp"
#include "reductions/plan/buffer.hpp"

namespace onepass::detail {

/// Where the values of one box lie in a temporary buffer.
struct Placement {
  std::size_t offset = 0;  ///< In bytes, of the box's first cell.
  View view;               ///< Its pointer is set once the buffer has memory.

  /// The same memory as a view of a box within this one.
  [[nodiscard]] Placement part(const Box& box) const;
};

/// Makes room at the end of a buffer for a dense box, with its axes in this order from the fastest,
/// and with a margin around it. Throws InputError for a size that no memory could hold.
Placement append_box(Buffer& buffer, const Box& box, Type type, const std::array<int, 3>& axes,
                     const Extent& margin = {});

/// What a step runs over: a list of boxes, with a view of each field in each. The boxes may hold
/// the cells of a grid, the modes of a transform or the elements of an array, and no back end can
/// tell which. A field's views are the host's, or lie in one of the plan's temporary buffers.
class Domain {
 public:
  /// Its boxes and views are those of `host`, and follow every change of those views.
  Domain(std::string name, const Blocks* host, std::vector<const Buffer*> buffers);
  /// It has boxes of its own.
  Domain(std::string name, Blocks own, std::vector<const Buffer*> buffers = {});

  /// Puts a field in a temporary buffer, with a placement for each box.
  void place(int field, const Buffer& buffer, std::vector<Placement> placements);
  /// Points a field of a domain with one box at other memory, until its buffer moves.
  void redirect(int field, const void* data);
  /// Sets Blocks::periods.
  void wrap(const Index3& periods) { own_.periods = periods; }
  [[nodiscard]] const Index3& periods() const { return own_.periods; }

  /// The boxes, with the views as they are now. It allocates only the first time.
  const Blocks& blocks();
  /// The same boxes and levels, but perhaps with other views.
  [[nodiscard]] const Blocks& layout() const { return host_ != nullptr ? *host_ : own_; }
  [[nodiscard]] const Buffer* buffer(int field) const { return buffers_.at(field); }

  /// What a description of the plan calls a region of it, such as "the cells".
  std::function<std::string(const Region&)> describe;

 private:
  struct Placed {
    std::vector<Placement> placements;
    const char* data = nullptr;  ///< Where the buffer was when the views were made.
  };

  const Blocks* host_ = nullptr;
  std::uint64_t host_version_ = 0;
  Blocks own_;
  std::vector<const Buffer*> buffers_;  ///< For each field.
  std::map<int, Placed> placed_;
};

}  // namespace onepass::detail
