#include "python/native/array.hpp"

#include <algorithm>
#include <bit>

#include "onepass/error.hpp"

namespace onepass::detail::python {
namespace {

/// The layout of DLPack's DLTensor, with which a capsule's contents begin.
struct Tensor {
  enum Device : std::int32_t { cpu = 1, cuda = 2, pinned = 3, managed = 13 };
  enum Code : std::uint8_t { integer = 0, real = 2 };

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

Array Array::of_buffer(const py::buffer& owner) {
  Array array;
  const py::buffer_info& buffer = array.buffer_.emplace(owner.request());
  array.data_ = static_cast<const char*>(buffer.ptr);
  array.shape_.assign(buffer.shape.begin(), buffer.shape.end());
  array.strides_.assign(buffer.strides.begin(), buffer.strides.end());
  array.set_type(buffer.format.ends_with('d') || buffer.format.ends_with('f') ? 'f' : 'i',
                 buffer.itemsize);
  return array;
}

/// The capsule is kept unopened, so its own destructor gives the memory back.
Array Array::of_dlpack(const py::capsule& capsule, const py::object& owner) {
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
  const char kind = tensor->code == Tensor::real      ? 'f'
                    : tensor->code == Tensor::integer ? 'i'
                                                      : '?';
  array.set_type(tensor->lanes == 1 ? kind : '?', bytes);
  return array;
}

void Array::set_type(char kind, std::int64_t bytes) {
  if (!(kind == 'f' && bytes == 8) && !(kind != '?' && bytes == 4))
    throw InputError("its type must be float64, float32 or int32, in this machine's byte order");
  type_ = kind == 'i' ? Type::int32 : bytes == 4 ? Type::float32 : Type::float64;
  const auto is_aligned = [&](std::int64_t offset) { return offset % bytes == 0; };
  if (!is_aligned(std::bit_cast<std::int64_t>(data_)) || !std::ranges::all_of(strides_, is_aligned))
    throw InputError("its elements are not aligned in memory; pass a copy");
  for (std::int64_t& stride : strides_) stride /= bytes;
}

View Array::view(const Placement& placement) const {
  View view{.type = type_,
            .memory = device_ == on_host ? Memory::host : Memory::device,
            .box = {placement.first, {1, 1, 1}}};
  std::int64_t offset = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t dimension = placement.dimensions[axis];
    if (dimension < 0 || shape_.at(dimension) == 1) continue;
    view.ghosts[axis] = placement.ghosts[axis];
    view.box.cells[axis] = shape_.at(dimension) - 2 * view.ghosts[axis];
    view.strides[axis] = strides_[dimension];
    offset += view.ghosts[axis] * view.strides[axis];
  }
  view.data = data_ + offset * (type_ == Type::float64 ? 8 : 4);
  return view;
}

py::tuple Array::signature() const {
  py::tuple shape(shape_.size());
  for (std::size_t i = 0; i < shape_.size(); ++i) shape[i] = shape_[i];
  const std::array names{"float64", "float32", "int32"};
  return py::make_tuple(shape, names[static_cast<int>(type_)], device_);
}

}  // namespace onepass::detail::python
