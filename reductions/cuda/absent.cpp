// Stands in for the CUDA back end in a build without it.

#include "onepass/error.hpp"
#include "reductions/kernel.hpp"

namespace onepass::detail {

std::unique_ptr<Kernel> make_cuda_kernel(MPI_Comm /*comm*/, const Graph& /*graph*/,
                                         const Pass& /*pass*/, Sums /*sums*/,
                                         const std::vector<Type>& /*types*/) {
  throw Error("the cuda back end needs a GPU, and this build of onepass has no CUDA support");
}

}  // namespace onepass::detail
