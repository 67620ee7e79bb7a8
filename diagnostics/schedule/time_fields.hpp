#pragma once
// Time functions of per-cell expressions, such as time_mean(u*v), written out as nodes of the
// graph.
//
// Each has a few arrays, which the service keeps beside the host's fields. A sample updates them in
// place, with stores that join its pass, and a later pass may read the function's value from them.
// What is the same in all cells, such as the length of the step, comes as inputs from the host.

#include <cstdint>
#include <map>
#include <vector>

#include "diagnostics/language/value.hpp"
#include "reductions/base/text.hpp"
#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

class TimeFields {
 public:
  /// What a sample does to a function's arrays. `restart` first drops what they hold.
  enum class Action : std::uint8_t { hold, start, restart, add };
  /// What a sample does to all functions together. Most samples add to each, which takes simpler
  /// formulas, and only `mixed` looks at the actions.
  enum class Update : std::uint8_t { none, add_to_all, mixed };
  /// The inputs that all functions share. `is_sampled` is 0 or 1.
  enum SharedInput : std::uint8_t { is_sampled, elapsed, shared_inputs };
  /// The inputs of each function. `presence` is 1, or NaN while the function has no value.
  enum OwnInput : std::uint8_t { action, duration_before, duration, presence, own_inputs };

  struct Function {
    std::uint64_t key = 0;  ///< What a saved state keeps it under.
    TimeFunction spec;
    std::string operand;  ///< As it was written.
    NodeId value = no_node;
    int first_input = 0;
    std::vector<int> own_fields = {};  ///< The arrays that hold what it has gathered.
    /// The arrays that hold its operand's last sample, which other functions may share.
    std::vector<int> shared_fields = {};

    /// What a message calls it, if it stands in no definition.
    [[nodiscard]] std::string title() const { return "the averaged field of " + quote(operand); }
  };

  /// Forgets all functions. Arrays and inputs are then numbered from these.
  void restart(int first_field, int first_of_inputs);
  /// From now on, translate() only reads the arrays of the functions that are known, in any graph.
  void freeze(bool frozen = true) { is_frozen_ = frozen; }
  /// Returns the value in each cell of a function that has a key, a spec and a text. `operand` lies
  /// at the centres. Calls with the same key share one function. Throws InputError.
  NodeId translate(Graph& graph, Function function, NodeId operand, const Translation& as_written);
  /// The positions of the functions that these nodes are computed from.
  [[nodiscard]] std::vector<std::size_t> used_by(const Graph& graph,
                                                 const std::vector<NodeId>& roots) const;
  [[nodiscard]] std::vector<Store> stores_for(Update update) const;
  /// One past the last input.
  [[nodiscard]] int end_of_inputs() const;

  int first_input = 0;
  std::vector<Function> functions;
  std::vector<std::uint64_t> arrays;  ///< The key of each, in the order of their fields' numbers.

 private:
  class Formulas;

  /// Makes an array known, and returns its field's number.
  int field_for(std::uint64_t key);

  int first_field_ = 0;
  bool is_frozen_ = false;
  std::map<Update, std::map<int, Store>> stores_;  ///< By field.
  std::map<std::uint64_t, int> fields_;
  std::map<std::uint64_t, std::size_t> positions_;  ///< Of the functions, by key.
};

}  // namespace onepass::detail
