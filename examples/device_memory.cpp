// The service on device memory, in a program that an ordinary C++ compiler builds.

#include <cuda_runtime.h>

#include <iostream>
#include <numeric>
#include <onepass/service.hpp>
#include <vector>

namespace {

double sum_on_gpu(const std::vector<double>& values) {
  const std::size_t bytes = values.size() * sizeof(double);
  double* device = nullptr;
  if (cudaMalloc(&device, bytes) != cudaSuccess ||
      cudaMemcpy(device, values.data(), bytes, cudaMemcpyHostToDevice) != cudaSuccess) {
    throw onepass::Error("the values could not be copied to the GPU");
  }
  const onepass::Grid grid{.cells = {std::ssize(values), 1, 1}};
  onepass::Service service(MPI_COMM_SELF, grid);
  service.add_field("a", dense_view(onepass::Memory::device, device, {{}, grid.cells}));
  service.add_diagnostic("total", "sum(a)");
  service.sample({.last = true});
  const double total = service.latest("total");
  cudaFree(device);
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::cout << "there is no GPU\n";
    return 77;
  }
  MPI_Init(&argc, &argv);
  std::vector<double> values(1000);
  std::iota(values.begin(), values.end(), 1);
  std::cout << "1 + 2 + ... + 1000 = " << sum_on_gpu(values) << '\n';
  MPI_Finalize();
}
