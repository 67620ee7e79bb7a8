#pragma once

#include <functional>
#include <span>
#include <vector>

#include "reductions/plan.hpp"

namespace onepass::detail {

/// Evaluates on the host the nodes of a plan that are not per-cell. It allocates only when made.
class Values {
 public:
  /// Fills `result` for a stateful node, from its operand's values.
  using Stateful =
      std::function<void(NodeId node, std::span<const double> operand, std::span<double> result)>;

  Values(const Graph& graph, const Plan& plan);

  /// Keeps the merged record of a pass.
  void receive(int pass, std::span<const Word> record);
  /// The table that a pass's programs read. Earlier passes must have been received.
  std::span<const double> uniforms(int pass, std::span<const double> inputs);
  /// Evaluates the plan's roots. Every pass must have been received.
  void finish(std::span<const double> inputs, const Stateful& stateful);

  std::span<const double> operator[](NodeId id) const {
    return {values_.data() + places_[id].start, places_[id].width};
  }

 private:
  struct Place {
    std::size_t start = 0;
    std::size_t width = 0;
    const Word* gathered = nullptr;
  };

  void evaluate(NodeId id, std::span<const double> inputs, const Stateful& stateful);
  [[nodiscard]] double element(NodeId id, std::size_t i, std::span<const double> inputs) const;

  const Graph& graph_;
  const Plan& plan_;
  std::vector<std::vector<Word>> records_;
  std::vector<Place> places_;
  std::vector<double> values_;
  std::vector<double> uniforms_;
};

}  // namespace onepass::detail
