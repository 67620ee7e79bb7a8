#pragma once
// Runs a program over a short run of cells, one SIMD loop an instruction.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "reductions/blocks.hpp"
#include "reductions/cpu/loops.hpp"
#include "reductions/program.hpp"

namespace onepass::detail {

/// Longer runs pay less for the dispatch, and keep fewer of a program's values in L1.
constexpr int run_length = 512;

/// Consecutive cells along one axis of one block. Where rows are short, it holds several.
struct Run {
  std::size_t block = 0;
  Index3 first{};
  int axis = 0;
  int length = 0;  ///< Of a row.
  int rows = 1;
  int across = 1;                             ///< The axis from row to row.
  std::optional<Index3> next = std::nullopt;  ///< Where the following run starts.

  [[nodiscard]] int size() const { return rows * length; }
};

/// When a pair of roots is used. Their values last until more instructions are run.
struct Turn {
  enum class Half : std::uint8_t { none, first, second };

  std::size_t pair = 0;
  std::size_t ready = 0;     ///< How many instructions must have run.
  Half errand = Half::none;  ///< Of the next instruction.
};

/// A program with its values assigned to buffers.
class Tape {
 public:
  /// The pairs of roots in `carriers` go to loops that can run errands.
  Tape(const Graph& graph, const Program& program, const std::map<NodeId, Word>& uniforms,
       const std::vector<std::size_t>& carriers = {});

  [[nodiscard]] std::size_t size() const { return steps_.size(); }
  [[nodiscard]] std::size_t buffers() const { return buffers_; }
  [[nodiscard]] const std::vector<Turn>& turns() const { return turns_; }

 private:
  friend class Interpreter;

  struct Step {
    Instruction instruction;
    unsigned axes = 0;  ///< A bit for each axis along which the value varies.
    std::size_t buffer = 0;
    Word uniform = 0;
    int profile_axis = 0;
    bool leads = false;  ///< Among the loads of its field, so that it is the one to miss the cache.
  };

  void mark_leading_loads();
  void assign_errands(std::vector<std::size_t> carriers);
  void assign_buffers();

  const Program& program_;
  Index3 cells_;
  std::vector<Step> steps_;
  std::vector<Turn> turns_;
  std::size_t buffers_ = 0;
  int wish_bytes_;
};

/// One thread's working memory.
class Interpreter {
 public:
  /// Makes room for a tape. Nothing else allocates.
  void reserve(const Tape& tape);
  void start(const Tape& tape, const Blocks& blocks, std::span<const double> uniforms);
  void move_to(const Run& run);
  /// Runs the instructions up to `end`.
  void advance(std::size_t end);
  /// Hands out half of the next instruction, which counts as run once both halves are out.
  loops::Errand take_errand(Turn::Half half);
  /// Null for instruction -1.
  [[nodiscard]] const double* values(int instruction) const {
    return instruction < 0 ? nullptr : values_[instruction];
  }
  /// Values that the next run will load, if any are left. Each part is given once, to be fetched by
  /// a loop that has arithmetic to do meanwhile.
  loops::Wish take_wish() {
    if (wishes_.empty()) return {};
    const loops::Wish wish = wishes_.back();
    wishes_.pop_back();
    return wish;
  }

 private:
  struct alignas(64) Buffer {
    std::array<double, run_length> values;
  };

  const double* load(const Tape::Step& step, double* out);
  void wish_for(const double* values);
  void compute(const Tape::Step& step, double* out);
  /// Gives the n cells from the start of a row their values.
  void execute(const Tape::Step& step, int row, int n, double* out) const;

  const Tape* tape_ = nullptr;
  const Blocks* blocks_ = nullptr;
  std::span<const double> uniforms_;
  Run run_;
  bool first_run_ = true;
  unsigned moved_ = 0;
  std::size_t next_ = 0;
  std::vector<Buffer> buffers_;
  std::vector<const double*> values_;
  std::vector<loops::Wish> wishes_;
};

/// Evaluates a per-cell node that reads no field into `out`, x fastest. `box` counts from 0.
void tabulate(const Graph& graph, NodeId node, const Box& box, std::span<const double> inputs,
              double* out);

}  // namespace onepass::detail
