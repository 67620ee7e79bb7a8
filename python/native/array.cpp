#include "python/native/array.hpp"

#include <algorithm>
#include <bit>

#include "onepass/error.hpp"

namespace onepass::detail::python {
namespace {

/// The layout of DLPack's DLTensor, with which a capsule's contents begin.
struct Tensor {
  enum Device : std::int32_t { cpu = 1, cuda = 2, pinned = 3, managed = 13 };
  enum Code : std::uint8_t { integer = 0, natural = 1, real = 2, boolean = 6 };

  const char* data;
  Device device;
  std::int32_t device_number;
  std::int32_t dimensions;
  Code code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;  ///< In elements; null for a dense array.
  std::uint64_t byte_offset;
};

}  // namespace

Array Array::of_buffer(const py::buffer& owner, bool column) {
  Array array;
  const py::buffer_info& buffer = array.buffer_.emplace(owner.request());
  array.data_ = static_cast<const char*>(buffer.ptr);
  array.shape_.assign(buffer.shape.begin(), buffer.shape.end());
  array.strides_.assign(buffer.strides.begin(), buffer.strides.end());
  const auto is_one_of = [&](std::string_view codes) {
    return codes.find(buffer.format.back()) != std::string_view::npos;
  };
  array.set_type(is_one_of("df") ? 'f' : is_one_of("bhilq") ? 'i' : 'u', buffer.itemsize, column);
  return array;
}

/// The capsule is kept unopened, so its own destructor gives the memory back.
Array Array::of_dlpack(const py::capsule& capsule, const py::object& owner, bool column) {
  const auto* tensor = static_cast<const Tensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (tensor == nullptr) throw py::error_already_set();
  Array array;
  array.owner_ = owner.is_none() ? py::object(capsule) : owner;
  if (tensor->device == Tensor::cuda || tensor->device == Tensor::managed) {
    array.device_ = tensor->device_number;
  } else if (tensor->device != Tensor::cpu && tensor->device != Tensor::pinned) {
    throw InputError("it is neither in host memory nor on a CUDA device");
  }
  array.data_ = tensor->data + tensor->byte_offset;
  array.shape_.assign(tensor->shape, tensor->shape + tensor->dimensions);
  array.strides_.resize(tensor->dimensions);
  const std::int64_t bytes = tensor->bits / 8;
  std::int64_t dense = 1;
  for (int i = tensor->dimensions - 1; i >= 0; dense *= array.shape_[i--]) {
    // CuPy gives a negative stride as an unsigned quotient, which this product undoes.
    const std::uint64_t stride = tensor->strides != nullptr ? tensor->strides[i] : dense;
    array.strides_[i] = static_cast<std::int64_t>(stride * bytes);
  }
  const char kind = tensor->code == Tensor::real                                         ? 'f'
                    : tensor->code == Tensor::integer                                    ? 'i'
                    : tensor->code == Tensor::natural || tensor->code == Tensor::boolean ? 'u'
                                                                                         : '?';
  array.set_type(tensor->lanes == 1 ? kind : '?', bytes, column);
  return array;
}

void Array::set_type(char kind, std::int64_t bytes, bool column) {
  const bool is_real = kind == 'f' && (bytes == 4 || bytes == 8);
  const bool is_whole = (kind == 'i' || kind == 'u') && bytes >= 1 && bytes <= 8;
  if (!is_real && !(column ? is_whole : kind == 'i' && bytes == 4))
    throw InputError("its type must be float64, float32 or int32, in this machine's byte order");
  const auto narrowest = static_cast<int>(kind == 'i' ? ColumnType::int8 : ColumnType::uint8);
  type_ = is_whole
              ? static_cast<ColumnType>(narrowest + std::countr_zero(static_cast<unsigned>(bytes)))
          : bytes == 4 ? ColumnType::float32
                       : ColumnType::float64;
  if (column) return;
  const auto is_aligned = [&](std::int64_t offset) { return offset % bytes == 0; };
  if (!is_aligned(std::bit_cast<std::int64_t>(data_)) || !std::ranges::all_of(strides_, is_aligned))
    throw InputError("its elements are not aligned in memory; pass a copy");
}

View Array::view(const Placement& placement) const {
  const std::int64_t bytes = type_ == ColumnType::float64 ? 8 : 4;
  View view{.type = bytes == 8                     ? Type::float64
                    : type_ == ColumnType::float32 ? Type::float32
                                                   : Type::int32,
            .memory = memory(),
            .box = {placement.first, {1, 1, 1}}};
  std::int64_t offset = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t dimension = placement.dimensions[axis];
    if (dimension < 0 || shape_.at(dimension) == 1) continue;
    view.ghosts[axis] = placement.ghosts[axis];
    view.box.cells[axis] = shape_.at(dimension) - 2 * view.ghosts[axis];
    view.strides[axis] = strides_[dimension] / bytes;
    offset += view.ghosts[axis] * view.strides[axis];
  }
  view.data = data_ + offset * bytes;
  return view;
}

ColumnView Array::column() const { return {data_, shape_.at(0), strides_.at(0), type_, memory()}; }

py::tuple Array::signature() const {
  py::tuple shape(shape_.size());
  for (std::size_t i = 0; i < shape_.size(); ++i) shape[i] = shape_[i];
  const std::array names{"float64", "float32", "int8",   "int16",  "int32",
                         "int64",   "uint8",   "uint16", "uint32", "uint64"};
  return py::make_tuple(shape, names[static_cast<int>(type_)], device_);
}

}  // namespace onepass::detail::python
