#include "diagnostics/language/call.hpp"

namespace onepass::detail {

Call::Call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations,
           int owner)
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

void Call::fail(const std::string& message) const {
  throw ExpressionFault(term_.position, fmt::format("{}(): {}", term_.name, message));
}

void Call::expect(std::size_t arguments, const std::vector<std::string>& keywords) const {
  if (count() != arguments) {
    fail(fmt::format("it takes {} unnamed argument{}, not {}", arguments, arguments == 1 ? "" : "s",
                     count()));
  }
  for (const auto& [keyword, argument] : keywords_) {
    if (std::ranges::find(keywords, keyword) != keywords.end()) continue;
    throw ExpressionFault(
        argument->position,
        fmt::format("{}() has no argument {}{}", term_.name, quote(keyword),
                    keywords.empty() ? "" : fmt::format("; it has {}", fmt::join(keywords, ", "))));
  }
}

std::vector<int> Call::items(const std::string& keyword) const {
  if (!has(keyword)) return {};
  const int whole = keywords_.at(keyword)->term;
  if (syntax_[whole].kind != SyntaxNode::Kind::list) return {whole};
  std::vector<int> terms;
  for (const Argument& item : syntax_[whole].arguments) terms.push_back(item.term);
  return terms;
}

NodeId Call::node(const std::string& keyword) const {
  if (!has(keyword)) return no_node;
  return staggering::centre(graph_, operand(syntax_, translations_, keywords_.at(keyword)->term))
      .node;
}

double Call::constant(const std::string& keyword, std::optional<double> otherwise,
                      std::size_t which, std::size_t of) const {
  const std::vector<int> terms = items(keyword);
  if (terms.empty() && otherwise) return *otherwise;
  if (terms.empty()) fail(fmt::format("it needs {}=", keyword));
  const std::size_t position = keywords_.at(keyword)->position;
  if (terms.size() != 1 && terms.size() != of) {
    throw ExpressionFault(
        position, fmt::format("{}= takes one value{}, not {}; the decimal mark is a point", keyword,
                              of == 1 ? "" : " or one for each argument", terms.size()));
  }
  const Node& value = graph_[operand(syntax_, translations_, terms[which % terms.size()]).node];
  if (value.form != Form::constant || is_nan(value.constant)) {
    throw ExpressionFault(position, keyword + "= must be a constant number");
  }
  return value.constant;
}

std::vector<const SyntaxNode*> Call::labels(const std::string& keyword) const {
  std::vector<const SyntaxNode*> found;
  for (const int term : items(keyword)) {
    const SyntaxNode& label = syntax_[term];
    if (std::ranges::count(found, label.name, &SyntaxNode::name) > 0) {
      throw ExpressionFault(label.position, quote(label.name) + " is given twice");
    }
    found.push_back(&label);
  }
  return found;
}

NodeId Call::in_reduction(NodeId id) const {
  if (id != no_node && graph_[id].over_time) {
    fail("rate, time_mean and time_integral cannot stand inside a reduction");
  }
  return id;
}

Keys Call::keys() const {
  Keys made;
  for (const int term : items("by")) {
    const SyntaxNode& item = syntax_[term];
    const bool is_axis = item.kind == SyntaxNode::Kind::name &&
                         (item.name == "x" || item.name == "y" || item.name == "z");
    if (!is_axis && translations_[term].recorded != Recorded::key) {
      throw ExpressionFault(keywords_.at("by")->position,
                            "by= must be x, y or z, or bin(...), or a pair of those");
    }
    const NodeId key = is_axis ? graph_.plane(item.name[0] - 'x') : translations_[term].node;
    if (made.has(key)) throw ExpressionFault(item.position, "by= has this key twice");
    if (made.size() == 2) throw ExpressionFault(item.position, "by= takes one or two keys");
    made.add(key);
  }
  return made;
}

Over Call::selection() const {
  if (translations_[term_.arguments[0].term].counts_cells) {
    fail(
        "this would run over the cells, each with the entry of its own bin. For the histogram's "
        "own entries, use sum, mean, min or max with over=bins");
  }
  Over over{in_reduction(at(0)), in_reduction(node("where")), in_reduction(node("weight")), keys()};
  if (std::ranges::count(sited(0).sites, Site::face) > 0) over.on_faces = sited(0);
  return statistics::without_missing(graph_, over);
}

Over Call::over(std::vector<std::string> keywords) const {
  keywords.emplace_back("where");
  expect(1, keywords);
  return selection();
}

}  // namespace onepass::detail
