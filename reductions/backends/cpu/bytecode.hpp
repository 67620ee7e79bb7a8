#pragma once
// What the CPU's interpreter runs: a fused program, with a buffer assigned to each value, and with
// its reductions and stores scheduled between its instructions.

#include <vector>

#include "reductions/backends/cpu/fused_program.hpp"

namespace onepass::detail {

/// A reduction or a store, which consumes the values of the instructions `values` and `second`.
/// Those stay valid only until more instructions run.
struct Consumer {
  int values = -1;
  int second = -1;
  std::size_t ready = 0;  ///< How many instructions must have run.
  int field = -1;         ///< The field that a store writes. A reduction uses the members below.
  Accumulator kind{};
  /// The position in the record of the item for plane 0, or of a scattered reduction's first item.
  Word first_word = 0;
  int words = 0;
  bool scatters = false;
  int own_bins = -1;
  bool negated = false;
  bool overlaps = false;
  bool divides = false;  ///< Its loop does a part of the next instruction.
  int column = -1;       ///< If its keys are planes, which of the Columns' sums or words it uses.
  int bundle = -1;       ///< If it stands for a whole bundle of sums, which.
};

/// Scattered sums with the same keys, which are added together.
struct Bundle {
  std::vector<Consumer> sums;
  Word entries = 0;
  std::size_t first_entry = 0;  ///< Among those of the program's bundles.
};

struct Bytecode : FusedProgram {
  struct Step : Instruction {
    std::size_t buffer = 0;
    int start = 0;    ///< Where a lookup's entries start in the table.
    Entries entries;  ///< The entries of an entry instruction's key.
    bool wraps = false;
    ColumnType column_type = {};  ///< Of a load from a set.
    /// Whether this load is ahead of all others of its field, and so misses the cache.
    bool leads = false;
    /// Whether a store takes this value. A load must then copy it, since another store may
    /// overwrite the field.
    bool stored = false;
    /// Whether only differences take this value, so that its rows need not lie end to end.
    bool takes_any_pitch = true;
    /// Whether this difference is left to the loop of the next, which is its only user.
    bool deferred = false;
    int uses = 0;
    unsigned users_axes = 0;  ///< The axes along which any of its users varies.
    bool is_cheap = false;    ///< Whether repeating it in each cell costs less than avoiding that.

    [[nodiscard]] bool varies(int along) const { return (axes >> along & 1U) != 0; }
    /// A value that varies along one axis or none, such as sin(y), is kept until that index
    /// changes.
    [[nodiscard]] bool is_kept() const { return (axes & (axes - 1)) == 0; }
  };

  /// `first_words` says where the group's items of each kind start, in the record that it fills.
  Bytecode(const Graph& graph, const Table& table, const Group& group,
           const std::vector<Type>& types, const PerKind& first_words,
           const std::vector<NodeId>* earlier_stages = nullptr);

  std::vector<Step> steps;
  std::vector<Consumer> consumers;  ///< Stores come last.
  std::vector<Bundle> bundles;
  std::vector<Bytecode> stages;  ///< A program for each staged value.
  Extent reach;                  ///< In one of those, the offsets at which its value is read.
  Index3 key_strides;
  int leading_field;
  int set;  ///< If it runs over a set, its blocks are that set's tiles.
  std::size_t column_sums = 0;
  std::size_t column_words = 0;
  std::size_t bundled_entries = 0;
  std::size_t buffers = 0;
  /// Whether it has so many loads that copying rows end to end costs more than a longer run saves.
  bool loads_much = false;
  /// How many bytes of each value that the next run loads are prefetched by one overlapping loop.
  int prefetch_bytes = 0;

 private:
  void add_stages(const Graph& graph, const Table& table, const std::vector<Type>& types);
  void form_bundles(const Graph& graph, const Group& group);
  void mark_leading_loads();
  void note_uses();
  void assign_divisions();
  void assign_buffers();
};

}  // namespace onepass::detail
