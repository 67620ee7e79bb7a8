// Only the AVX2 forms of libmvec's functions are used. The AVX-512 forms round differently, so
// ranks with and without those instructions would disagree.

#include "reductions/backends/cpu/maths.hpp"

#if defined(__x86_64__)
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <string>

#include "reductions/backends/cpu/vector_call.hpp"
#include "reductions/graph/graph.hpp"

namespace onepass::detail::maths {
namespace {

#define ONEPASS_NAME(name, operands, value) Op::name,
constexpr std::array library_operations{ONEPASS_LIBRARY_OPERATIONS(ONEPASS_NAME)};
#undef ONEPASS_NAME

using VectorFunctions = std::array<void*, static_cast<std::size_t>(library_operations.back()) + 1>;

VectorFunctions find_vector_functions() {
  VectorFunctions found{};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return found;
  void* library = dlopen("libmvec.so.1", RTLD_NOW | RTLD_LOCAL);
  for (const Op op : library_operations) {
    // These two miss results that users expect to be exact, such as the logarithm of a power of 10.
    if (library == nullptr || op == Op::log10 || op == Op::cbrt) continue;
    std::string name = operand_count(op) == 1 ? "_ZGVdN4v_" : "_ZGVdN4vv_";
    name += op == Op::power ? "pow" : name_of(op);
    found[static_cast<std::size_t>(op)] = dlsym(library, name.c_str());
  }
  return found;
}

const VectorFunctions& vector_functions() {
  static const VectorFunctions functions = find_vector_functions();
  return functions;
}

}  // namespace

void load() { vector_functions(); }

bool operate(Op op, int n, const double* a, const double* b, double* out) {
  void* function = vector_functions()[static_cast<std::size_t>(op)];
  if (function == nullptr) return false;
  const Function kind = op == Op::log || op == Op::log2 ? Function::logarithm
                        : op == Op::power               ? Function::power
                                                        : Function::other;
  const int whole = n / 4 * 4;
  call_on_fours(function, kind, whole, a, b, out);
  if (whole == n) return true;
  std::array<double, 4> last_a{};
  std::array<double, 4> last_b{};
  for (int i = 0; i < 4; ++i) {
    last_a[i] = a[std::min(whole + i, n - 1)];
    if (b != nullptr) last_b[i] = b[std::min(whole + i, n - 1)];
  }
  call_on_fours(function, kind, 4, last_a.data(), b == nullptr ? nullptr : last_b.data(),
                last_a.data());
  std::copy_n(last_a.begin(), n - whole, out + whole);
  return true;
}

}  // namespace onepass::detail::maths

#else

namespace onepass::detail::maths {

void load() {}

bool operate(Op /*op*/, int /*n*/, const double* /*a*/, const double* /*b*/, double* /*out*/) {
  return false;
}

}  // namespace onepass::detail::maths

#endif
