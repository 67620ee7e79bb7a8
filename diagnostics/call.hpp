#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "diagnostics/functions.hpp"
#include "reductions/base/text.hpp"
#include "reductions/compiler/statistics.hpp"

namespace onepass::detail {

/// One call's arguments, checked as they are asked for.
class Call {
 public:
  Call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations, int owner)
      : graph_(graph),
        syntax_(syntax),
        translations_(translations),
        term_(syntax[translations.size()]),
        owner_(owner) {
    for (const Argument& argument : term_.arguments) {
      if (argument.keyword.empty()) {
        if (!keywords_.empty()) fail("named arguments must come last");
        positional_.push_back(operand(syntax, translations, argument.term));
      } else if (!keywords_.try_emplace(argument.keyword, &argument).second) {
        throw ExpressionFault(argument.position, quote(argument.keyword) + " is given twice");
      }
    }
  }

  Graph& graph() { return graph_; }
  [[nodiscard]] int owner() const { return owner_; }
  [[nodiscard]] std::size_t count() const { return positional_.size(); }
  [[nodiscard]] Sited sited(std::size_t i) const { return i < count() ? positional_[i] : Sited{}; }
  /// At the centres, as keywords are too.
  [[nodiscard]] NodeId at(std::size_t i) const { return staggering::centre(graph_, sited(i)).node; }

  [[noreturn]] void fail(const std::string& message) const {
    throw ExpressionFault(term_.position, fmt::format("{}(): {}", term_.name, message));
  }

  void expect(std::size_t arguments, const std::vector<std::string>& keywords = {}) const {
    if (count() != arguments) {
      fail(fmt::format("it takes {} unnamed argument{}, not {}", arguments,
                       arguments == 1 ? "" : "s", count()));
    }
    for (const auto& [keyword, argument] : keywords_) {
      if (std::ranges::find(keywords, keyword) != keywords.end()) continue;
      throw ExpressionFault(
          argument->position,
          fmt::format(
              "{}() has no argument {}{}", term_.name, quote(keyword),
              keywords.empty() ? "" : fmt::format("; it has {}", fmt::join(keywords, ", "))));
    }
  }

  [[nodiscard]] NodeId node(const std::string& keyword) const {
    const auto found = keywords_.find(keyword);
    if (found == keywords_.end()) return no_node;
    return staggering::centre(graph_, operand(syntax_, translations_, found->second->term)).node;
  }

  [[nodiscard]] double constant(const std::string& keyword,
                                std::optional<double> otherwise = {}) const {
    const NodeId id = node(keyword);
    if (id == no_node && otherwise) return *otherwise;
    if (id == no_node) fail(fmt::format("it needs {}=", keyword));
    if (graph_[id].form != Form::constant || is_nan(graph_[id].value)) {
      throw ExpressionFault(keywords_.at(keyword)->position,
                            keyword + "= must be a constant number");
    }
    return graph_[id].value;
  }

  /// The arguments of a reduction, which takes `where` and these keywords.
  [[nodiscard]] Over over(std::vector<std::string> keywords) const {
    keywords.emplace_back("where");
    expect(1, keywords);
    Over over{at(0), node("where"), node("weight")};
    for (const NodeId id : {over.value, over.where, over.weight}) {
      if (id != no_node && graph_[id].stateful) {
        fail("rate, time_mean and time_integral cannot stand inside a reduction");
      }
    }
    if (const auto by = keywords_.find("by"); by != keywords_.end()) {
      const SyntaxNode& axis = syntax_[by->second->term];
      if (axis.kind != SyntaxNode::Kind::name ||
          (axis.name != "x" && axis.name != "y" && axis.name != "z")) {
        throw ExpressionFault(by->second->position, "by= must be x, y or z");
      }
      over.keys[0] = graph_.plane(axis.name[0] - 'x');
    }
    return over;
  }

 private:
  Graph& graph_;
  const Syntax& syntax_;
  const std::vector<Translation>& translations_;
  const SyntaxNode& term_;
  int owner_;
  std::vector<Sited> positional_;
  std::map<std::string, const Argument*> keywords_;
};

}  // namespace onepass::detail
