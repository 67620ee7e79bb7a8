#pragma once
// The engine's tuning numbers. None changes a reproducible result. Those of the GPU are for an
// H100.

namespace onepass::detail::tuning {

// The queue.

/// Samples under way at once: enough to ride out a rank that lags by a few steps.
constexpr int queue_depth = 4;
/// Compiled plans that a service keeps for its outputs, and again for its stores.
constexpr int kept_jobs = 32;
/// Records are padded to one size, up to this many words, so that ranks which disagree on what is
/// due still meet in the all-reduce. Beyond it, bandwidth would cost more than latency does.
constexpr int padded_record_words = 4096;

// The planner.

/// Of a GPU thread's 255 registers, what accumulators and fields may take; arithmetic gets the
/// rest.
constexpr int register_budget = 190;
/// A chain has no stencils and one index, so it leaves less to arithmetic.
constexpr int chain_register_budget = 216;
/// A pointer, a stride, and a value that was loaded ahead.
constexpr int registers_per_field = 6;
/// The numbers that find a bin, for a reduction that is scattered over bins.
constexpr int registers_per_binning = 6;
/// What a group's scattered reductions may take of shared memory, and leave room for other blocks.
constexpr int scatter_bytes = 48 << 10;
/// A group with a longer record has it packed and evaluated by the whole GPU, not one thread block.
constexpr int most_words_without_epilogue = 4096;

// GPU kernels.

constexpr int warp_threads = 32;
constexpr int block_threads = 256;
constexpr int block_warps = block_threads / warp_threads;
/// The threads of a tiled group cover this much of an x-y plane; a row is one coalesced read.
constexpr int tile_width = warp_threads;
constexpr int tile_height = block_threads / tile_width;
/// Loads that a thread keeps in flight, where its arithmetic is short enough to unroll. A load
/// cannot pass a store, so a group that stores takes more at once, as does any over flat arrays.
constexpr int loads_in_flight = 4;
constexpr int loads_between_stores = 8;
constexpr int unrolled_instructions = 320;
/// What adding to an accumulator counts for there.
constexpr int instructions_per_reduction = 14;
/// So many instructions take about as long as reading one field.
constexpr double instructions_per_read = 50;
/// Long arithmetic asks the L2 cache for the cell this many steps ahead.
constexpr int cache_lead = 4;
/// More fields than this are loaded as they are needed, to spare registers.
constexpr int most_prefetched = 16;
/// Metrics that are fetched before any arithmetic; more would take too many registers.
constexpr int most_early_metrics = 6;
/// Sums that share one range check. More saves branches, and holds more terms in registers.
constexpr int sums_per_check = 5;
/// With fewer reproducible sums than this, a march takes its cells one by one.
constexpr int sums_worth_pairs = 6;
/// The most that accumulators, fields and early loads may take, if those are to wait in registers.
constexpr int registers_with_prefetch = 160;
/// Divisions and square roots that share one check of their operands, for the same reasons.
constexpr int most_quick_operations = 10;
/// Past these, in cells for each thread and values for each cell, neighbours are read from memory
/// and not from a tile.
constexpr int most_staged_per_thread = 4;
constexpr int most_staged = 32;
/// Left to itself, the compiler gives a group heavier than the first too few registers. A tiled one
/// up to the second gains more from another thread block on its multiprocessor, to work while it
/// waits at a barrier, than it loses by keeping to 128.
constexpr int light_registers = 60;
constexpr int middling_registers = 120;
/// Lanes that add to one word of shared memory take turns, so a sum's tally has up to this many
/// copies.
constexpr int most_slot_copies = 8;
/// A value that misses its tally gets a slot at the next pause. The first comes after so many
/// steps, and each later one after four times as many, up to the second number.
constexpr unsigned first_drain_interval = 2;
constexpr unsigned longest_drain_interval = 32;
/// Values that each thread of a box copy loads before it stores the first.
constexpr int copies_in_flight = 4;
/// A heavy kernel with more bodies than this has them compiled side by side, and linked.
constexpr int bodies_compiled_together = 4;

// GPU launches.

/// Starting a march costs about as much as this many steps of it.
constexpr double march_overhead = 6;
/// A brick that spans several keys commits thread by thread, which leaves this much of its speed.
constexpr double unmerged_speed = 0.7;
/// The same, if each warp has one key and commits once.
constexpr double warp_merged_speed = 0.8;
/// With several waves of thread blocks, faster multiprocessors take more; but each has a set-up.
constexpr double most_waves = 16;
constexpr double least_units_in_a_wave = 256;
/// A pass that only stores has no totals to merge, and gains from short tasks.
constexpr double least_units_in_a_storing_wave = 8;
constexpr double most_storing_waves = 64;
/// Each thread block adds its shared counts to the same words, so more than this many on each
/// multiprocessor lose more at the end than they gain.
constexpr int most_counting_blocks = 4;
/// Asking the driver is slow beside looking at a record in host memory.
constexpr unsigned looks_between_queries = 4096;
/// Kernels that a process keeps, and buffers up to so many bytes that chains hand on.
constexpr int kept_kernels = 256;
constexpr int recycled_bytes = 1 << 20;
/// Of kernels on disk: some thousands of them.
constexpr int cached_kernel_bytes = 256 << 20;
/// Formulas with more entries than this get a launch of their own.
constexpr int entries_for_one_block = 1024;
/// A spectrum's transforms take this much at a time, which stays in the L2 cache between their
/// steps.
constexpr int transformed_bytes = 17 << 20;

// The CPU.

/// In place of the registers and of shared memory. A group then reads at most 250 fields, whose
/// runs fill an L2 cache of 1 MiB, and its scattered reductions take half of that.
constexpr int cpu_group_budget = 1500;
constexpr int cpu_scatter_bytes = 512 << 10;
/// Longer runs pay less for the dispatch, and keep fewer of a program's values in L1.
constexpr int run_length = 512;
/// Rows this long are read where they lie, one at a time, unless there are so many reductions and
/// stores for each load. Otherwise they are copied end to end, to make a longer run.
constexpr int row_worth_a_run = 192;
constexpr int consumers_worth_a_copy = 2;
/// Below this many cells, waking the threads costs more than they save.
constexpr int cells_worth_threads = 16384;
/// A thread's share of a block is cut into pieces of at least this many cells, which others can
/// take.
constexpr int cells_in_piece = 32768;
/// A thread copies so many cells of a box at a time.
constexpr int cells_in_a_cpu_copy = 8192;
/// Columns that are gathered for a transform together, so that cache lines are read whole.
constexpr int gathered_columns = 8;

}  // namespace onepass::detail::tuning
