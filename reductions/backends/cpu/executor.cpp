// The CPU back end: OpenMP threads share out the cells of a pass, in pieces.
//
// A group with few entries gives each thread a copy of its items, and the copies are merged at the
// end. A group with many entries along planes, such as a map, is cut by those planes instead. Each
// entry then belongs to one piece, so all threads can write to the pass's record itself. A map
// that is shared out is cut likewise, and goes to the rank's patches.

#include "reductions/backends/cpu/executor.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "reductions/backends/cpu/maths.hpp"
#include "reductions/backends/cpu/worker.hpp"
#include "reductions/base/parallel.hpp"
#include "reductions/base/set_views.hpp"

namespace onepass::detail {
namespace {

/// A group, and how the threads share it.
struct SharedGroup {
  const Group* group = nullptr;
  bool by_planes = false;  ///< Whether it is cut by planes, and fills the pass's record itself.
  PerKind first_words;     ///< Where its items start in the record that it fills.
  Bytecode bytecode;
  bool takes_whole_blocks = false;  ///< It has no region of its own, and no ghost planes.
  /// If it is shared out, each consumer's first word in a patch of one entry.
  std::vector<Word> unit_words = {};

  // These are set for each launch.
  Word* record = nullptr;  ///< What it fills, if it is cut by planes.
  const Patches* patches = nullptr;
  std::int64_t cells = 0;
  std::int64_t cuts = 0;  ///< How many pieces each thread's share has.
  int axis = 0;           ///< The axis of those planes.
  std::int64_t first_plane = 0;
  std::int64_t planes = 0;
};

/// A place among a group's cells, which are numbered block by block.
struct BlockCursor {
  std::size_t block = 0;
  std::int64_t first_cell = 0;
};

/// Items of one kind that lie side by side both in a thread's copy and in the pass's record.
struct Merge {
  Accumulator kind;
  Word from;
  Word into;
  Word count;
};

/// The blocks of a group over a set are that set's tiles.
std::size_t count_blocks(const SharedGroup& shared, const Blocks& blocks) {
  const int set = shared.bytecode.set;
  return set == no_set ? blocks.boxes.size() : blocks.sets->sets[set].tiles.size();
}

std::int64_t cells_in(const SharedGroup& shared, const Blocks& blocks, std::size_t block) {
  if (const int set = shared.bytecode.set; set != no_set)
    return blocks.sets->sets[set].tiles[block].rows;
  const Box& box = blocks.boxes[block];
  if (shared.takes_whole_blocks) return box.size();
  return shared.group->region.part_of(box, blocks.level(block).ratio).size();
}

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Graph& graph, const PassPlan& plan, const Target& target)
      : Executor(graph, plan),
        graph_(graph),
        plan_(plan),
        alone_(target.device_resident),
        queues_(cpu_threads()) {
    maths::load();
    for (const Pass& pass : plan.passes) add_pass(pass, target);
    workers_.reserve(queues_.size());
    while (workers_.size() < queues_.size()) {
      Worker& worker = workers_.emplace_back(graph);
      for (const std::vector<SharedGroup>& groups : groups_) {
        for (const SharedGroup& shared : groups) worker.reserve(shared.bytecode);
      }
      copies_.emplace_back(std::ranges::max(copied_words_));
    }
    records_ = std::make_unique_for_overwrite<Word[]>(plan.slots() * plan.record_words);
  }

  [[nodiscard]] bool evaluates() const override { return alone_; }

  void begin(int slot, void* /*stream*/) override { slot_ = slot; }

  void launch(std::size_t number, const Blocks& blocks, std::span<const double> inputs) override {
    const Pass& pass = plan_.passes[number];
    values.prepare(number, inputs);
    Word* const into = record(slot_) + pass.first_word;
    clear(into, pass.words);
    if (patches != nullptr) clear(patches->data, patches->words);
    for (std::size_t i = 0; i < groups_[number].size(); ++i) {
      groups_[number][i].record = into;
      if (pass.groups[i].shared_out) point_at_patches(groups_[number][i], patches->parts[i]);
    }
    const int shares = share_out(groups_[number], blocks);
    for (Queue& queue : queues_) queue.taken = 0;
    // A thread's own share lies in memory near it. Once that is done, it helps with the others.
    on_threads(shares, [&](int own) {
      std::fill_n(copies_[own].begin(), copied_words_[number], 0);
      workers_[own].start_pass(blocks, values.table());
      for (int i = 0; i < shares; ++i) take_pieces(own, number, blocks, (own + i) % shares, shares);
      workers_[own].drain();
    });
    const bool many = copied_words_[number] * shares >= tuning::words_worth_threads;
    const int parts = many ? static_cast<int>(workers_.size()) : 1;
    on_threads(parts, [&](int part) { merge_copies(number, shares, {part, part + 1, parts}); });
  }

  bool collect(std::size_t pass, int slot, bool /*wait*/, std::span<Word> into) override {
    if (alone_) {
      values.use_records(record(slot));
      return true;
    }
    const Word* from = record(slot) + plan_.passes[pass].first_word;
    in_parallel(std::ssize(into), tuning::words_worth_threads, [&](Word first, Word end) {
      std::copy(from + first, from + end, into.begin() + first);
    });
    return true;
  }

 private:
  /// Counts the pieces that threads have taken from one thread's share of the work. Pieces are
  /// numbered group by group.
  struct alignas(page_bytes) Queue {
    std::atomic<std::int64_t> taken;
  };

  Word* record(int slot) { return records_.get() + slot % plan_.slots() * plan_.record_words; }

  static void clear(Word* words, Word count) {
    in_parallel(count, tuning::words_worth_threads,
                [&](Word first, Word end) { std::fill(words + first, words + end, 0); });
  }

  void point_at_patches(SharedGroup& shared, const PatchRecord::Part& part) const {
    shared.record = patches->data + part.first_word;
    shared.patches = part.patches.get();
    for (std::size_t i = 0; i < shared.unit_words.size(); ++i)
      shared.bytecode.consumers[i].first_word = shared.unit_words[i] * part.patches->entries;
  }

  [[nodiscard]] bool has_planes_for_all(int axis) const {
    return graph_.grid().cells[axis] >= std::ssize(queues_);
  }

  void add_pass(const Pass& pass, const Target& target) {
    std::vector<SharedGroup>& groups = groups_.emplace_back();
    Word& copied = copied_words_.emplace_back();
    bool by_planes = false;
    PerKind first_words;
    for (const Group& group : pass.groups) {
      if (!group.continues) {
        by_planes = record_words(group.count) > tuning::most_copied_words &&
                    std::any_of(group.keys.begin(), group.keys.end(), [&](NodeId key) {
                      return has_planes_for_all(graph_.index_axis(key));
                    });
        by_planes |= group.compact;
        for (const Accumulator kind : all_accumulators) {
          first_words[kind] = group.shared_out ? word_of(group.count, kind, 0)
                              : by_planes      ? word_of(pass.items, kind, group.first[kind])
                                               : copied + word_of(group.count, kind, 0);
        }
        if (!by_planes) copied += record_words(group.count);
      }
      groups.push_back({&group, by_planes, first_words,
                        Bytecode(graph_, plan_.table, group, target.types, first_words),
                        group.region == Region{} && graph_.margins(group.keys) == Index3{}});
      if (group.compact) groups.back().axis = graph_.index_axis(group.keys[0]);
      for (const Consumer& consumer : groups.back().bytecode.consumers) {
        if (group.shared_out) groups.back().unit_words.push_back(consumer.first_word);
      }
    }
    merges_.push_back(list_merges(pass, groups));
  }

  static std::vector<Merge> list_merges(const Pass& pass, const std::vector<SharedGroup>& groups) {
    std::vector<Merge> merges;
    for (const SharedGroup& shared : groups) {
      for (const Accumulator kind : all_accumulators) {
        const Merge next{kind, shared.first_words[kind],
                         pass.first_word + word_of(pass.items, kind, shared.group->first[kind]),
                         shared.group->count[kind]};
        if (shared.by_planes || next.count == 0) continue;
        Merge* last = merges.empty() || merges.back().kind != kind ? nullptr : &merges.back();
        const Word words = last == nullptr ? 0 : last->count * words_of(kind);
        if (last != nullptr && last->from + words == next.from && last->into + words == next.into) {
          last->count += next.count;
        } else {
          merges.push_back(next);
        }
      }
    }
    return merges;
  }

  /// Decides into how many pieces each group cuts a thread's share. Returns the number of threads
  /// to use.
  int share_out(std::vector<SharedGroup>& groups, const Blocks& blocks) const {
    const auto threads = static_cast<int>(workers_.size());
    bool worth_threads = false;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      SharedGroup& shared = groups[i];
      const bool known = i > 0 && shared.takes_whole_blocks && groups[i - 1].takes_whole_blocks;
      shared.cells = known ? groups[i - 1].cells : 0;
      for (std::size_t block = 0; !known && block < count_blocks(shared, blocks); ++block)
        shared.cells += cells_in(shared, blocks, block);
      worth_threads |= shared.cells >= tuning::cells_worth_threads;
      shared.cuts = std::clamp<std::int64_t>(shared.cells / tuning::cells_in_piece / threads, 1,
                                             tuning::most_pieces);
      if (shared.by_planes) cut_by_planes(shared, blocks);
    }
    return worth_threads ? threads : 1;
  }

  /// Cuts across the key that is slowest in memory, of those with planes enough. The groups that
  /// continue this one add to its entries, so they run as a part of its pieces.
  void cut_by_planes(SharedGroup& shared, const Blocks& blocks) const {
    if (shared.group->continues || blocks.boxes.empty()) {
      shared.cuts = 0;
      return;
    }
    const std::array<int, 3> axes = axes_by_stride(blocks, 0, shared.bytecode.leading_field);
    for (const int axis : axes) {
      if (shared.bytecode.key_strides[axis] != 0 && has_planes_for_all(axis)) shared.axis = axis;
    }
    Word low = INT64_MAX;
    Word high = INT64_MIN;
    for (std::size_t block = 0; block < blocks.boxes.size(); ++block) {
      const Box& box = blocks.boxes[block];
      const Word ratio = blocks.level(block).ratio[shared.axis];
      if (box.size() == 0) continue;
      low = std::min(low, floor_divide(box.first[shared.axis], ratio));
      high =
          std::max(high, floor_divide(box.first[shared.axis] + box.cells[shared.axis] - 1, ratio));
    }
    shared.first_plane = low;
    shared.planes = low > high ? 0 : high - low + 1;
    // Thin pieces would cut rows short, or make each thread look at every small block many times.
    const Word most = shared.axis == axes[0]
                          ? 1
                          : std::max<Word>(tuning::most_pieces / std::ssize(blocks.boxes), 2);
    shared.cuts = shared.planes == 0 ? 0 : std::min<Word>(shared.cuts, most);
  }

  void take_pieces(int own, std::size_t pass, const Blocks& blocks, int share, int shares) {
    Worker& worker = workers_[own];
    const std::vector<SharedGroup>& groups = groups_[pass];
    // A thread that works alone spares itself the atomic additions.
    std::int64_t next = shares == 1 ? 0 : queues_[share].taken++;
    std::int64_t end = 0;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const SharedGroup& shared = groups[i];
      const std::int64_t first = std::exchange(end, end + shared.cuts);
      for (BlockCursor cursor; next < end; next = shares == 1 ? next + 1 : queues_[share].taken++) {
        const std::int64_t number = share * shared.cuts + next - first;
        const Portion piece{number, number + 1, shares * shared.cuts};
        if (!shared.by_planes) {
          worker.start_group(shared.bytecode, copies_[own].data());
          visit_cells(worker, shared, blocks, piece, cursor);
          continue;
        }
        for (std::size_t j = i; j == i || (j < groups.size() && groups[j].group->continues); ++j) {
          worker.start_group(groups[j].bytecode, groups[j].record, groups[j].patches);
          visit_planes(worker, *groups[j].group, shared, blocks, piece);
        }
        worker.drain();
      }
    }
  }

  /// The cursor must not be past the piece.
  void visit_cells(Worker& worker, const SharedGroup& shared, const Blocks& blocks,
                   const Portion& piece, BlockCursor& cursor) const {
    const auto [first, end] = piece.among(shared.cells);
    for (auto& [block, start] = cursor; first < end && start < end; ++block) {
      const std::int64_t cells = cells_in(shared, blocks, block);
      if (cells > 0 && start + cells > first) {
        worker.visit(
            block,
            shared.takes_whole_blocks       ? blocks.boxes[block]
            : shared.bytecode.set != no_set ? Box{{}, {cells, 1, 1}}
                                            : shared.group->visited(graph_, blocks, block),
            {std::max<std::int64_t>(first - start, 0), std::min(end - start, cells), cells});
      }
      if (start + cells > end) return;
      start += cells;
    }
  }

  /// The ghost planes at each end go with the plane beside them.
  void visit_planes(Worker& worker, const Group& group, const SharedGroup& cut,
                    const Blocks& blocks, const Portion& piece) const {
    const auto [first, end] = piece.among(cut.planes);
    for (std::size_t block = 0; first < end && block < blocks.boxes.size(); ++block) {
      const std::int64_t ratio = blocks.level(block).ratio[cut.axis];
      const std::int64_t low = (cut.first_plane + first) * ratio;
      const std::int64_t high = (cut.first_plane + end) * ratio;
      const Box& whole = blocks.boxes[block];
      if (whole.first[cut.axis] >= high || whole.first[cut.axis] + whole.cells[cut.axis] <= low)
        continue;
      Box box = group.visited(graph_, blocks, block);
      std::int64_t& start = box.first[cut.axis];
      std::int64_t stop = start + box.cells[cut.axis];
      if (first > 0) start = std::max(start, low);
      if (end < cut.planes) stop = std::min(stop, high);
      box.cells[cut.axis] = std::max<std::int64_t>(stop - start, 0);
      worker.visit(block, box, {});
    }
  }

  /// Merges a portion of the items, from the threads' copies into the pass's record.
  void merge_copies(std::size_t number, int shares, const Portion& portion) {
    for (const Merge& merge : merges_[number]) {
      const auto [first, end] = portion.among(merge.count);
      PerKind items;
      items[merge.kind] = end - first;
      const Word skipped = first * words_of(merge.kind);
      for (int share = 0; share < shares; ++share) {
        merge_records(items, record(slot_) + merge.into + skipped,
                      copies_[share].data() + merge.from + skipped);
      }
    }
  }

  const Graph& graph_;
  const PassPlan& plan_;
  bool alone_;  ///< Whether there are no other ranks' records to merge.
  std::vector<std::vector<SharedGroup>> groups_;
  std::vector<std::vector<Merge>> merges_;
  std::vector<Word> copied_words_;  ///< For each pass, the length of a thread's copy.
  std::vector<Queue> queues_;
  std::vector<Worker> workers_;
  std::vector<OwnVector<Word>> copies_;
  std::unique_ptr<Word[]> records_;  ///< Of all passes, for each slot.
  int slot_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_cpu_executor(const Graph& graph, const PassPlan& plan,
                                            const Target& target) {
  return std::make_unique<CpuExecutor>(graph, plan, target);
}

}  // namespace onepass::detail
