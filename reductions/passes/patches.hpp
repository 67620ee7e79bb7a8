#pragma once
// The entries of a shared map that one rank adds to. A block of 64 x 32 x 16 cells touches 64 x 32
// entries of a map along x and y. Such a rectangle is a patch, and the rank has items only for its
// patches.

#include <memory>
#include <vector>

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// The cell with the level-0 index i adds to item `first` + i · `strides`.
struct EntryPlace {
  Word first = 0;
  Index3 strides{};

  bool operator==(const EntryPlace&) const = default;
};

/// The patches of one group on this rank. Their items lie one patch after another, and row by row.
struct Patches {
  /// Each has the entries of the map's last key along x, and those of its first key along y.
  std::vector<Box> boxes;
  std::vector<EntryPlace> places;  ///< One for each block.
  Word entries = 0;                ///< Of all the boxes.

  bool operator==(const Patches&) const = default;
};

/// This rank's items of the groups that a pass shares out.
struct PatchRecord {
  /// One for each of the pass's groups, with no patches unless it is shared out. A group that
  /// continues another has the same part.
  struct Part {
    std::shared_ptr<const Patches> patches;
    Word first_word = 0;

    /// Where the items of a group's reduction start. `number` counts those of one kind.
    [[nodiscard]] Word word_of(const Group& group, Accumulator kind, Word number) const {
      return first_word + patches->entries * detail::word_of(group.count, kind, number);
    }
  };

  PatchRecord(const Graph& graph, const Pass& pass, const Blocks& blocks);

  std::vector<Part> parts;
  Word words = 0;
  Word* data = nullptr;  ///< In host memory. It is set before each launch.
};

/// The items of a patch that belong to one owner. They are consecutive within the patch.
struct PatchPiece {
  /// The map has `columns` entries along its last key.
  PatchPiece(const Box& patch, Word columns, const EntryRange& owned);

  /// Merges the piece's items into those of its owner's whole range.
  void merge(Accumulator kind, const Word* items, Word* owners_items) const;

  EntryRange within;  ///< Among the patch's entries.

 private:
  Box patch_;
  Word columns_;
  Word first_owned_;
};

}  // namespace onepass::detail
