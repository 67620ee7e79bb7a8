// A host that uses both the service and the lazy chains, so that it links the code of both.

#include <mpi.h>

#include <iostream>
#include <onepass/chain.hpp>
#include <onepass/service.hpp>
#include <vector>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  std::vector<double> values{3, -1, 4, 2};
  const onepass::Box box{.cells = {4, 1, 1}};
  for (int round = 0; round < 3; ++round) {
    onepass::Service service(MPI_COMM_WORLD, {.cells = box.cells});
    service.add_field("a", dense_view(onepass::Memory::host, values.data(), box));
    service.add_diagnostic("spread", "sum((a - mean(a))^2)");
    service.sample({});

    const onepass::lazy::Expr a = onepass::lazy::array(values);
    onepass::lazy::Chain chain(sum((a - mean(a)) * (a - mean(a))), max(a));
    const auto [spread, peak] = chain.run();
    std::cout << service.latest("spread") << ' ' << spread << ' ' << peak << '\n';
  }
  MPI_Finalize();
}
