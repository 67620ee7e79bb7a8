#include "diagnostics/language/call.hpp"

#include <charconv>

#include "reductions/base/limits.hpp"
#include "reductions/statistics/rows.hpp"

namespace onepass::detail {

namespace {

/// Whether an argument goes component by component. The other keywords take lists of their own.
bool has_components(const SyntaxNode& call, const Argument& argument) {
  return argument.keyword.empty() || argument.keyword == "where" || argument.keyword == "weight" ||
         call.name == "interp";
}

}  // namespace

Call::Call(Graph& graph, const Syntax& syntax, const std::vector<Value>& values, const Owner& owner)
    : graph_(graph), syntax_(syntax), values_(values), term_(syntax[values.size()]), owner_(owner) {
  for (const Argument& argument : term_.arguments) {
    if (argument.keyword.empty()) {
      if (!keywords_.empty()) fail("named arguments must come last");
      positional_.push_back(&operand(syntax, values, argument.term));
    } else if (!keywords_.try_emplace(argument.keyword, &argument).second) {
      throw ExpressionFault(argument.position, quote(argument.keyword) + " is given twice");
    }
  }
}

Shape Call::shape() const {
  Shape shape;
  for (const Argument& argument : term_.arguments) {
    if (has_components(term_, argument))
      shape = common_shape(shape, operand(syntax_, values_, argument.term).shape);
  }
  return shape;
}

Translation Call::finish(Translation made, std::optional<std::size_t> component) const {
  // A result lies at the centres along the axes of its keys.
  for (int axis = 0; axis < 3 && !graph_[made.node].per_cell; ++axis) {
    if ((graph_[made.node].axes >> axis & 1U) != 0) made.sites[axis] = Site::centre;
  }
  std::vector<std::pair<std::string_view, std::uint64_t>> signatures;
  for (const Argument& argument : term_.arguments) {
    const Value& value = values_[argument.term];
    if (!has_components(term_, argument)) {
      signatures.emplace_back(argument.keyword, value.signature());
      made.timed |= std::ranges::any_of(value.components, &Translation::timed);
      continue;
    }
    for (const Translation& scalar :
         component ? std::span(&value[*component], 1) : std::span(value.components)) {
      signatures.emplace_back(argument.keyword, scalar.signature);
      made.timed |= scalar.timed;
    }
  }
  return with_signature(graph_, made, term_.name, std::move(signatures));
}

Sited Call::value_of(const Translation& scalar) {
  if (scalar.unbound) throw UnboundName(*scalar.unbound);
  return scalar.value();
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
  if (!syntax_[whole].has_items()) return {whole};
  std::vector<int> terms;
  for (const Argument& item : syntax_[whole].arguments) terms.push_back(item.term);
  return terms;
}

NodeId Call::node(const std::string& keyword) const {
  if (!has(keyword)) return no_node;
  const Value& value = operand(syntax_, values_, keywords_.at(keyword)->term);
  return staggering::centre(graph_, keyword == "where"
                                        ? value_of(value[component_])
                                        : on_chosen_faces(value_of(value[component_])))
      .node;
}

Value Call::constants(const std::string& keyword, std::size_t which) const {
  const Argument& argument = *keywords_.at(keyword);
  const std::vector<int> terms = items(keyword);
  const bool one_each = terms.size() == count() && !values_[terms[0]].is_scalar();
  Value value = values_[one_each ? terms[which] : argument.term];
  for (const Translation& item : value.components) {
    const NodeId id = value_of(item).node;
    if (id == no_node || graph_[id].form != Form::constant || is_nan(graph_[id].constant) ||
        value.shape.size() > 1)
      throw ExpressionFault(argument.position, keyword + "= must be a constant number");
  }
  return value;
}

double Call::constant(const std::string& keyword, std::optional<double> otherwise,
                      std::size_t which, std::size_t of) const {
  if (!has(keyword) && otherwise) return *otherwise;
  if (!has(keyword)) fail(fmt::format("it needs {}=", keyword));
  const Value value = constants(keyword, which);
  if (value.size() != 1 && value.size() != of) {
    throw ExpressionFault(
        keywords_.at(keyword)->position,
        fmt::format("{}= takes one value{}, not {}; the decimal mark is a point", keyword,
                    of == 1 ? "" : " or one for each argument", value.size()));
  }
  return graph_[value[which % value.size()].node].constant;
}

std::vector<std::string> Call::keywords() const {
  std::vector<std::string> names;
  names.reserve(keywords_.size());
  for (const auto& keyword : keywords_) names.push_back(keyword.first);
  return names;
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

std::vector<Bits> Call::ids(bool is_unsigned) const {
  const auto refuse = [&](const std::string& cause) {
    throw ExpressionFault(position("ids"), "ids= " + cause);
  };
  const Value all = constants("ids", 0);
  if (all.size() > max_followed_ids) refuse(fmt::format("takes up to {} ids", max_followed_ids));
  const std::vector<int> terms = items("ids");
  std::vector<Bits> made;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double value = graph_[all[i].node].constant;
    const SyntaxNode* typed = &syntax_[terms[std::min(i, terms.size() - 1)]];
    if (typed->kind == SyntaxNode::Kind::operation && typed->op == Op::negate)
      typed = &syntax_[typed->arguments[0].term];
    Bits size = std::abs(value) < 0x1p53 ? static_cast<Bits>(std::abs(value)) : 0;
    std::from_chars(typed->name.data(), typed->name.data() + typed->name.size(), size);
    if (static_cast<double>(size) != std::abs(value))
      refuse("takes whole numbers of 64 bits, and those from 2^53 on must be written out in it");
    if (is_unsigned ? value < 0 : size > sign_bit - (value < 0 ? 0 : 1))
      refuse("has a number that the column id cannot hold");
    const Bits id = value < 0 ? -size : size;
    if (std::ranges::count(made, id) > 0) refuse("has an id twice");
    made.push_back(id);
  }
  return made;
}

unsigned Call::along() const {
  unsigned axes = 0;
  for (const SyntaxNode* label : labels("along")) {
    if (label->name != "x" && label->name != "y" && label->name != "z") {
      throw ExpressionFault(label->position, "along= must be x, y or z, or a list of them");
    }
    axes |= 1U << (label->name[0] - 'x');
  }
  return axes;
}

NodeId Call::in_reduction(NodeId id) const {
  if (id != no_node && graph_[id].over_time) {
    fail(
        "a time function of a result cannot stand inside a reduction over cells; over= works along "
        "the entries of a result");
  }
  return id;
}

unsigned Call::face_keys() const {
  unsigned axes = 0;
  for (const int term : items("by")) {
    if (const auto axis = axis_of_faces(syntax_[term].name)) axes |= 1U << *axis;
  }
  return axes;
}

Sited Call::on_chosen_faces(Sited value) const {
  for (int axis = 0; axis < 3 && upper_faces_; ++axis) {
    if ((face_keys() >> axis & 1U) == 0 || (graph_[value.node].axes >> axis & 1U) == 0) continue;
    if (value.sites[axis] == Site::centre) {
      fail(
          fmt::format("by={0}_faces is for values that lie on the {0} faces, and one of these lies "
                      "at the centres",
                      axis_names[axis]));
    }
    value = staggering::shift(graph_, value, axis, (*upper_faces_ >> axis & 1U) != 0 ? 0.5 : -0.5);
  }
  return value;
}

Keys Call::keys() const {
  Keys made;
  for (const int term : items("by")) {
    const SyntaxNode& item = syntax_[term];
    const bool of_faces = axis_of_faces(item.name).has_value();
    if (of_faces && !upper_faces_) {
      throw ExpressionFault(
          item.position,
          "faces are a key only of sum, mean, rms, min, max, the moments and the quantiles");
    }
    const bool is_axis = item.kind != SyntaxNode::Kind::call &&
                         (item.name == "x" || item.name == "y" || item.name == "z" || of_faces);
    if (!is_axis && (values_[term][0].recorded != Recorded::key || !values_[term].is_scalar())) {
      throw ExpressionFault(keywords_.at("by")->position,
                            "by= must be x, y or z, or bin(...) of a scalar, or a list of those");
    }
    const NodeId key = is_axis ? graph_.plane(item.name[0] - 'x') : values_[term][0].node;
    if (made.has(key)) throw ExpressionFault(item.position, "by= has this key twice");
    if (made.size() == 3) throw ExpressionFault(item.position, "by= takes up to three keys");
    made.add(key);
  }
  return made;
}

Over Call::selection() const {
  if (scalar(0).counts_cells) {
    fail(
        "this would run over the cells, each with the entry of its own bin. For the histogram's "
        "own entries, use sum, mean, min or max with over=bins");
  }
  Over over{in_reduction(at(0)), in_reduction(node("where")), in_reduction(node("weight")), keys()};
  if (has("of")) {
    if (face_keys() != 0) fail("the rows of a set do not lie on faces; use by=x, y or z");
    over = set_statistics::of_set(graph_, over, syntax_[keywords_.at("of")->term].set);
  }
  if (std::ranges::count(sited(0).sites, Site::face) > 0) over.on_faces = sited(0);
  for (int axis = 0; axis < 3 && upper_faces_; ++axis) {
    if ((face_keys() >> axis & 1U) != 0)
      over = statistics::beside_faces(graph_, over, axis, (*upper_faces_ >> axis & 1U) != 0);
  }
  return statistics::without_missing(graph_, over);
}

Over Call::over(std::vector<std::string> keywords) const {
  keywords.emplace_back("where");
  expect(1, keywords);
  return selection();
}

}  // namespace onepass::detail
