#include "diagnostics/language/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

struct Operator {
  std::string_view symbol;
  Op op;
  bool swapped = false;
};

constexpr std::size_t longest_label = 200;

constexpr std::array<Operator, 6> comparisons{{{"<=", Op::less_equal},
                                               {">=", Op::less_equal, true},
                                               {"==", Op::equal},
                                               {"!=", Op::not_equal},
                                               {"<", Op::less},
                                               {">", Op::less, true}}};

/// Recursive descent, from the loosest binding to the tightest.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Syntax parse() {
    disjunction();
    if (skip_space() < text_.size()) unexpected("an operator");
    return std::move(terms_);
  }

 private:
  using Rule = int (Parser::*)();

  int disjunction() { return chain(&Parser::conjunction, {{"or", Op::either}}); }
  int conjunction() { return chain(&Parser::negation, {{"and", Op::both}}); }

  int negation() {
    const std::size_t at = skip_space();
    if (!accept("not")) return comparison();
    return operation(Op::fails, at, {{nested(&Parser::negation)}});
  }

  /// As in mathematics, a < b < c means a < b and b < c.
  int comparison() {
    int left = sum();
    int whole = -1;
    while (true) {
      const std::size_t at = skip_space();
      const auto* found =
          std::ranges::find_if(comparisons, [&](const Operator& o) { return accept(o.symbol); });
      if (found == comparisons.end()) return whole < 0 ? left : whole;
      const int right = sum();
      const int link = found->swapped ? operation(found->op, at, {{right}, {left}})
                                      : operation(found->op, at, {{left}, {right}});
      whole = whole < 0 ? link : operation(Op::both, at, {{whole}, {link}});
      left = right;
    }
  }

  int sum() { return chain(&Parser::product, {{"+", Op::add}, {"-", Op::subtract}}); }

  int product() {
    int left = signed_power();
    while (true) {
      left = chain_from(left, &Parser::signed_power,
                        {{"*", Op::multiply}, {"/", Op::divide}, {"%", Op::modulo}});
      const std::size_t at = skip_space();
      if (!accept("@")) return left;
      left = add({.kind = SyntaxNode::Kind::call,
                  .position = at,
                  .name = "@",
                  .arguments = {{left}, {signed_power()}}});
    }
  }

  int signed_power() {
    std::size_t at = skip_space();
    if (accept("-")) return operation(Op::negate, at, {{nested(&Parser::signed_power)}});
    if (accept("+")) return nested(&Parser::signed_power);
    const int base = indexed();
    at = skip_space();
    if (!accept("^") && !accept("**")) return base;
    return operation(Op::power, at, {{base}, {nested(&Parser::signed_power)}});
  }

  int indexed() {
    int whole = primary();
    for (std::size_t at = skip_space(); accept("["); at = skip_space()) {
      SyntaxNode term{.kind = SyntaxNode::Kind::index, .position = at, .arguments = {{whole}}};
      whole = items(std::move(term), &Parser::disjunction);
    }
    return whole;
  }

  int primary() {
    const std::size_t at = skip_space();
    if (accept("[")) return items({SyntaxNode::Kind::vector, at}, &Parser::disjunction);
    if (accept("(")) return group(at, &Parser::disjunction, at == value_start_);
    if (in_flag_ && (accept("true") || accept("True"))) return add({.position = at, .value = 1});
    if (in_flag_ && (accept("false") || accept("False"))) return add({.position = at});
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    SyntaxNode term{.kind = SyntaxNode::Kind::name, .position = at, .name = std::string(word())};
    if (term.name.empty() || term.name == "and" || term.name == "or" || term.name == "not") {
      unexpected("a number, a name or '('");
    }
    next_ += term.name.size();
    if (const std::size_t open = skip_space(); accept("(")) {
      term.kind = SyntaxNode::Kind::call;
      if (!accept(")")) {
        do {
          term.arguments.push_back(argument());
        } while (accept(","));
        close(open);
      }
    }
    return add(std::move(term));
  }

  Argument argument() {
    const std::size_t at = skip_space();
    const std::string keyword(word());
    next_ += keyword.size();
    skip_space();
    if (keyword.empty() || peek() != '=' || peek(1) == '=') {
      next_ = value_start_ = at;
      Argument positional{nested(&Parser::disjunction)};
      const std::string_view typed = text_.substr(at, next_ - at);
      if (typed.size() <= longest_label)
        positional.text = typed.substr(0, typed.find_last_not_of(" \t\n\r") + 1);
      return positional;
    }
    ++next_;
    value_start_ = skip_space();
    if (keyword == "of") return {nested(&Parser::label), keyword, at};
    if (keyword == "over" || keyword == "along" || keyword == "part")
      return {labels(), keyword, at};
    const bool outer =
        std::exchange(in_flag_, keyword == "log" || keyword == "density" || keyword == "reset");
    const int value = nested(&Parser::disjunction);
    in_flag_ = outer;
    return {value, keyword, at};
  }

  /// What follows an opening parenthesis: one item, or several with commas.
  int group(std::size_t at, Rule item, bool may_be_list) {
    const int first = nested(item);
    if (may_be_list && accept(","))
      return items({.kind = SyntaxNode::Kind::list, .position = at, .arguments = {{first}}}, item);
    close(at);
    return first;
  }

  /// Adds the items up to the closing bracket to a term. As in Python, a comma may follow the last.
  int items(SyntaxNode term, Rule item) {
    const bool is_list = term.kind == SyntaxNode::Kind::list;
    if (is_list && accept(")")) return add(std::move(term));
    do {
      term.arguments.push_back({nested(item)});
    } while (accept(",") && (skip_space(), peek() != (is_list ? ')' : ']')));
    close(term.position);
    return add(std::move(term));
  }

  int labels() {
    const std::size_t at = skip_space();
    if (accept("[")) return items({SyntaxNode::Kind::vector, at}, &Parser::label);
    return accept("(") ? group(at, &Parser::label, true) : label();
  }

  int label() {
    const std::size_t at = skip_space();
    const std::string name(word());
    if (name.empty()) unexpected("the name of a dimension or a set");
    next_ += name.size();
    return add({.kind = SyntaxNode::Kind::label, .position = at, .name = name});
  }

  /// Takes Fortran's 1d-3 too.
  int number() {
    const std::size_t at = next_;
    while (is_digit(peek()) || peek() == '.') ++next_;
    const std::size_t letter = next_ - at;
    if (std::string_view("eEdD").find(peek()) != std::string_view::npos) {
      next_ += peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    }
    while (continues_name(peek()) || peek() == '.') ++next_;
    const std::string_view typed = text_.substr(at, next_ - at);
    std::string digits(typed);
    if (letter < digits.size() && (digits[letter] == 'd' || digits[letter] == 'D')) {
      digits[letter] = 'e';
    }
    double value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (end != digits.data() + digits.size()) {
      throw ExpressionFault(at, quote(typed) + " is not a number; a product needs '*'");
    }
    if (error != std::errc{}) {
      throw ExpressionFault(at, quote(typed) + " is outside the range of a double");
    }
    return add({.position = at, .name = value < 0x1p53 ? "" : digits, .value = value});
  }

  int chain(Rule operand, std::initializer_list<Operator> operators) {
    return chain_from((this->*operand)(), operand, operators);
  }

  int chain_from(int left, Rule operand, std::initializer_list<Operator> operators) {
    while (true) {
      const std::size_t at = skip_space();
      const auto* found =
          std::ranges::find_if(operators, [&](const Operator& o) { return accept(o.symbol); });
      if (found == operators.end()) return left;
      left = operation(found->op, at, {{left}, {(this->*operand)()}});
    }
  }

  int nested(Rule rule) {
    if (++depth_ > max_nesting) {
      throw ExpressionFault(next_, fmt::format("it nests more than {} deep", max_nesting));
    }
    const int term = (this->*rule)();
    --depth_;
    return term;
  }

  void close(std::size_t open) {
    const char* bracket = text_[open] == '[' ? "]" : ")";
    if (accept(bracket)) return;
    if (next_ == text_.size())
      throw ExpressionFault(open, fmt::format("this '{}' is never closed", text_[open]));
    unexpected(fmt::format("an operator or '{}'", bracket));
  }

  /// Whether the next character stands between a whole number and a digit.
  [[nodiscard]] bool splits_a_number() const {
    const std::size_t before = text_.substr(0, next_).find_last_not_of("0123456789");
    return is_digit(peek(1)) && (before == std::string_view::npos || text_[before] != '.');
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (next_ == text_.size()) {
      throw ExpressionFault(next_, fmt::format("expected {}, but the expression ends", wanted));
    }
    const std::size_t length =
        std::max({word().size(), character_length(text_.substr(next_)), 1UL});
    const char c = peek();
    const char* hint = text_.substr(next_).starts_with("\xc2\xa0") ? "; that is a no-break space"
                       : c == '='                                  ? "; equality is '=='"
                       : c == '|'             ? "; write 'or', or abs(a) or norm(U) for a magnitude"
                       : c == '&' || c == '!' ? "; write 'and', 'or' and 'not'"
                       : c == ',' && splits_a_number() ? "; the decimal mark is a point"
                       : c == ',' ? "; a vector is written in brackets, as [u, v, w]"
                       : static_cast<unsigned char>(c) > 127 ? "; expressions are plain ASCII"
                                                             : "";
    throw ExpressionFault(next_, fmt::format("expected {}, not {}{}", wanted,
                                             quote(text_.substr(next_, length)), hint));
  }

  int operation(Op op, std::size_t at, std::vector<Argument> arguments) {
    return add({.kind = SyntaxNode::Kind::operation,
                .position = at,
                .op = op,
                .arguments = std::move(arguments)});
  }

  int add(SyntaxNode term) {
    terms_.push_back(std::move(term));
    return static_cast<int>(terms_.size()) - 1;
  }

  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return next_ + ahead < text_.size() ? text_[next_ + ahead] : '\0';
  }

  [[nodiscard]] std::string_view word() const {
    std::size_t length = 0;
    while (length == 0 ? starts_name(peek()) : continues_name(peek(length))) ++length;
    return text_.substr(next_, length);
  }

  std::size_t skip_space() {
    while (peek() == ' ' || peek() == '\t' || peek() == '\n' || peek() == '\r') ++next_;
    return next_;
  }

  bool accept(std::string_view symbol) {
    skip_space();
    if (starts_name(symbol[0]) ? word() != symbol : !text_.substr(next_).starts_with(symbol)) {
      return false;
    }
    next_ += symbol.size();
    return true;
  }

  std::string_view text_;
  std::size_t next_ = 0;
  std::size_t value_start_ = std::string_view::npos;  ///< Of the latest argument.
  bool in_flag_ = false;  ///< In the value of an argument that is true or false.
  int depth_ = 0;
  Syntax terms_;
};

}  // namespace

Syntax parse(std::string_view text) { return Parser(text).parse(); }

std::optional<int> axis_of_faces(std::string_view name) {
  if (name != "x_faces" && name != "y_faces" && name != "z_faces") return std::nullopt;
  return name[0] - 'x';
}

}  // namespace onepass::detail
