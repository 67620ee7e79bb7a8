// Typed access to the values of an input.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "diagnostics/language/suggestion.hpp"
#include "io/yaml/entry.hpp"
#include "io/yaml/includes.hpp"
#include "reductions/base/text.hpp"

namespace onepass {

using detail::quote;
using Kind = detail::YamlNode::Kind;

std::optional<bool> detail::as_flag(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (text == "true" || text == "yes" || text == "on") return true;
  if (text == "false" || text == "no" || text == "off") return false;
  return std::nullopt;
}

Entry::Entry(detail::InputState* input, const detail::YamlNode* node, std::string origin,
             std::string path, std::string key)
    : input_(input),
      node_(node),
      origin_(std::move(origin)),
      path_(std::move(path)),
      key_(std::move(key)) {}

Entry::operator bool() const { return node_ != nullptr && node_->kind != Kind::null; }
bool Entry::is_list() const { return node_ != nullptr && node_->kind == Kind::list; }
bool Entry::is_mapping() const { return node_ != nullptr && node_->kind == Kind::mapping; }

void Entry::fail(const std::string& cause) const {
  throw InputError(detail::prefix(origin_) + detail::prefix(path_.substr(0, 200)) + cause);
}

Entry Entry::operator[](const std::string& key) const {
  if (*this && !is_mapping()) fail("expected keys and values, as in {" + key + ": ...}");
  const detail::YamlNode* child = *this ? node_->find(key) : nullptr;
  return {input_, child, child == nullptr ? origin_ : child->origin,
          path_.empty() ? key : path_ + "." + key, key};
}

std::vector<Entry> Entry::members() const {
  std::vector<Entry> entries;
  if (!*this) return entries;
  if (node_->text.find(":\u00a0") != std::string::npos) {
    fail("a colon here has a no-break space after it, where YAML needs a plain one");
  }
  if (!is_mapping()) fail("expected lines of the form 'name: value', with a space after the colon");
  for (const detail::YamlNode& child : node_->children) {
    entries.push_back({input_, &child, child.origin,
                       path_.empty() ? child.key : path_ + "." + child.key, child.key});
  }
  return entries;
}

std::vector<Entry> Entry::items() const {
  if (!is_list()) return {*this};
  std::vector<Entry> entries;
  for (const detail::YamlNode& child : node_->children) {
    entries.push_back(
        {input_, &child, child.origin, fmt::format("{}.{}", path_, entries.size()), key_});
  }
  return entries;
}

void Entry::allow_only(const std::vector<std::string>& keys) const {
  for (const Entry& member : members()) {
    const std::string& key = member.key_;
    if (std::ranges::find(keys, key) != keys.end()) continue;
    const bool cut =
        !member && !key.empty() && std::isdigit(static_cast<unsigned char>(key[0])) != 0;
    member.fail("unknown key" +
                (cut ? "; a comma ends a value inside { }, and the decimal mark is a point"
                 : key.find(':') != std::string::npos ? "; a colon needs a space after it"
                                                      : detail::suggestion(key, keys)));
  }
}

std::string Entry::text() const {
  if (!*this) fail("a value is needed here");
  if (node_->kind != Kind::scalar) {
    fail(fmt::format("expected a single value, not a {}", is_list() ? "list" : "mapping"));
  }
  return node_->text;
}

Expression Entry::expression() const {
  return {is_list() ? detail::expression_text(*node_) : text(), origin_};
}

double Entry::number() const {
  if (!input_->constants) {
    detail::Constants constants(input_->grid, input_->geometry);
    const Entry root(input_, &input_->root, input_->path, "", "");
    for (const auto& [name, value] : detail::constants_and_functions(root))
      constants.define(name, value);
    input_->constants = std::move(constants);
  }
  const std::optional<double> value = input_->constants->evaluate({text(), origin_}, path_);
  if (!value) fail(quote(text()) + " is not a constant");
  if (!std::isfinite(*value)) fail(quote(text()) + " is not finite");
  return *value;
}

std::int64_t Entry::integer(std::int64_t least) const {
  const double typed = number();
  const std::optional<double> whole = detail::whole_number(typed);
  if (!whole) fail(fmt::format("expected a whole number, not {}", typed));
  const double value = *whole;
  if (value < static_cast<double>(least))
    fail(fmt::format("it must be at least {}, not {}", least, value));
  if (value > 0x1p53) fail(fmt::format("{} is too large", value));
  return static_cast<std::int64_t>(value);
}

bool Entry::flag() const {
  const std::optional<bool> value = detail::as_flag(text());
  if (!value) fail("expected true or false, not " + quote(text()));
  return *value;
}

std::size_t Entry::choice(const std::vector<std::string>& choices) const {
  if (!*this) fail(fmt::format("one of {} is needed here", fmt::join(choices, ", ")));
  const auto found = std::ranges::find(choices, text());
  if (found == choices.end()) {
    fail(fmt::format("{} is not one of {}{}", quote(text()), fmt::join(choices, ", "),
                     detail::suggestion(text(), choices)));
  }
  return found - choices.begin();
}

std::map<std::string, Expression> detail::functions_of(const Entry& root) {
  std::map<std::string, Expression> all;
  for (const Entry& function : root["functions"].members()) {
    if (!function.key().ends_with(')'))
      function.fail("write a function's arguments after its name, as in 'f(a, b): a*b'");
    all.emplace(function.key(), function.expression());
  }
  return all;
}

std::map<std::string, Expression> detail::constants_and_functions(const Entry& root) {
  std::map<std::string, Expression> all = functions_of(root);
  for (const Entry& constant : root["constants"].members())
    all.emplace(constant.key(), constant.expression());
  return all;
}

namespace {

Schedule steps_of(const Entry& output) {
  const Entry steps = output["every"];
  const Entry time = output["interval"];
  if (const Entry list = output["times"]) {
    if (steps || time) list.fail("give only one of every, interval and times");
    std::vector<double> times;
    for (const Entry& item : list.items()) times.push_back(item.number());
    if (times.empty()) list.fail("the list is empty");
    return at_times(times);
  }
  if (steps && time) time.fail("give either every or interval, not both");
  if (!time) return every(steps ? steps.integer(1) : 1);
  if (time.number() <= 0) time.fail("it must be above 0");
  return interval(time.number());
}

}  // namespace

Schedule detail::schedule_of(const Entry& output) {
  const Entry condition = output["when"];
  return condition ? steps_of(output).when(condition.expression()) : steps_of(output);
}

std::optional<Schedule> detail::samples_of(const Entry& output) {
  const Entry sample = output["sample"];
  if (!sample) return std::nullopt;
  if (sample.is_mapping()) sample.allow_only({"every", "interval"});
  if (!sample.is_mapping() && !sample.is_list() && sample.text() == "rows") return rows();
  if (!sample.is_mapping() || !(sample["every"] || sample["interval"])) {
    sample.fail("expected rows, {every: STEPS} or {interval: TIME}");
  }
  return schedule_of(sample);
}

}  // namespace onepass
