/* A periodic 2-D heat solver, split along y, with diagnostics through the C interface.
 *
 *   mpirun -n 2 heat_c diagnostics.yaml */

#include <math.h>
#include <onepass.h>
#include <stdio.h>
#include <stdlib.h>

enum { n = 48, steps = 200 };

/* Room for the whole grid, with ghost cells; a rank uses its first rows. */
static double arrays[2][n + 2][n + 2];
static int rank;

/* An error of onepass comes on every rank, so each can simply stop. */
static void check(int status) {
  if (status == ONEPASS_OK) return;
  if (rank == 0) fprintf(stderr, "%s\n", onepass_last_error());
  MPI_Finalize();
  exit(1);
}

static void fill_ghosts(double (*t)[n + 2], int rows, int below, int above) {
  for (int j = 1; j <= rows; ++j) {
    t[j][0] = t[j][n];
    t[j][n + 1] = t[j][1];
  }
  MPI_Sendrecv(t[1], n + 2, MPI_DOUBLE, below, 0, t[rows + 1], n + 2, MPI_DOUBLE, above, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(t[rows], n + 2, MPI_DOUBLE, above, 1, t[0], n + 2, MPI_DOUBLE, below, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const double length = 2 * acos(-1), dx = length / n, r = 0.2, dt = r * dx * dx;
  const int first = n * rank / ranks, rows = n * (rank + 1) / ranks - first;
  for (int j = 1; j <= rows; ++j) {
    for (int i = 1; i <= n; ++i)
      arrays[0][j][i] = sin((i - 0.5) * dx) * sin((first + j - 0.5) * dx);
  }

  const onepass_box domain = {{0, 0, 0}, {n, n, 1}}, box = {{0, first, 0}, {n, rows, 1}};
  onepass_service* service = NULL;
  check(onepass_create(MPI_COMM_WORLD, &domain, NULL, (double[]){length, length, 1}, "order=2",
                       &service));
  check(onepass_add_field(service, "T", NULL, 0));
  check(onepass_load(service, argc > 1 ? argv[1] : "diagnostics.yaml"));

  for (int step = 0, stop = 0; step <= steps && !stop; ++step) {
    double(*t)[n + 2] = arrays[step % 2];
    fill_ghosts(t, rows, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
    const onepass_view view =
        onepass_dense_view(t, ONEPASS_FLOAT64, ONEPASS_HOST, &box, (int64_t[]){1, 1, 0});
    check(onepass_set_field(service, "T", &view, 1));
    check(onepass_sample(service, step, step * dt, step == 0 ? 0 : dt, step == steps, NULL));
    check(onepass_should_stop(service, &stop));
    for (int j = 1; j <= rows; ++j) {
      for (int i = 1; i <= n; ++i) {
        const double around = t[j][i - 1] + t[j][i + 1] + t[j - 1][i] + t[j + 1][i];
        arrays[1 - step % 2][j][i] = t[j][i] + r * (around - 4 * t[j][i]);
      }
    }
  }
  check(onepass_close(service));
  MPI_Finalize();
  return 0;
}
