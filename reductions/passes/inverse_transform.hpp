#pragma once
// The inverse Fourier transform of a result's lines. They are few, so the host does it, by FFTW.

#include "reductions/graph/graph.hpp"

namespace onepass::detail {

/// Throws Error if FFTW cannot be had.
void prepare_inverse_transform(const Graph& graph, NodeId id);

/// Evaluates a node of that form. `imaginary` may be null.
void inverse_transform(const Graph& graph, NodeId id, const double* real, const double* imaginary,
                       double* out);

}  // namespace onepass::detail
