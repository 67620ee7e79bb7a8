#include "reductions/backends/cpu/rows.hpp"

#include <cstring>

namespace onepass::detail::loops {
namespace {

template <class T>
void gather(const std::vector<View>& views, int n, const std::array<const double*, 3>& operands,
            double* out) {
  const auto [block, a, b] = operands;
  for (int i = 0; i < n; ++i) {
    if (block[i] < 0) {
      out[i] = not_a_number();
    } else {
      out[i] = static_cast<const T*>(
          views[static_cast<int>(block[i])].data)[static_cast<Word>(a[i] + b[i])];
    }
  }
}

}  // namespace

void load_column(const ColumnPlace& first, ColumnType type, int n, double* out) {
  with_type(type, [&](auto value, const char*) {
    const auto convert = [&, data = first.data](auto stride) {
      for (int i = 0; i < n; ++i) {
        decltype(value) own;
        std::memcpy(&own, data + i * Word{stride}, sizeof(own));
        out[i] = static_cast<double>(own);
      }
    };
    using Dense = std::integral_constant<Word, sizeof(value)>;
    first.stride == Dense::value ? convert(Dense{}) : convert(first.stride);
  });
}

void read_grid(const Mesh& mesh, const Blocks& blocks, const Node& node, int n,
               const std::array<const double*, 3>& operands, double* out) {
  const Locator locator = blocks.sets->locator();
  const int axis = node.axis;
  const double* a = operands[0];
  const double* b = operands[1];
  const double* metrics =
      blocks.metrics.data() + static_cast<int>(node.metric) * blocks.metric_rows;
  const auto each = [&](auto value) {
    for (int i = 0; i < n; ++i) out[i] = value(i);
  };
  switch (node.read) {
    case GridRead::own_block:
    case GridRead::nearby_block:
      return each([&, nearby = node.read == GridRead::nearby_block](int i) {
        return locator.find(a[i], b[i], operands[2][i], nearby);
      });
    case GridRead::cell:
      if (!mesh.stretched(axis)) return each([&](int i) { return locator.cell(axis, a[i], b[i]); });
      return each([&](int i) { return locator.cell(axis, a[i], b[i], metrics); });
    case GridRead::metric:
      return each([&](int i) { return locator.metric(axis, a[i], b[i], metrics); });
    case GridRead::address:
      return each([&, views = blocks.fields[node.field].data()](int i) {
        const auto block = static_cast<int>(a[i]);
        if (block < 0) return 0.0;
        return static_cast<double>(locator.distance(axis, block, b[i], blocks.periods[axis]) *
                                   views[block].strides[axis]);
      });
    case GridRead::value:
      break;
  }
  // An empty block may have a view of any type.
  const std::vector<View>& views = blocks.fields[node.field];
  const double* found = std::find_if(a, a + n, [](double block) { return block >= 0; });
  const Type type = found == a + n ? Type::float64 : views[static_cast<int>(*found)].type;
  (type == Type::float64   ? gather<double>
   : type == Type::float32 ? gather<float>
                           : gather<int>)(views, n, operands, out);
}

}  // namespace onepass::detail::loops
