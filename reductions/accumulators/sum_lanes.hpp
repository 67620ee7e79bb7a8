#pragma once
// Reproducible sums side by side, so that one SIMD instruction of a CPU serves several items.

#include "reductions/accumulators/sum.hpp"

namespace onepass::detail {

/// N sums in anchored bins, each with a window of its own. A lane gathers terms for one item, and
/// must be drained into it before it has taken more than anchored_capacity of them.
template <int N>
class alignas(64) SumLanes {
 public:
  /// Empties a lane, and gives it the window of a term that belongs to its item.
  ONEPASS_INLINE void open(int lane, double term) {
    const int window = window_of(term);
    scale_[lane] = scale_of(window < highest_window ? window : 0);
    empty(lane);
  }

  /// Adds those of the terms that fit the lane's window. If one does not, the result is_misfit().
  /// Results of several calls can be combined by a bitwise or.
  ONEPASS_INLINE Bits add(int lane, auto... terms) {
    const double scale = scale_[lane];
    double top = top_[lane], middle = middle_[lane], bottom = bottom_[lane];
    Bits sizes = 0;
    const auto deposit = [&](double scaled) __attribute__((always_inline)) {
      sizes |= bits_of(scaled);
      add_to_bin(bottom, add_to_bin(middle, add_to_bin(top, ::fabs(scaled) < 2 ? scaled : 0)));
    };
    (deposit(terms * scale), ...);
    top_[lane] = top, middle_[lane] = middle, bottom_[lane] = bottom;
    return sizes;
  }
  ONEPASS_INLINE static bool is_misfit(Bits sizes) { return (sizes & bits_of(2.0)) != 0; }

  /// If add() has left a term out, this adds it straight to the item.
  ONEPASS_INLINE void make_up_for(int lane, double term, Word* item) const {
    if (!fits(lane, term)) accumulators::Sum::add_one(item, term);
  }
  /// Raises the window to take such a term in future. Call it only once all are made up for.
  ONEPASS_INLINE void make_room_for(int lane, double term, Word* item) {
    if (fits(lane, term) || window_of(term) == highest_window) return;
    drain(lane, item);
    open(lane, term);
  }

  /// Moves a lane's sum into its item. The lane keeps its window.
  ONEPASS_INLINE void drain(int lane, Word* item) {
    BinnedSum sum(static_cast<int>((lowest_scale - (bits_of(scale_[lane]) >> 52U)) / bin_width));
    sum.deposit({bits_of(top_[lane]) - bits_of(scaled_anchors[0]),
                 bits_of(middle_[lane]) - bits_of(scaled_anchors[1]),
                 bits_of(bottom_[lane]) - bits_of(scaled_anchors[2])});
    merge_sum(item, sum);
    empty(lane);
  }

 private:
  /// The biased exponent of the factor that makes window 0 end at 2.
  static constexpr int lowest_scale = 2 * exponent_bias + 1 - first_window_limit;

  ONEPASS_INLINE static double scale_of(int window) {
    return from_bits(static_cast<Bits>(lowest_scale - bin_width * window) << 52U);
  }
  [[nodiscard]] ONEPASS_INLINE bool fits(int lane, double term) const {
    return ::fabs(term * scale_[lane]) < 2;
  }
  ONEPASS_INLINE void empty(int lane) {
    top_[lane] = scaled_anchors[0];
    middle_[lane] = scaled_anchors[1];
    bottom_[lane] = scaled_anchors[2];
  }

  double scale_[N];
  double top_[N];
  double middle_[N];
  double bottom_[N];
};

}  // namespace onepass::detail
