#pragma once
// The functions of the language that make keys, or results that have them.

#include "diagnostics/language/call.hpp"

namespace onepass::detail::keyed {

/// What a reduction gave. Outside any bins it is NaN to whatever uses it.
Translation result(Graph& graph, NodeId node, Recorded recorded = Recorded::real);

Translation bin(Call& call);
Translation histogram(Call& call);
Translation quantile(Call& call);
Translation median(Call& call);
Translation slice(Call& call);
Translation spectrum(Call& call);

enum class Collapse : std::uint8_t { sum, mean, min, max };
/// A reduction with over=.
Translation collapse(Call& call, Collapse how);

}  // namespace onepass::detail::keyed
