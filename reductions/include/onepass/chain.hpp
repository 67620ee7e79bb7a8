#pragma once
// Evaluates the expressions of onepass/lazy.hpp: host arrays on the CPU's threads, device arrays on
// the current GPU.

#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "onepass/lazy.hpp"

namespace onepass::detail {

/// A chain without its types.
class AnyChain {
 public:
  explicit AnyChain(const std::vector<TermPointer>& wanted);
  AnyChain(AnyChain&&) noexcept;
  AnyChain& operator=(AnyChain&&) noexcept;
  ~AnyChain();

  /// One entry for each thing wanted.
  std::vector<lazy::Located> run(void* stream);
  [[nodiscard]] std::string plan() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline TermPointer term_of(const lazy::Expr& wanted) { return wanted.term(); }
inline TermPointer term_of(const lazy::Store& wanted) { return wanted.term; }

template <class Wanted>
auto answer_to(const lazy::Located& found) {
  if constexpr (std::is_same_v<Wanted, lazy::Store>) {
    return std::tuple();
  } else if constexpr (std::is_same_v<Wanted, lazy::Extreme>) {
    return std::tuple(found);
  } else if constexpr (std::is_same_v<Wanted, lazy::Count>) {
    return std::tuple(static_cast<std::int64_t>(found.value));
  } else if constexpr (std::is_same_v<Wanted, lazy::Truth>) {
    return std::tuple(found.value != 0);
  } else {
    return std::tuple(found.value);
  }
}

}  // namespace onepass::detail

namespace onepass::lazy {

/// Numbers and stores, planned together into the fewest passes. It keeps its working memory from
/// run to run, so it serves one GPU and one thread at a time.
template <class... Wanted>
class Chain {
 public:
  /// Touches no array and no GPU. Throws InputError for an array that is neither reduced nor
  /// stored, for a mixture of host and device arrays, and for stores that overlap.
  explicit Chain(const Wanted&... wanted) : chain_({detail::term_of(wanted)...}) {}

  /// Returns a tuple of the numbers, in order; stores add nothing to it. On a GPU the work is
  /// queued on `stream`, a cudaStream_t, and waited for only if there is a number to return.
  auto run(void* stream = nullptr) {
    return [&]<std::size_t... I>(const std::vector<Located>& found, std::index_sequence<I...>) {
      return std::tuple_cat(detail::answer_to<Wanted>(found[I])...);
    }
    (chain_.run(stream), std::index_sequence_for<Wanted...>{});
  }

  /// A line for each pass and sort, for people to read.
  [[nodiscard]] std::string plan() const { return chain_.plan(); }

 private:
  detail::AnyChain chain_;
};

/// Plans a chain, runs it once on the default stream, and waits for it.
template <class... Wanted>
auto evaluate(const Wanted&... wanted) {
  return Chain<Wanted...>(wanted...).run();
}

}  // namespace onepass::lazy
