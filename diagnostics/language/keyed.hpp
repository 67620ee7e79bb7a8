#pragma once
// The functions of the language that make keys, or results that have them.

#include "diagnostics/language/call.hpp"

namespace onepass::detail::keyed {

/// The translation of a reduction's result. A larger expression sees NaN in its entries for values
/// outside the bins.
Translation result(Graph& graph, NodeId node, Recorded recorded = Recorded::real);

Translation bin(Call& call);
Translation histogram(Call& call);
Translation quantile(Call& call);
Translation median(Call& call);
Translation slice(Call& call);
Translation spectrum(Call& call);

using OfEntries = NodeId (*)(Graph&, NodeId result, unsigned which);
/// A reduction with over=.
Translation collapse(Call& call, OfEntries reduce);

}  // namespace onepass::detail::keyed
