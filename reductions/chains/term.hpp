#pragma once
// What a lazy expression holds until it is planned.

#include <array>
#include <optional>

#include "onepass/lazy.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail {

constexpr std::int64_t no_length = -1;
/// Counts and indices travel as doubles.
constexpr std::int64_t longest_array = std::int64_t{1} << 53;
/// Planning and freeing an expression recurse this deep at most.
constexpr int deepest_term = 1000;

struct Term {
  /// The comments list each kind's operands.
  enum class Kind : std::uint8_t {
    constant,
    array,
    index,
    arithmetic,
    reduction,      ///< The value, where and weight.
    extreme,        ///< The same.
    sort,           ///< The keys and values.
    sorted_keys,    ///< The sort.
    sorted_values,  ///< The sort.
    store,          ///< The destination and the value.
  };

  Kind kind = Kind::constant;
  std::array<TermPointer, 3> operands = {};
  Op op = Op::negate;
  Quantity (*statistic)(Graph&, const Over&) = nullptr;
  statistics::Extreme (*extreme)(Graph&, const Over&) = nullptr;
  double value = 0;
  const void* data = nullptr;
  Type type = Type::float64;

  std::int64_t length = no_length;  ///< None for a number.
  std::optional<Memory> memory = std::nullopt;
  int depth = 0;
};

/// The length that the operands which are arrays share. Throws InputError if they differ.
std::int64_t operand_length(const Term& term);

/// Throws InputError if both are known and differ.
std::optional<Memory> common_memory(std::optional<Memory> a, std::optional<Memory> b);

}  // namespace onepass::detail
