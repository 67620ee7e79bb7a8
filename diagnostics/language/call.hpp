#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "diagnostics/language/functions.hpp"
#include "diagnostics/language/operators.hpp"
#include "reductions/base/text.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail {

/// The arguments of one call in an expression. Each is checked when the function asks for it.
class Call {
 public:
  Call(Graph& graph, const Syntax& syntax, const std::vector<Value>& values, const Owner& owner);

  /// The shape that the positional arguments have in common, with keywords such as where=.
  [[nodiscard]] Shape shape() const;
  /// From now on, those arguments stand for this component of theirs.
  void choose_component(std::size_t component) { component_ = component; }
  /// The axes whose faces by= names, with a bit for each.
  [[nodiscard]] unsigned face_keys() const;
  /// From now on, the arguments stand for their values on each cell's lower face along those axes,
  /// or on its upper face along those that have a bit here.
  void choose_faces(unsigned upper) { upper_faces_ = upper; }
  /// Completes the function's result with what follows from the arguments, such as its signature.
  [[nodiscard]] Translation finish(const Translation& made) const {
    return finish(made, component_);
  }
  /// The same for a result of all the arguments' components together.
  [[nodiscard]] Translation finish_all(const Translation& made) const {
    return finish(made, std::nullopt);
  }

  [[nodiscard]] Graph& graph() const { return graph_; }
  [[nodiscard]] const Owner& owner() const { return owner_; }
  [[nodiscard]] std::size_t count() const { return positional_.size(); }
  /// A positional argument with all its components.
  [[nodiscard]] const Value& whole(std::size_t i) const { return *positional_[i]; }
  [[nodiscard]] const Translation& scalar(std::size_t i) const { return whole(i)[component_]; }
  [[nodiscard]] Sited sited(std::size_t i) const { return on_chosen_faces(value_of(scalar(i))); }
  /// A positional argument, interpolated to the centres. So are the values of keywords.
  [[nodiscard]] NodeId at(std::size_t i) const { return staggering::centre(graph_, sited(i)).node; }
  [[nodiscard]] const std::string& text(std::size_t i) const { return term_.arguments[i].text; }
  /// Throws UnboundName if it has no value yet.
  static Sited value_of(const Translation& scalar);

  [[noreturn]] void fail(const std::string& message) const;
  void expect(std::size_t arguments, const std::vector<std::string>& keywords = {}) const;

  [[nodiscard]] bool has(const std::string& keyword) const { return keywords_.contains(keyword); }
  [[nodiscard]] std::size_t position(const std::string& keyword) const {
    return keywords_.at(keyword)->position;
  }
  [[nodiscard]] NodeId node(const std::string& keyword) const;
  /// A keyword's constant value. A keyword may hold a list of `of` values, and this is number
  /// `which` of them; a single value stands for them all.
  [[nodiscard]] double constant(const std::string& keyword, std::optional<double> otherwise = {},
                                std::size_t which = 0, std::size_t of = 1) const;
  /// The constant values of a keyword that is there. It may hold a vector for each positional
  /// argument, and this is number `which` of those.
  [[nodiscard]] Value constants(const std::string& keyword, std::size_t which) const;
  [[nodiscard]] std::vector<std::string> keywords() const;
  [[nodiscard]] std::vector<const SyntaxNode*> labels(const std::string& keyword) const;

  /// The whole numbers that ids= lists, as the bits of 64-bit integers.
  [[nodiscard]] std::vector<Bits> ids(bool is_unsigned) const;
  [[nodiscard]] bool is_within_a_set() const { return term_.set != no_set; }

  /// The axes that along= names, with a bit for each.
  [[nodiscard]] unsigned along() const;

  /// Returns the node, after checking that it may stand inside a reduction.
  [[nodiscard]] NodeId in_reduction(NodeId id) const;
  /// The first argument, with any where=, weight=, by= and of=.
  [[nodiscard]] Over selection() const;
  /// The same for a reduction of one argument, which takes `where` and these keywords.
  [[nodiscard]] Over over(std::vector<std::string> keywords) const;

 private:
  /// The terms that a keyword holds: those of a list, a single one, or none if it is absent.
  [[nodiscard]] std::vector<int> items(const std::string& keyword) const;
  [[nodiscard]] Keys keys() const;
  [[nodiscard]] Sited on_chosen_faces(Sited value) const;
  [[nodiscard]] Translation finish(Translation made, std::optional<std::size_t> component) const;

  Graph& graph_;
  const Syntax& syntax_;
  const std::vector<Value>& values_;
  const SyntaxNode& term_;
  Owner owner_;
  std::size_t component_ = 0;
  std::optional<unsigned> upper_faces_;
  std::vector<const Value*> positional_;
  std::map<std::string, const Argument*> keywords_;
};

}  // namespace onepass::detail
