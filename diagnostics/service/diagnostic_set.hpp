#pragma once
// The diagnostics and outputs that a host has asked for, before and after they are translated.

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "diagnostics/service/columns.hpp"
#include "onepass/schedule.hpp"
#include "onepass/service.hpp"

namespace onepass::detail {

constexpr std::size_t max_diagnostics = 10000;

struct Requests {
  struct Output {
    std::shared_ptr<Sink> sink;
    Schedule schedule;
    std::vector<Expression> diagnostics;
    std::optional<Schedule> samples = {};  ///< None if the host left it to the default.
    bool is_open = false;                  ///< It goes on from before a reload.
    /// Without a list, it takes these in place of the diagnostics that no other output lists.
    std::optional<std::vector<std::string>> keeps = {};
  };

  struct Trigger {
    std::string name;
    Schedule schedule;
    std::vector<Expression> fields = {};
    std::optional<Schedule> samples = {};
  };

  std::vector<std::pair<std::string, Details>> diagnostics;  ///< Built-ins that were named, too.
  std::vector<Output> outputs;
  std::vector<Trigger> triggers;
  std::optional<Expression> stop;
  std::vector<std::pair<Expression, Masking>> watches;

  /// Throws InputError if an output or a trigger has this name.
  void check_is_free(const std::string& name) const;
};

/// What a diagnostic's values are saved under. It changes with its name and with its definition.
std::uint64_t key_of(const Diagnostic& diagnostic);

/// The translated diagnostics, and which output records each. It points into the definitions and
/// the requests that it was made from.
struct DiagnosticSet {
  struct Output {
    /// A service with no output has one without a sink, which serves latest(). A trigger has
    /// neither a sink nor diagnostics.
    Sink* sink = nullptr;
    Schedule schedule;
    std::string name = {};                      ///< A saved state keeps its schedule under this.
    std::optional<Translation> condition = {};  ///< The schedule's.
    std::vector<std::size_t> diagnostics = {};
    std::vector<NodeId> roots = {};
    Layout layout = {};
    std::vector<NodeId> periods = {};  ///< A time function for each of the layout's periods.
    /// The samples between its rows. None if it takes the rows alone, or has no time function.
    std::optional<Schedule> samples = {};
    std::vector<NodeId> sampled = {};  ///< The results that such a sample computes.
    /// The diagnostics that go into a last row written by close(). They need no other reductions
    /// than the output's time functions do, so each sample computes them in case it turns out to be
    /// the last. The list is empty unless an average is among them.
    std::vector<std::size_t> closing = {};
    std::vector<NodeId> averages = {};  ///< The time means and integrals in those.
    bool is_open = false;               ///< As in its request.
  };

  /// Restarts the definitions. Throws InputError.
  DiagnosticSet(Definitions& definitions, const Requests& requests, Sums sums,
                const Sharing& sharing = {});

  /// The results that a sample needs, in rising order. `due` has a flag for each output's row, and
  /// may then have a flag for each output's time functions, and then others.
  [[nodiscard]] std::vector<NodeId> roots(const std::vector<bool>& due) const;
  /// One line for each thing that ranks must agree on.
  [[nodiscard]] std::string manifest(const Definitions& definitions) const;

  std::vector<Diagnostic> diagnostics;
  std::map<std::string, std::size_t, std::less<>> by_name;
  std::vector<Output> outputs;
  std::size_t first_trigger = 0;  ///< The outputs from here on are triggers, which `stop` ignores.
  std::vector<std::string> unrecorded;  ///< Diagnostics that are on, but that no output takes.
  /// Outputs that have a `sample` schedule but no time function.
  std::vector<std::string> oversampled;
  std::optional<Translation> stop;
  std::vector<NodeId> watches;
  std::vector<std::uint64_t> signatures_of_watches;
  /// For each time function, the output whose samples it sees. One that only the stop condition
  /// uses has none, and sees the samples of all outputs.
  std::map<NodeId, std::optional<std::size_t>> histories;
  /// What a sample does to the arrays of the time functions of fields.
  std::vector<Store> updates;
  /// The outputs whose samples those functions see. If none uses one, a trigger is added for that.
  std::vector<std::size_t> users_of_time_fields;
  bool is_only_for_stores = false;  ///< Whether it was added.
  /// For each of those functions that resets, the output whose rows end its windows.
  std::map<std::size_t, std::size_t> ends_of_windows;
  PassPlan whole;  ///< The passes of a sample in which everything is due.

 private:
  void add_diagnostic(Definitions& definitions, const std::string& name, Details details);
  void add_outputs(Definitions& definitions, const Requests& requests);
  void assign_time_fields(Definitions& definitions, const Requests& requests);
  void assign_histories(const Graph& graph);
  /// Gives the time functions that only a condition uses to an output, or else to all outputs.
  void assign_condition(const Graph& graph, const char* key, NodeId condition,
                        std::optional<std::size_t> output);
  void choose_samples(std::size_t number);
  void choose_closing_row(const Graph& graph, Output& output) const;
  void plan_whole(Graph& graph, Sums sums, const Sharing& sharing);

  std::vector<std::uint64_t> signatures_of_sets_;
};

}  // namespace onepass::detail
