#pragma once
// Limits on what an input may ask of the engine. Exceeding one throws InputError, before the memory
// is allocated.

#include <cstdint>

namespace onepass::detail {

constexpr int max_passes = 64;
/// Operations for each cell, in one group.
constexpr int max_instructions = 100000;
/// How many cells away a stencil may read, along each axis.
constexpr int max_reach = 32;
constexpr int max_level = 63;
constexpr int max_bins = 65536;
constexpr int max_shells = 1 << 20;
/// The length of one pass's record, without its large maps.
constexpr std::int64_t max_record_words = std::int64_t{1} << 24;
/// The edges of all distinct sets of bins: a little more than one record can count.
constexpr std::int64_t max_edges = max_record_words + max_record_words / 16;
/// Entries of all results, and of what is computed from them, without the large maps.
constexpr std::int64_t max_values = std::int64_t{1} << 26;
/// The same for all large maps, and for one. Memory mostly runs out first, and these keep the
/// positions in tables and in messages within an int.
constexpr std::int64_t max_map_values = std::int64_t{1} << 30;
constexpr std::int64_t max_entries_of_a_map = std::int64_t{1} << 28;
constexpr int max_sets = 256;
constexpr std::int64_t max_points = std::int64_t{1} << 22;
/// Every particle is compared with each of the ids that a diagnostic follows.
constexpr int max_followed_ids = 1024;
/// A GPU's tile keeps a cell's place along a wrapped axis in 16 bits.
constexpr std::int64_t max_period = 65535;

}  // namespace onepass::detail
