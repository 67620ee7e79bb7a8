#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "diagnostics/language/functions.hpp"
#include "reductions/base/text.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail {

/// The arguments of one call in an expression. Each is checked when the function asks for it.
class Call {
 public:
  Call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations, int owner);

  Graph& graph() { return graph_; }
  [[nodiscard]] int owner() const { return owner_; }
  [[nodiscard]] std::size_t count() const { return positional_.size(); }
  [[nodiscard]] Sited sited(std::size_t i) const { return i < count() ? positional_[i] : Sited{}; }
  /// A positional argument, interpolated to the centres. So are the values of keywords.
  [[nodiscard]] NodeId at(std::size_t i) const { return staggering::centre(graph_, sited(i)).node; }
  [[nodiscard]] const std::string& text(std::size_t i) const { return term_.arguments[i].text; }

  [[noreturn]] void fail(const std::string& message) const;
  void expect(std::size_t arguments, const std::vector<std::string>& keywords = {}) const;

  [[nodiscard]] bool has(const std::string& keyword) const { return keywords_.contains(keyword); }
  [[nodiscard]] NodeId node(const std::string& keyword) const;
  /// A keyword's constant value. A keyword may hold a list of `of` values, and this is number
  /// `which` of them; a single value stands for them all.
  [[nodiscard]] double constant(const std::string& keyword, std::optional<double> otherwise = {},
                                std::size_t which = 0, std::size_t of = 1) const;
  [[nodiscard]] std::vector<const SyntaxNode*> labels(const std::string& keyword) const;

  /// Returns the node, after checking that it may stand inside a reduction.
  [[nodiscard]] NodeId in_reduction(NodeId id) const;
  /// The first argument, with any where=, weight= and by=.
  [[nodiscard]] Over selection() const;
  /// The same for a reduction of one argument, which takes `where` and these keywords.
  [[nodiscard]] Over over(std::vector<std::string> keywords) const;

 private:
  /// The terms that a keyword holds: those of a list, a single one, or none if it is absent.
  [[nodiscard]] std::vector<int> items(const std::string& keyword) const;
  [[nodiscard]] Keys keys() const;

  Graph& graph_;
  const Syntax& syntax_;
  const std::vector<Translation>& translations_;
  const SyntaxNode& term_;
  int owner_;
  std::vector<Sited> positional_;
  std::map<std::string, const Argument*> keywords_;
};

}  // namespace onepass::detail
