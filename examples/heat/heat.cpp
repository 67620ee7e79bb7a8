// A periodic 2-D heat solver, split along y. The lines marked "onepass" are all that it gains.
//
//   mpirun -n 2 heat_cpp diagnostics.yaml

#include <mpi.h>

#include <cmath>
#include <iostream>
#include <numbers>
#include <onepass/input.hpp>
#include <vector>

namespace {

constexpr int n = 48;
constexpr int steps = 200;
constexpr double length = 2 * std::numbers::pi;
constexpr double dx = length / n;
constexpr double r = 0.2;
constexpr double dt = r * dx * dx;

int at(int i, int j) { return (j + 1) * (n + 2) + i + 1; }

void fill_ghosts(std::vector<double>& t, int rows, int below, int above) {
  for (int j = 0; j < rows; ++j) {
    t[at(-1, j)] = t[at(n - 1, j)];
    t[at(n, j)] = t[at(0, j)];
  }
  MPI_Sendrecv(&t[at(-1, 0)], n + 2, MPI_DOUBLE, below, 0, &t[at(-1, rows)], n + 2, MPI_DOUBLE,
               above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&t[at(-1, rows - 1)], n + 2, MPI_DOUBLE, above, 1, &t[at(-1, -1)], n + 2, MPI_DOUBLE,
               below, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void solve(const char* input, int rank, int ranks) {
  const int first = n * rank / ranks;
  const int rows = n * (rank + 1) / ranks - first;
  std::vector<double> t((n + 2) * (rows + 2));
  std::vector<double> next(t.size());
  for (int j = 0; j < rows; ++j) {
    for (int i = 0; i < n; ++i) {
      t[at(i, j)] = std::sin((i + 0.5) * dx) * std::sin((first + j + 0.5) * dx);
    }
  }

  const onepass::Grid grid{
      .cells = {n, n, 1}, .upper = {length, length, 1}, .order = 2};      // onepass
  const onepass::Box box{.first = {0, first, 0}, .cells = {n, rows, 1}};  // onepass
  onepass::Service service(MPI_COMM_WORLD, grid);                         // onepass
  service.add_field("T");                                                 // onepass
  onepass::load(service, input);                                          // onepass

  for (int step = 0; step <= steps; ++step) {
    fill_ghosts(t, rows, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
    service.set_field("T", dense_view(onepass::Memory::host, t.data(), box, {1, 1, 0}));  // onepass
    service.sample({step, step * dt, step == 0 ? 0 : dt, step == steps});                 // onepass
    if (service.should_stop()) break;                                                     // onepass
    for (int j = 0; j < rows; ++j) {
      for (int i = 0; i < n; ++i) {
        const double around = t[at(i - 1, j)] + t[at(i + 1, j)] + t[at(i, j - 1)] + t[at(i, j + 1)];
        next[at(i, j)] = t[at(i, j)] + r * (around - 4 * t[at(i, j)]);
      }
    }
    t.swap(next);
  }
  service.close();  // onepass
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int status = 0;
  try {
    solve(argc > 1 ? argv[1] : "diagnostics.yaml", rank, ranks);
  } catch (const onepass::Error& error) {
    if (rank == 0) std::cerr << error.what() << '\n';
    status = 1;
  }
  MPI_Finalize();
  return status;
}
