#include "reductions/backends/cpu/bundles.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "reductions/base/simd.hpp"

namespace onepass::detail {
namespace {

constexpr int bundle_lanes = tuning::bundled_sums;
/// The terms of this many cells are transposed at a time, so that they stay in the L1 cache.
constexpr int transposed_cells = 128;

Word* item_in(Word* record, const Bundle& bundle, std::size_t lane, Word entry) {
  return record + bundle.sums[lane].first_word + entry * sum_words;
}

void drain_entry(Bundles::Sums& sums, Word* record, const Bundle& bundle, Word entry) {
  for (int lane = 0; lane < std::ssize(bundle.sums); ++lane)
    sums.drain(lane, item_in(record, bundle, lane, entry));
}

void open_entry(Bundles::Sums& sums) {
  for (int lane = 0; lane < bundle_lanes; ++lane) sums.open(lane, 0);
}

/// Puts each cell's terms side by side. The empty asm statement keeps the compiler from taking
/// several cells at once, for which it would spend twice as long on shuffles.
ONEPASS_INLINE void transpose_terms(int cells, const Bundles::Terms terms, int start, double* out) {
  using Four [[gnu::vector_size(32)]] = double;
  for (Word cell = start; cell < start + cells; ++cell) {
    for (int lane = 0; lane < bundle_lanes; lane += 4, out += 4) {
      const Four four{terms[lane][cell], terms[lane + 1][cell], terms[lane + 2][cell],
                      terms[lane + 3][cell]};
      std::memcpy(out, &four, sizeof four);
    }
    asm volatile("");
  }
}

ONEPASS_INLINE void add_cell(Bundles::Sums& __restrict sums, const double* __restrict terms,
                             Bits* __restrict sizes) {
#pragma GCC unroll 1
  for (int lane = 0; lane < bundle_lanes; ++lane) sizes[lane] |= sums.add(lane, terms[lane]);
}

ONEPASS_SIMD_CLONES void add_bundled(const Bundle& bundle, Bundles::Sums* sums, int* counts,
                                     Word* record, int cells, const Bundles::Terms& terms,
                                     const double* entries) {
  for (int start = 0; start < cells; start += transposed_cells) {
    const int n = std::min(transposed_cells, cells - start);
    alignas(64) double of_cells[transposed_cells * bundle_lanes];
    alignas(64) Bits sizes[bundle_lanes] = {};
    int places[transposed_cells];
    transpose_terms(n, terms, start, of_cells);
    for (int i = 0; i < n; ++i) places[i] = static_cast<int>(entries[start + i]);
    // Neighbouring cells often share an entry and would wait for each other, so the loop leaps.
    constexpr int leap = 8;
    for (int first = 0; first < leap; ++first) {
      for (Word i = first; i < n; i += leap) {
        const int entry = places[i];
        if (++counts[entry] > anchored_capacity) [[unlikely]] {
          drain_entry(sums[entry], record, bundle, entry);
          counts[entry] = 1;
        }
        add_cell(sums[entry], of_cells + i * bundle_lanes, sizes);
      }
    }
    for (int lane = 0; lane < std::ssize(bundle.sums); ++lane) {
      if (!Bundles::Sums::is_misfit(sizes[lane])) continue;
      const double* own = terms[lane] + start;
      for (int i = 0; i < n; ++i)
        sums[places[i]].make_up_for(lane, own[i], item_in(record, bundle, lane, places[i]));
      for (int i = 0; i < n; ++i)
        sums[places[i]].make_room_for(lane, own[i], item_in(record, bundle, lane, places[i]));
    }
  }
}

}  // namespace

void Bundles::reserve(const Bytecode& bytecode) {
  if (bytecode.bundled_entries <= sums_.size()) return;
  sums_.resize(bytecode.bundled_entries);
  counts_.resize(bytecode.bundled_entries);
  std::ranges::for_each(sums_, open_entry);
}

void Bundles::start(const Bytecode& bytecode, Word* record) {
  bytecode_ = &bytecode;
  record_ = record;
}

void Bundles::add(const Bundle& bundle, int cells, Terms terms, const double* entries) {
  static constexpr std::array<double, tuning::run_length> zeros{};
  std::fill(terms.begin() + std::ssize(bundle.sums), terms.end(), zeros.data());
  used_ = true;
  add_bundled(bundle, &sums_[bundle.first_entry], &counts_[bundle.first_entry], record_, cells,
              terms, entries);
}

void Bundles::drain() {
  if (!std::exchange(used_, false)) return;
  for (const Bundle& bundle : bytecode_->bundles) {
    for (Word entry = 0; entry < bundle.entries; ++entry) {
      if (std::exchange(counts_[bundle.first_entry + entry], 0) == 0) continue;
      drain_entry(sums_[bundle.first_entry + entry], record_, bundle, entry);
      open_entry(sums_[bundle.first_entry + entry]);
    }
  }
}

}  // namespace onepass::detail
