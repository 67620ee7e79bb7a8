#pragma once
// What an input may ask of the engine. Past each comes an InputError, before the memory is spent.

#include <cstdint>

namespace onepass::detail {

constexpr int max_passes = 64;
/// Operations a cell, in one group.
constexpr int max_instructions = 100000;
/// Cells, along each axis.
constexpr int max_reach = 32;
constexpr int max_level = 63;
constexpr int max_bins = 65536;
constexpr int max_shells = 1 << 20;
/// Of one pass.
constexpr std::int64_t max_record_words = std::int64_t{1} << 24;
/// Of all different bins: a little more than one record can count.
constexpr std::int64_t max_edges = max_record_words + max_record_words / 16;
/// Entries of all results, and of what is computed from them.
constexpr std::int64_t max_values = std::int64_t{1} << 26;

}  // namespace onepass::detail
