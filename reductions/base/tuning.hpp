#pragma once
// The engine's tuning numbers. None changes a reproducible result. Those of the GPU are for an
// H100.

namespace onepass::detail::tuning {

// The queue.

/// How many samples may be in flight: enough to tolerate a rank that lags by a few steps.
constexpr int queue_depth = 4;
/// How many compiled plans a service keeps for its outputs, and as many for its stores.
constexpr int kept_jobs = 32;
/// Records are padded to one size, up to this many words, so that ranks which disagree on what is
/// due still call matching all-reduces. Beyond this size, bandwidth would cost more than latency.
constexpr int padded_record_words = 4096;
/// A result with this many entries is copied only if it has to be. On a single GPU, its time
/// functions stay there.
constexpr int entries_of_a_large_result = 1024;
/// A result with this many stays on a single GPU until the host asks for it.
constexpr int entries_of_a_held_result = 16384;
/// A map with this many is shared out among the ranks.
constexpr int entries_of_a_large_map = 16384;
/// Reductions of such maps are sent together until they make this many words for one owner.
constexpr int words_in_a_round = 1 << 18;
/// A plan is huge if the items of its large maps, on all ranks together, have more words than this.
/// It then spares memory at some cost in time.
constexpr int words_of_a_huge_plan = 1 << 24;
/// For less memory than this, a service does not look whether it is free.
constexpr int bytes_worth_a_check = 128 << 20;

// The planner.

/// How many of a GPU thread's 255 registers accumulators and fields may take. Arithmetic gets the
/// rest.
constexpr int register_budget = 190;
/// The same for a chain, whose arithmetic needs fewer, since it has no stencils and only one index.
constexpr int chain_register_budget = 216;
/// A pointer, a stride, and a value that was loaded ahead.
constexpr int registers_per_field = 6;
/// The constants that find a bin, for a reduction that is scattered over bins.
constexpr int registers_per_binning = 6;
/// What each further reduction with the same bins takes.
constexpr int registers_per_scattered_value = 4;
/// The shared memory for a group's scattered reductions. It leaves room for a second thread block.
constexpr int scatter_bytes = 110 << 10;
/// The most that is spent where less would do, as on a table that holds only some of the entries.
/// It leaves room for four thread blocks.
constexpr int small_scatter_bytes = 54 << 10;
/// If a pass's record is longer, the whole GPU packs and evaluates it, and not one thread block.
constexpr int most_words_without_epilogue = 4096;
/// A value is cached if this many later passes read it. Each takes a field's worth of memory, so
/// none is cached if there are more than the second number.
constexpr int passes_worth_a_cache = 3;
constexpr int most_cached_values = 3;
/// One pass stores at most this many arguments of spectra, and only as many as take this many bytes
/// on all ranks together. It always stores one.
constexpr int most_stored_arguments = 8;
constexpr int stored_argument_bytes = 1 << 30;

// GPU kernels.

constexpr int warp_threads = 32;
constexpr int block_threads = 256;
constexpr int block_warps = block_threads / warp_threads;
/// The threads of a tiled group lie in rows of this length, each of which is one coalesced read.
constexpr int tile_width = warp_threads;
/// In two dimensions they all lie in one row, if the blocks are at least this wide.
constexpr int least_cells_in_a_tile_row = 192;
/// How many loads a thread keeps in flight, if its arithmetic is short enough to unroll. A load
/// cannot move past a store, so a group that stores loads more at once, as does one over flat
/// arrays.
constexpr int loads_in_flight = 4;
constexpr int loads_between_stores = 8;
/// The most instructions in an unrolled loop.
constexpr int unrolled_instructions = 320;
/// How many instructions one addition to an accumulator counts as.
constexpr int instructions_per_reduction = 14;
/// How many instructions take about as long as reading one field.
constexpr double instructions_per_read = 50;
/// An interpolation's read of one value takes about as long as reading this many fields in order.
constexpr double cost_of_a_gather = 4;
/// A march with long arithmetic prefetches the cell this many steps ahead into the L2 cache.
constexpr int cache_lead = 4;
/// A group prefetches at most this many values of a cell, to spare registers.
constexpr int most_prefetched = 16;
/// Metrics that are fetched before any arithmetic; more would take too many registers.
constexpr int most_early_metrics = 6;
/// How many sums share one range check. A larger number saves branches, but holds more terms in
/// registers.
constexpr int sums_per_check = 5;
/// With fewer reproducible sums than this, a march takes its cells one by one.
constexpr int sums_worth_pairs = 6;
/// Prefetched values stay in registers if they, the accumulators and the fields take at most this
/// many.
constexpr int registers_with_prefetch = 160;
/// How many divisions and square roots share one check of their operands, as with sums_per_check.
constexpr int most_quick_operations = 10;
/// A group is not tiled if a thread would stage more cells of a plane than the first number, or a
/// cell more values than the second.
constexpr int most_staged_per_thread = 4;
constexpr int most_staged = 32;
/// How many values along single axes a tile keeps in shared memory.
constexpr int most_line_values = 24;
/// Without __launch_bounds__, the compiler gives too few registers to a group that needs more than
/// `light_registers`. A tiled group that needs up to `middling_registers` is limited to 128, so
/// that a second thread block can work while the first waits at a barrier. So is a group that
/// only scatters.
constexpr int light_registers = 60;
constexpr int middling_registers = 120;
/// Lanes that add to one word of shared memory are serialised, so a scattered sum has up to this
/// many copies of each slot.
constexpr int most_slot_copies = 8;
/// How many scattered sums share one check of their slots' tags.
constexpr int slots_per_check = 4;
/// A thread block pauses to give slots of shared memory to the values that missed. It first does so
/// after this many steps. Each later interval is four times as long, up to the second number.
constexpr unsigned first_drain_interval = 2;
constexpr unsigned longest_drain_interval = 32;
/// Values that each thread of a box copy loads before it stores the first.
constexpr int copies_in_flight = 4;
/// A kernel with heavy groups and more bodies than this is compiled in parallel parts, and linked.
constexpr int bodies_compiled_together = 4;
/// Log bins are estimated in single precision if that errs by at most this part of a bin.
constexpr double roughest_estimate = 1.0 / 256;

// GPU launches.

/// Starting a march costs about as much as this many steps of it.
constexpr double march_overhead = 6;
/// The relative speed of a thread block that spans several keys, and so commits thread by thread.
constexpr double unmerged_speed = 0.7;
/// The same, if each warp has one key and commits once.
constexpr double warp_merged_speed = 0.8;
/// A group whose table in shared memory cannot hold every bin gets rows of at most this many
/// threads. Its thread blocks then cover compact boxes, in which a smooth field meets fewer of the
/// bins.
constexpr int compact_row = 32;
/// With several waves of thread blocks, faster multiprocessors take more of the work. But each
/// thread block has a cost to start, so it needs enough units.
constexpr double most_waves = 16;
constexpr double least_units_in_a_wave = 256;
/// The slabs along walls take this many waves. Their steps differ in speed, since a row may be only
/// two cells long, and short tasks even that out.
constexpr double waves_at_walls = 2;
/// A pass that only stores has no totals to merge, and gains from short tasks.
constexpr double least_units_in_a_storing_wave = 8;
constexpr double most_storing_waves = 64;
/// A limit on the thread blocks of each multiprocessor, if every group scatters. They all commit to
/// the same words, so more would lose more at the end than they gain.
constexpr int most_counting_blocks = 4;
/// How often the host polls a record in its own memory for each query of the event, which is slow.
constexpr unsigned looks_between_queries = 4096;
/// How many loaded kernels a process keeps.
constexpr int kept_kernels = 256;
/// The largest buffer that is recycled from one chain to the next.
constexpr int recycled_bytes = 1 << 20;
/// The size of the cache on disk, which is enough for some thousands of kernels.
constexpr int cached_kernel_bytes = 256 << 20;
/// Formulas with more entries than this get a launch of their own.
constexpr int entries_for_one_block = 1024;
/// Fourier transforms take this much data at a time, so that it stays in the L2 cache between
/// steps.
constexpr int transformed_bytes = 17 << 20;
/// Along an axis that a spectrum only sums over, the transform adds up the power of this many rows
/// or planes. A GPU's thread takes them in turn, with the second number of loads in flight. These
/// sums are rounded, so the first number and transformed_bytes change a spectrum's last bits.
constexpr int summed_lines = 32;
constexpr int modes_in_flight = 8;
/// The rows of a spectrum's argument start at multiples of this many doubles, where the transform
/// allows it. Memory is slow to write a part of such a piece.
constexpr int row_alignment = 8;

// The CPU.

/// The CPU's values for register_budget and scatter_bytes. A group then reads at most 250 fields,
/// whose runs fill an L2 cache of 1 MiB, and its scattered reductions take half of that.
constexpr int cpu_group_budget = 1500;
constexpr int cpu_scatter_bytes = 512 << 10;
/// The cells that the interpreter takes at once. Longer runs cost less dispatch, but keep fewer of
/// a program's values in L1.
constexpr int run_length = 512;
/// Rows at least this long are read in place, one at a time, unless a group has the second number
/// of reductions and stores for each load. Other rows are copied end to end, to make a longer run.
constexpr int row_worth_a_run = 192;
constexpr int consumers_worth_a_copy = 2;
/// Below this many cells, waking the threads costs more than they save.
constexpr int cells_worth_threads = 16384;
/// The same for the words of a record that are cleared, copied or merged.
constexpr int words_worth_threads = 32768;
/// The same for the operations of a formula, and how many of those the rounding of a sum counts as.
constexpr int steps_worth_threads = 8192;
constexpr int steps_in_a_rounding = 8;
/// A thread's share of the cells is cut into pieces of at least this many, which idle threads can
/// steal. The second number limits the pieces of a share.
constexpr int cells_in_piece = 32768;
constexpr int most_pieces = 64;
/// A group with a longer record is cut by its planes, so that no thread needs a copy of the record.
constexpr int most_copied_words = 65536;
/// For rows shorter than this, starting a loop costs more than running it.
constexpr int short_row = 33;
/// Shorter rows that have an entry each are gathered from several planes into a run with one entry.
constexpr int row_worth_an_entry = 128;
/// How many columns of cells with an entry each are accumulated side by side.
constexpr int fewest_columns = 4;
constexpr int most_columns = 256;
/// Scattered sums with the same keys are added this many at once, if there are at least the second
/// number. The third limits the entries of a group's bundles, which take 256 bytes each.
constexpr int bundled_sums = 8;
constexpr int sums_worth_a_bundle = 3;
constexpr int most_bundled_entries = 8192;
/// This many scattered cells in a row that share an entry are summed together.
constexpr int cells_worth_a_stretch = 64;
/// A stencil's operand is staged in a tile if it is read at this many offsets.
constexpr int reads_worth_staging = 3;
/// A tile's values must fit in this much of the L2 cache.
constexpr int staged_bytes = 768 << 10;
/// Limits on a tile's rows and planes. One that is too large loses rows until it is this many times
/// as wide as it is high.
constexpr int widest_cpu_tile = 384;
constexpr int cells_in_a_tile_plane = 8192;
constexpr int tile_aspect = 12;
/// How many cells of a box a thread copies at a time.
constexpr int cells_in_a_cpu_copy = 8192;
/// Columns that are gathered for a transform together, so that cache lines are read whole.
constexpr int gathered_columns = 8;
/// The power of planes is added up only so far that this many sums are left for threads and ranks
/// to share.
constexpr int least_summed_planes = 64;

}  // namespace onepass::detail::tuning
