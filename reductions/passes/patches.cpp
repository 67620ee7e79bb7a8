#include "reductions/passes/patches.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "reductions/base/boxes.hpp"
#include "reductions/base/parallel.hpp"

namespace onepass::detail {
namespace {

/// The entries that a block adds to, in a group and in those that continue it.
std::optional<Box> touched_by(const Graph& graph, std::span<const Group> groups,
                              const Blocks& blocks, std::size_t block) {
  std::optional<Box> touched;
  for (const Group& group : groups) {
    const Box cells = group.visited(graph, blocks, block);
    if (cells.size() == 0) continue;
    Box entries{{}, {1, 1, 1}};
    for (int side = 0; side < 2; ++side) {
      const NodeId key = group.keys[1 - side];
      const int axis = graph.axis_of(key);
      const Word ratio = blocks.level(block).ratio[axis];
      const Word first = floor_divide(cells.first[axis], ratio);
      entries.first[side] = first + graph.entries(key).first;
      entries.cells[side] =
          floor_divide(cells.first[axis] + cells.cells[axis] - 1, ratio) - first + 1;
    }
    touched = touched ? enclosing(*touched, entries) : entries;
  }
  return touched;
}

/// Blocks that touch the same entries share a patch. Other patches may overlap, so if one around
/// them all is no larger, that takes their place.
Patches find_patches(const Graph& graph, std::span<const Group> groups, const Blocks& blocks) {
  Patches patches;
  std::map<std::pair<Index3, Index3>, std::size_t> numbers;
  std::vector<std::size_t> patch_of(blocks.boxes.size());
  Box around;
  for (std::size_t block = 0; block < blocks.boxes.size(); ++block) {
    const std::optional<Box> box = touched_by(graph, groups, blocks, block);
    if (!box) continue;
    const auto [known, added] = numbers.try_emplace({box->first, box->cells}, numbers.size());
    patch_of[block] = known->second;
    if (!added) continue;
    around = patches.boxes.empty() ? *box : enclosing(around, *box);
    patches.boxes.push_back(*box);
    patches.entries += box->size();
  }
  patches.places.resize(blocks.boxes.size());
  if (patches.boxes.empty()) return patches;
  if (around.size() <= patches.entries) {
    patches.boxes = {around};
    patches.entries = around.size();
    std::ranges::fill(patch_of, 0);
  }
  const Keys& keys = groups[0].keys;
  std::vector<EntryPlace> places;
  Word start = 0;
  for (const Box& box : patches.boxes) {
    EntryPlace& place = places.emplace_back();
    place.strides[graph.axis_of(keys[0])] = box.cells[0];
    place.strides[graph.axis_of(keys[1])] = 1;
    place.first = start + (graph.entries(keys[0]).first - box.first[1]) * box.cells[0] +
                  graph.entries(keys[1]).first - box.first[0];
    start += box.size();
  }
  std::ranges::transform(patch_of, patches.places.begin(),
                         [&](std::size_t i) { return places[i]; });
  return patches;
}

/// How many entries of a patch come before this entry of its map.
Word entries_before(const Box& patch, Word columns, Word entry) {
  const Word row = entry / columns - patch.first[1];
  if (row < 0) return 0;
  if (row >= patch.cells[1]) return patch.size();
  return row * patch.cells[0] +
         std::clamp<Word>(entry % columns - patch.first[0], 0, patch.cells[0]);
}

}  // namespace

PatchRecord::PatchRecord(const Graph& graph, const Pass& pass, const Blocks& blocks) {
  std::shared_ptr<const Patches> last;
  for (auto group = pass.groups.begin(); group != pass.groups.end();) {
    const auto end = std::find_if_not(group + 1, pass.groups.end(), std::mem_fn(&Group::continues));
    Part part;
    if (group->shared_out) {
      Patches patches = find_patches(graph, {group, end}, blocks);
      if (!last || *last != patches) last = std::make_shared<Patches>(std::move(patches));
      part = {last, words};
      words += last->entries * record_words(group->count);
    }
    parts.insert(parts.end(), end - group, part);
    group = end;
  }
}

PatchPiece::PatchPiece(const Box& patch, Word columns, const EntryRange& owned)
    : patch_(patch), columns_(columns), first_owned_(owned.first) {
  within.first = entries_before(patch, columns, owned.first);
  within.count = entries_before(patch, columns, owned.end()) - within.first;
}

void PatchPiece::merge(Accumulator kind, const Word* items, Word* owners_items) const {
  const Word words = words_of(kind);
  const Word length = patch_.cells[0];
  in_parallel(within.count, tuning::words_worth_threads / words, [&](Word first, Word end) {
    for (PerKind run; first < end; first += run[kind]) {
      const Word row = (within.first + first) / length;
      const Word column = (within.first + first) % length;
      const Word entry = (patch_.first[1] + row) * columns_ + patch_.first[0] + column;
      run[kind] = std::min(length - column, end - first);
      merge_records(run, owners_items + (entry - first_owned_) * words, items + first * words);
    }
  });
}

}  // namespace onepass::detail
