#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "diagnostics/language/functions.hpp"
#include "reductions/base/text.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail {

/// One call's arguments, checked as they are asked for.
class Call {
 public:
  Call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations, int owner);

  Graph& graph() { return graph_; }
  [[nodiscard]] int owner() const { return owner_; }
  [[nodiscard]] std::size_t count() const { return positional_.size(); }
  [[nodiscard]] Sited sited(std::size_t i) const { return i < count() ? positional_[i] : Sited{}; }
  /// At the centres, as keywords are too.
  [[nodiscard]] NodeId at(std::size_t i) const { return staggering::centre(graph_, sited(i)).node; }
  [[nodiscard]] const std::string& text(std::size_t i) const { return term_.arguments[i].text; }

  [[noreturn]] void fail(const std::string& message) const;
  void expect(std::size_t arguments, const std::vector<std::string>& keywords = {}) const;

  [[nodiscard]] bool has(const std::string& keyword) const { return keywords_.contains(keyword); }
  [[nodiscard]] NodeId node(const std::string& keyword) const;
  /// One of so many, which a list gives, or for all of which one value stands.
  [[nodiscard]] double constant(const std::string& keyword, std::optional<double> otherwise = {},
                                std::size_t which = 0, std::size_t of = 1) const;
  [[nodiscard]] std::vector<const SyntaxNode*> labels(const std::string& keyword) const;

  /// The same node, which must be fit to reduce.
  [[nodiscard]] NodeId in_reduction(NodeId id) const;
  /// The first argument, with any where=, weight= and by=.
  [[nodiscard]] Over selection() const;
  /// The same for a reduction of one argument, which takes `where` and these keywords.
  [[nodiscard]] Over over(std::vector<std::string> keywords) const;

 private:
  /// The terms of a list, or the one term, or none.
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
