#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "onepass/error.hpp"
#include "onepass/expression.hpp"
#include "onepass/geometry.hpp"
#include "onepass/options.hpp"
#include "onepass/schedule.hpp"
#include "onepass/sets.hpp"
#include "onepass/sink.hpp"
#include "onepass/state.hpp"
#include "onepass/view.hpp"

namespace onepass {

class Service;

namespace detail {
class FromEditableInput;
class Snapshots;
/// Hosts reach these through onepass/snapshots.hpp.
Snapshots& snapshots_of(Service& service);
}  // namespace detail

/// What a sample costs when every output is due.
struct PlanSummary {
  std::vector<std::string> diagnostics;
  std::vector<std::string> outputs;
  int passes = 0;                            ///< Each is one kernel launch and one all-reduce.
  std::vector<std::string> fields;           ///< The stored fields that are read.
  Index3 ghosts{};                           ///< Needed by each field under a derivative.
  std::int64_t bytes_read = 0;               ///< Over the whole grid.
  std::int64_t record_bytes = 0;             ///< What each rank gives to the all-reduces.
  std::vector<std::string> unrecorded = {};  ///< Diagnostics that no output takes.
  bool has_time_functions = false;           ///< In a diagnostic, or in the stop condition.

  /// A set of snapshots. It copies its fields to host memory, from which they are written.
  struct SnapshotSet {
    std::string name;
    std::vector<std::string> fields;
    Type type = Type::float64;
  };
  std::vector<SnapshotSet> snapshots = {};

  /// Memory that the service itself takes on one rank.
  struct Buffer {
    std::string name;
    std::int64_t bytes = 0;
    bool temporary = false;  ///< It shares its memory with those that other steps use.
  };

  // The members below assume that the ranks have blocks of equal size.
  std::vector<std::string> steps =
      {};  ///< Such as "pass 1 over the cells: reads u; gathers 2 sums".
  std::vector<Buffer> buffers = {};
  std::int64_t memory_per_rank = 0;    ///< Of records, results and a rank's share of large maps.
  std::int64_t memory_over_ranks = 0;  ///< Of temporary buffers and averaged fields, on all ranks.
  std::int64_t memory_of_writer = 0;   ///< What rank 0 needs besides, for whole rows of such maps.
  std::int64_t memory_on_gpu = 0;      ///< How much of one rank's memory is a GPU's.
  std::int64_t saved_per_rank = 0;     ///< The averaged fields and large maps of a saved state.
};

/// The kind of value that an expression has.
struct ValueKind {
  bool per_cell = false;      ///< It varies from cell to cell, as a field does.
  bool keyed = false;         ///< It is a result with several entries, as a profile is.
  bool has_cells = true;      ///< Each cell can be given a value of it, as store() needs.
  bool reads_fields = false;  ///< In its own cell, in a neighbour or through a reduction.
  /// A scalar has none, a vector has its length, and a matrix its rows and columns.
  std::vector<std::size_t> shape = {};
};

/// A definition that add_builtin() made.
struct Builtin {
  std::string name;
  std::string expression;
  std::string description;
};

/// Where Service::copy_latest() is to write all the values of a diagnostic.
struct Destination {
  std::string_view name;
  std::span<double> values;
};

/// The time over which a field was gathered, as time_mean(u) is.
struct FieldPeriod {
  std::string
      cell_methods;  ///< As the CF conventions have it, such as "time: mean". It may be empty.
  double start = 0;
  double end = 0;
};

/// Names a value made by Service::watch().
enum class Watch : int {};
/// Names a schedule that Service::add_trigger() was given.
enum class Trigger : int {};
/// Whether Geometry::mask holds for a watch's own reductions. A stable step may need all cells.
enum class Masking { applied, ignored };

/// Computes any number of diagnostics in one kernel and one all-reduce.
///
/// Definitions come first, in any order, and must be the same on every rank; start() checks that.
/// A collective call that fails throws on every rank. One thread at a time may use a service. The
/// host's floating-point modes change no result, and are left as they were, with its flags.
///
/// If the ranks give different steps, times or parameters, they all get an InputError within four
/// samples, though perhaps in different calls. MPI offers no way to catch two faults, which hang or
/// abort. One is a rank that skips a collective call. The other is ranks that disagree on what is
/// due, if the service makes ghost cells or a sample's first pass gathers over 32 KiB.
class Service {
 public:
  /// Collective. Keeps its own copy of the communicator.
  Service(MPI_Comm comm, const Grid& grid, const Options& options = {});
  Service(Service&&) noexcept;
  Service& operator=(Service&&) noexcept;
  /// Closes as close() does, but cannot report an error. While an exception unwinds, it waits for
  /// other ranks two seconds at most. MPI_Finalize also closes a service that is still open.
  ~Service();

  // Definitions. None is collective, and all must come before start().

  /// Throws InputError at once if it does not fit the grid.
  void set_geometry(const Geometry& geometry);
  /// Adds a stored field, with a view of each block that this rank owns. A rank may own none. All
  /// fields list the same blocks in the same order.
  void add_field(const std::string& name, std::span<const View> views = {});
  void add_field(const std::string& name, const View& view);
  /// The same for a field on faces, edges or nodes. Along an axis on which no field is centred, the
  /// blocks must come from set_blocks().
  void add_field(const std::string& name, std::span<const View> views, const Location& location);
  void add_field(const std::string& name, const View& view, const Location& location);
  /// Marks the cells of a stored field that hold `value` as missing, as land is in an ocean model.
  /// A cell counts for nothing in a reduction that would read a missing value for it, and a store
  /// gives it NaN. `value` may be NaN, which then stands for every NaN.
  void set_fill_value(std::string_view field, double value);
  /// Adds a set of particles, which has none until set_particles().
  void add_particles(const std::string& name, const Particles& particles);
  void add_points(const std::string& name, const Points& points);
  void add_constant(const std::string& name, const Expression& value);
  /// A number that set_parameter() may change between samples.
  void add_parameter(const std::string& name, double value);
  /// A field that is computed where it is used and never stored.
  void add_derived_field(const std::string& name, const Expression& value);
  void add_diagnostic(const std::string& name, const Expression& value,
                      const Details& details = {});
  /// A function for other expressions to call, as in add_function("swing(a)", "a - mean(a)"). Its
  /// arguments may be expressions or keys.
  void add_function(const std::string& heading, const Expression& body);
  /// A diagnostic that is off until enable_builtin(). Any other definition of its name hides it,
  /// and it is checked only if it is used. It may also be a constant, a field or, if `name` is a
  /// heading, a function for other built-ins.
  void add_builtin(const std::string& name, const Expression& value, const Details& details = {});
  /// Units and a description, where given, replace the built-in's own.
  void enable_builtin(const std::string& name, const Details& details = {});
  /// Without a list of diagnostics, the output takes those that no other output lists. A service
  /// with no output at all computes every diagnostic at every sample, for latest().
  ///
  /// Its time functions, such as time_mean, see every step that the host samples. A sample between
  /// two rows computes only what they need, and leaves latest() and the stop condition alone.
  void add_output(std::unique_ptr<Sink> sink, const Schedule& schedule = every(1),
                  const std::vector<Expression>& diagnostics = {});
  /// The same, but those functions see only the rows and the steps that `samples` names. With
  /// rows(), they see the rows alone.
  void add_output(std::unique_ptr<Sink> sink, const Schedule& schedule,
                  const std::vector<Expression>& diagnostics, const Schedule& samples);
  /// A schedule for the host's own work, such as a plot file: see fired(). Its condition shares the
  /// sample's pass. A saved state keeps its progress under `name`.
  /// `fields` are what the host will store when it fires. Their time functions see `samples`, as an
  /// output's do. To store one that has reset=true, set its Expression::trigger to this name.
  Trigger add_trigger(const std::string& name, const Schedule& schedule,
                      std::vector<Expression> fields = {},
                      const std::optional<Schedule>& samples = {});
  /// Tested whenever a row is due. If it holds, that row is the last: see should_stop().
  void set_stop(const Expression& condition);
  /// A number for the host's own use, such as a time step: computed at every sample, never written.
  Watch watch(const Expression& value, Masking masking = Masking::applied);
  /// Continues from what save_state() returned, on any number of ranks. Outputs keep their rows up
  /// to that moment. Sample that step again first: no row is repeated. start() refuses another
  /// grid, and a time function that has missed samples.
  void restore_state(std::string_view state);
  /// The same, from a copy of what lend_state() gave. Its boxes may be cut up and shared among the
  /// ranks in any way, and must be in host memory.
  void restore_state(ServiceState state);

  // Queries. None is collective.

  /// Checks every definition, and throws InputError for the first fault. It needs no views yet.
  [[nodiscard]] PlanSummary plan();
  /// What an expression uses. It need not be complete: names that are not defined yet are listed.
  [[nodiscard]] Dependencies dependencies(const Expression& value) const;
  /// Whether a name, or a function's heading, has a definition that is not a built-in.
  [[nodiscard]] bool defines(std::string_view name) const;
  /// Hidden ones are listed too. The function f is named "f()".
  [[nodiscard]] std::vector<Builtin> builtins() const;
  /// What kind of value an expression has. Throws InputError for a fault in it.
  [[nodiscard]] ValueKind kind_of(const Expression& value);
  /// Evaluates an expression of position, constants and the clock on the CPU. `out` is dense, with
  /// x fastest.
  void tabulate(const Expression& value, const Box& box, std::span<double> out,
                const Clock& now = {});
  [[nodiscard]] const Grid& grid() const;
  [[nodiscard]] const Geometry& geometry() const;
  [[nodiscard]] MPI_Comm communicator() const;

  // Changes between samples. None causes a compile.

  /// Not collective. Gives a field new pointers or strides for the same blocks. The old memory must
  /// stay valid until the work that is queued on the stream has run.
  void set_field(std::string_view name, std::span<const View> views);
  void set_field(std::string_view name, const View& view);
  /// Not collective. Gives this rank's particles of a set, in any number of tiles: the views of the
  /// first tile's columns in their order, then those of the second, and so on. The old memory must
  /// stay valid as for set_field(). A fault in the views is thrown on every rank, by the sample
  /// that would read them or by a later call.
  void set_particles(std::string_view name, std::span<const ColumnView> views);
  /// Replaces this rank's blocks, after which each field needs set_field(). Every rank must call
  /// it, though none waits. In a service with no stored field, it also shares out the grid, which
  /// otherwise all belongs to rank 0.
  void set_blocks(std::span<const Box> boxes);
  /// The same, with each block's level of refinement. A block's box and views are in its level's
  /// indices. Cells under a finer block count for nothing, and a store leaves them alone.
  void set_blocks(std::span<const Box> boxes, std::span<const int> levels);
  /// Not collective, but every rank must give the same value.
  void set_parameter(std::string_view name, double value);

  // Running.

  /// Collective. Checks the definitions and blocks, compiles, and opens the outputs. The first
  /// sample() calls it if the host has not. With CUDA, the current GPU must stay the same from here
  /// on.
  void start();
  /// Not collective. Whether sample() would read the fields, so that ghost cells are needed.
  [[nodiscard]] bool due(const Clock& now) const;
  /// Collective; call it at every step. On a GPU it queues one kernel on `stream`, a cudaStream_t,
  /// and returns; later work on that stream may overwrite the fields. It waits only for a stop
  /// condition, room in a queue of four samples or, on several ranks, an earlier pass or a sample
  /// from four calls ago. Large maps make it wait for the sample before, or on several ranks for
  /// its own. A snapshot that is due makes it wait until the fields are copied.
  ///
  /// Steps and times must not fall, and a step that is sampled again must have the same time. A
  /// stream that is being captured into a CUDA graph is refused, here and in store(), by each rank
  /// that has one. If the call throws an earlier error of a sink, it has still taken its sample.
  void sample(const Clock& now, void* stream = nullptr);
  /// Collective. Writes an expression's value in each cell to `views`, one for each of this rank's
  /// blocks; ghost cells are left alone. It may hold reductions, and may read the memory that it
  /// writes, where it sees the old values. Storing to int32 rounds towards zero and saturates, with
  /// 0 for NaN. With fields and views both on the GPU, it is queued on `stream`; otherwise it is
  /// done on return. Each new expression compiles once.
  void store(const Expression& value, std::span<const View> views, const Clock& now = {},
             void* stream = nullptr);
  void store(const Expression& value, const View& view, const Clock& now = {},
             void* stream = nullptr);
  /// Not collective, and the same on every rank. Once true it stays so, also in a restored
  /// service whose stop condition is unchanged.
  [[nodiscard]] bool should_stop() const;

  /// Collective. Waits for queued samples, and gives every rank the newest value.
  double latest(std::string_view name);
  double latest(Watch watch);
  /// Collective. Whether an output with that schedule would have a scheduled row at the step that
  /// was sampled last. It waits for that sample only if the schedule has that step.
  bool fired(Trigger trigger);
  /// Collective. All the values of a diagnostic. For a profile they are its planes. For a histogram
  /// they are its bins, and then the counts below, above and NaN. For argmin and argmax they are
  /// the value, the index, the position and, on a refined grid, the level. Over a set they are the
  /// value, the position and any id, for which see Encoding. They stay valid until the next call to
  /// the service.
  std::span<const double> latest_values(std::string_view name);
  /// Collective. Writes the same values to the host's memory. If that is pinned, large results go
  /// there straight from the GPU.
  void copy_latest(std::span<const Destination> destinations);
  /// Not collective, and only after start(). The columns that make up those values, with scales.
  [[nodiscard]] Layout layout_of(std::string_view name) const;
  /// Not collective, and only after start(). It gives nothing unless the scalar is a time function
  /// of a field that has begun.
  [[nodiscard]] std::optional<FieldPeriod> period_of(const Expression& value);

  /// Collective. Waits for queued samples and snapshots, and hands them to readers.
  void flush();
  /// Collective. Puts every row and snapshot so far on disk, and returns the same bytes on every
  /// rank: the schedules and time means to keep in a checkpoint. Averaged fields do not fit in
  /// them, so it throws InputError if there are any. Averaged maps fit up to 2 GiB of text.
  [[nodiscard]] std::string save_state();
  /// Collective. The same, but large parts stay with the ranks that hold them. Their views are
  /// valid until the next sample, or the next change of blocks.
  [[nodiscard]] ServiceState lend_state();
  /// Collective. Writes the last rows, closes the outputs, and throws any error not yet reported.
  /// An output whose averages have seen samples since its last row gets a row for the last of them.
  /// No field is read for it, so what that sample did not compute is missing: NaN, or -1 for an
  /// integer. To have the whole row, give the last sample Clock::last.
  void close();

 private:
  friend detail::Snapshots& detail::snapshots_of(Service& service);
  friend class detail::FromEditableInput;
  struct State;
  explicit Service(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace onepass
