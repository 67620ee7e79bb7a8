#pragma once
// What a host has asked for, and the same once it is checked and translated.

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "diagnostics/service/columns.hpp"
#include "onepass/schedule.hpp"

namespace onepass::detail {

constexpr std::size_t max_diagnostics = 10000;

struct Requests {
  struct Output {
    std::unique_ptr<Sink> sink;
    Schedule schedule;
    std::vector<Expression> diagnostics;
    std::optional<Schedule> samples = {};  ///< None if the host left it to the default.
  };

  std::vector<std::pair<std::string, Details>> diagnostics;  ///< Built-ins that were named, too.
  std::vector<Output> outputs;
  std::optional<Expression> stop;
  std::vector<Expression> watches;
};

/// What a diagnostic's values are saved under. It changes with its name and with its definition.
std::uint64_t key_of(const Diagnostic& diagnostic);

/// Points into the definitions and requests that it was made from.
struct Agenda {
  struct Output {
    Sink* sink = nullptr;  ///< Null for the one that stands in when there is no output.
    Schedule schedule;
    std::vector<std::size_t> diagnostics = {};
    std::vector<NodeId> roots = {};
    Layout layout = {};
    /// The samples between its rows. None if it takes the rows alone, or has no time function.
    std::optional<Schedule> samples = {};
    std::vector<NodeId> sampled = {};  ///< The results that such a sample computes.
    /// Those of its diagnostics that need no other reductions than its time functions do, if an
    /// average is among them. Such a sample computes them too, in case it turns out to be the last.
    std::vector<std::size_t> closing = {};
    std::vector<NodeId> averages = {};  ///< The time means and integrals in those.
  };

  /// Restarts the definitions. Throws InputError.
  Agenda(Definitions& definitions, const Requests& requests, Sums sums);

  /// The results that a sample needs when these outputs are due, in rising order. After a flag
  /// for each output's row there may be one for each output's time functions.
  [[nodiscard]] std::vector<NodeId> roots(const std::vector<bool>& due) const;
  /// One line for each thing that ranks must agree on.
  [[nodiscard]] std::string manifest(const Definitions& definitions) const;

  std::vector<Diagnostic> diagnostics;
  std::map<std::string, std::size_t, std::less<>> by_name;
  std::vector<Output> outputs;
  std::vector<std::string> unrecorded;   ///< Diagnostics that are on, but that no output takes.
  std::vector<std::string> oversampled;  ///< Outputs whose samples nothing would see.
  std::optional<Translation> stop;
  std::vector<NodeId> watches;
  /// The output whose samples each time function runs over; none if only the stop condition uses
  /// it, and it runs over those of all.
  std::map<NodeId, std::optional<std::size_t>> histories;
  PassPlan whole;  ///< For when everything is due.

 private:
  void add_diagnostic(Definitions& definitions, const std::string& name, Details details);
  void add_outputs(Definitions& definitions, const Requests& requests);
  void assign_histories(const Graph& graph);
  void choose_samples(std::size_t number);
  void choose_closing_row(const Graph& graph, Output& output) const;
  void plan_whole(const Graph& graph, Sums sums);
};

}  // namespace onepass::detail
