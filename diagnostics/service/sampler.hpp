#pragma once
// A started service: decides what is due, submits it, and turns results into rows.

#include <list>
#include <set>
#include <vector>

#include "diagnostics/schedule/sampler_state.hpp"
#include "diagnostics/service/diagnostic_set.hpp"
#include "diagnostics/service/field_histories.hpp"
#include "diagnostics/service/fields.hpp"
#include "diagnostics/service/histories.hpp"
#include "diagnostics/service/newest.hpp"
#include "onepass/service.hpp"
#include "reductions/runtime/collective_runner.hpp"

namespace onepass::detail {

/// The collective methods are those of Service.
class Sampler {
 public:
  /// Collective. `restored` is what an earlier run saved, or empty. At a reload, `earlier` is the
  /// sampler that saved it, which stays as it is until take_over().
  Sampler(const Communicator& comm, Definitions& definitions, DiagnosticSet set, Fields& fields,
          const Options& options, SamplerState restored, const Sampler* earlier);

  [[nodiscard]] bool due(const Instant& now) const;
  /// `inputs` has the clock's slots, then the parameters.
  void sample(const Instant& now, std::span<const double> inputs, void* stream);
  [[nodiscard]] bool stopped() const { return state_.stopped_by.has_value(); }
  std::span<const double> latest(std::string_view name);
  /// Collective. Waits for queued samples. Until then some ranks may have started all-reduces that
  /// others have not, and any other collective call would come out of order.
  MPI_Comm idle_communicator();
  void copy_latest(std::span<const Destination> destinations);
  [[nodiscard]] Layout layout_of(std::string_view name) const;
  double latest_watch(std::size_t watch);
  /// Collective. It leaves an earlier error of a sink to throw_news().
  bool fired(std::size_t trigger);
  /// Collective. Checks the blocks of all ranks, if they were replaced.
  void agree_on_blocks();
  /// Collective. Throws an earlier error, such as a sink's, if every rank knows of it by now.
  void throw_news() { runner_.throw_news(); }
  void flush(bool durable);
  [[nodiscard]] const std::optional<Instant>& clock() const { return state_.clock; }
  /// Of the last sample that this service itself has taken.
  [[nodiscard]] const std::optional<Instant>& last_clock() const { return last_clock_; }
  /// Whether a failure has been thrown after which no sample is possible.
  [[nodiscard]] bool broken() const { return runner_.broken(); }
  FieldHistories& field_histories() { return field_histories_; }
  void set_snapshot_id(const std::string& id) { state_.snapshot_id = id; }
  /// Collective. Puts every row on disk, and returns the state.
  const SamplerState& save();
  void close();
  /// Saves what rows it can without a call that other ranks must join.
  void abandon();
  [[nodiscard]] bool idle() const { return runner_.idle(); }
  CollectiveRunner& runner() { return runner_; }

  /// Collective. Gives the outputs of an edited input the sinks that are open under their names.
  void lend_sinks(const Requests& own, Requests& edited) const;
  /// Names what has gathered samples over the run, and has no place among an edit's diagnostics.
  [[nodiscard]] std::vector<std::string> averages_lacking_in(const Definitions& edited,
                                                             const DiagnosticSet& set) const;
  /// Collective. Takes those sinks, and the values for latest(). `input` is the edited text.
  void take_over(Sampler& earlier, const std::string& input);

 private:
  /// The reasons for an all-reduce other than a sample. Each goes into the stamp, where a sample
  /// has a hash of its outputs, so that ranks which come for different reasons find out.
  enum Meeting : Bits {
    first_sample,
    new_blocks,
    compiling,
    settling,
    first_store,
    gathering,
    setting_aside
  };

  /// Throws InputError if the host or an open sink relies on something that would change.
  void check_can_follow(const Sampler& earlier) const;
  [[nodiscard]] std::size_t output_named(const std::string& name) const;
  /// Collective. A diagnostic's values from before a reload, unless it has had a row since.
  const std::vector<double>* inherited(std::string_view name);
  [[nodiscard]] Due reason_for(std::size_t output, const Instant& now) const;
  /// Waits for queued samples, and gives the position of a diagnostic that has a value.
  std::size_t newest_of(std::string_view name);
  /// A sample in flight.
  struct Slot {
    Values* values = nullptr;
    std::uint64_t number = 0;
    Instant clock;
    std::vector<double> inputs;
    std::vector<Due> due;
    /// Whether each output's row is written. Conditions are applied when the sample is delivered.
    std::vector<bool> writes;
    std::vector<Keep> keep;
    std::vector<std::vector<double>> starts;  ///< Of each output's periods.
  };

  /// What computes a set of outputs. It also serves any part of that set.
  struct Job {
    Job(std::vector<bool> due, const Graph& graph, PassPlan passes, Backend backend, Target target)
        : outputs(std::move(due)), compiled(graph, std::move(passes), backend, std::move(target)) {}

    std::vector<bool> outputs;
    CompiledPasses compiled;
    Plan plan;  ///< For the current blocks.
  };

  [[nodiscard]] std::size_t position_of(std::string_view name) const;
  [[nodiscard]] Stamp stamp(Bits request) const;
  [[nodiscard]] std::string fault_in(const Instant& now) const;
  Job& compile(const std::vector<bool>& outputs);
  void make_plan(Job& job);
  Job& job_for_due_outputs();
  /// Collective. What this step does to the averaged fields. It sets `keep_of_fields_`.
  TimeFields::Update update_of_fields(const Instant& now);
  void submit(const Instant& now, std::span<const double> inputs, void* stream);
  /// Call it before the time functions advance: for those on a GPU as the sample is submitted, and
  /// for the others as it is delivered.
  void note_starts(Slot& slot, bool on_gpu) const;
  void allocate_row();
  void deliver(Slot& slot);
  /// Applies the condition of an output that is due, and notes whether its row is written.
  void decide_row(std::size_t output, Slot& slot);
  /// Keeps what a sample between an output's rows has computed, in case no row follows.
  void keep_unwritten(std::size_t output, const Slot& slot);
  /// Collective if the output has shared maps. Hands its newest row to its sink.
  void write_row(std::size_t output, const Slot& slot);
  /// The same for the row that only the end of the run calls for. Without `gathers` it is not
  /// collective, and the values of shared maps are missing.
  void write_closing_row(std::size_t output, bool gathers);
  /// Hands over those rows, and closes the sinks.
  void close_sinks(bool gathers);
  /// Collective. Gives every rank all the newest values of a shared map.
  void gather_latest(std::size_t diagnostic, std::span<double> into);
  /// Calls `use` on an output's sink if that works, and notes what it throws.
  template <class Use>
  void with_sink(std::size_t output, const Use& use) {
    try {
      if (working_[output]) use(*set_.outputs[output].sink);
    } catch (...) {
      working_[output] = false;
      runner_.report(std::current_exception());
    }
  }
  template <class Use>
  void each_sink(const Use& use) {
    for (std::size_t o = 0; o < working_.size(); ++o) with_sink(o, use);
  }

  const Communicator& comm_;
  Definitions& definitions_;
  DiagnosticSet set_;
  Fields& fields_;
  Options options_;
  SamplerState state_;
  std::vector<OutputState*> outputs_;  ///< Those of `state_`, in the order of `set_`.
  std::vector<bool> working_;
  /// The flags that DiagnosticSet::roots() takes, for the current step. Two more say whether a time
  /// function of a field must stay as it is, and whether one must change.
  std::vector<bool> due_;
  std::list<Job> jobs_;  ///< The first is for all outputs.
  /// The sets of outputs that it serves because their maps are too large for a job of their own.
  std::set<std::vector<bool>> huge_sets_;
  std::array<Slot, tuning::queue_depth> slots_;
  Histories histories_{definitions_, set_, state_};
  FieldHistories field_histories_{definitions_.time_fields(), set_, state_};
  std::vector<Keep> keep_;            ///< What the current step is to each output.
  std::vector<Keep> keep_of_fields_;  ///< The same, as the time functions of fields take it.
  Newest newest_{definitions_.graph(), set_};
  std::vector<bool> is_asked_for_ = std::vector<bool>(set_.diagnostics.size());  ///< By latest().
  std::map<std::string, std::vector<double>, std::less<>> inherited_;
  std::vector<double> watched_;
  Allocation row_memory_;
  std::span<double> row_;  ///< Only rank 0 has it.
  Gatherer gatherer_{comm_.get()};
  std::vector<double> gathered_;  ///< The shared map that latest() gave last.
  std::optional<Instant> last_clock_;
  std::optional<Instant> resumed_;  ///< The clock of the restored state, if there is one.
  CollectiveRunner runner_;
};

}  // namespace onepass::detail
