/* The C interface of onepass. Each function does what its namesake in onepass/service.hpp does, and
 * is collective unless its comment says otherwise. None exits or aborts the host. */
#ifndef ONEPASS_H
#define ONEPASS_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What every function that returns int returns. */
enum { ONEPASS_OK = 0, ONEPASS_FAILED = 1, ONEPASS_BAD_INPUT = 2 };
enum { ONEPASS_FLOAT64 = 0, ONEPASS_FLOAT32 = 1, ONEPASS_INT32 = 2 };
enum { ONEPASS_HOST = 0, ONEPASS_DEVICE = 1 };

typedef struct onepass_service onepass_service;

/* A block of cells, ghost cells left out. Triples are in x, y, z order. */
typedef struct onepass_box {
  int64_t first[3];
  int64_t cells[3];
} onepass_box;

/* One block of one field. The memory is borrowed, and written only by onepass_store. */
typedef struct onepass_view {
  const void* data; /* The cell box.first, so ghost cells lie before it. */
  int type;
  int memory;
  onepass_box box;
  int64_t strides[3]; /* In elements. */
  int64_t ghosts[3];
} onepass_view;

/* See onepass/geometry.hpp. Start from {0}: a member that is 0 or NULL has its default. */
typedef struct onepass_geometry {
  const int* periodic; /* Three flags. */
  const double* faces[3];
  int face_counts[3];
  const double* centres[3];
  int centre_counts[3];
  const char* coordinates; /* "cartesian", "cylindrical" or "spherical" */
  const char* volume;
  const int64_t* refinement; /* The ratios along x, y and z, for each of refinement_count levels. */
  int refinement_count;
  int make_ghosts;
} onepass_geometry;

/* Not collective. The message of this thread's last failed call, until another fails. */
const char* onepass_last_error(void);
const char* onepass_version(void);

/* Not collective. Views a dense array, x fastest, that holds a box and its ghost cells. `array` is
 * its first element, and `ghosts` may be NULL. */
onepass_view onepass_dense_view(const void* array, int type, int memory, const onepass_box* box,
                                const int64_t ghosts[3]);

/* `domain` holds all cells, in the host's own indices. `lower` and `upper` may be NULL for 0 and 1.
 * `options` is NULL or words such as "order=2 backend=cuda sums=fast partial=true". */
int onepass_create(MPI_Comm comm, const onepass_box* domain, const double lower[3],
                   const double upper[3], const char* options, onepass_service** service);
/* The same with a communicator's Fortran handle, which is an integer in every MPI library. */
int onepass_create_f(int comm, const onepass_box* domain, const double lower[3],
                     const double upper[3], const char* options, onepass_service** service);
/* Writes the last rows, reports any late error, and frees the service, also if it fails. */
int onepass_close(onepass_service* service);

/* Adds the constants, fields, diagnostics, output and stop of a YAML file. */
int onepass_load(onepass_service* service, const char* path);

/* Definitions. None is collective, and all must come before the first sample. */
/* Copies all that the geometry points to. */
int onepass_set_geometry(onepass_service* service, const onepass_geometry* geometry);
int onepass_add_field(onepass_service* service, const char* name, const onepass_view* views,
                      int count);
/* `lower_faces` names the axes, as in "xz", along which value i lies on cell i's lower face, and
 * `upper_faces` likewise. Either may be NULL. */
int onepass_add_staggered_field(onepass_service* service, const char* name,
                                const onepass_view* views, int count, const char* lower_faces,
                                const char* upper_faces);
int onepass_add_constant(onepass_service* service, const char* name, const char* expression);
int onepass_add_parameter(onepass_service* service, const char* name, double value);
int onepass_add_derived_field(onepass_service* service, const char* name, const char* expression);
/* `units` and `description` may be NULL. */
int onepass_add_diagnostic(onepass_service* service, const char* name, const char* expression,
                           const char* units, const char* description);
/* An HDF5 series. One of `every` and `interval` must be 0. `diagnostics` is NULL, or names with
 * spaces or commas between them. */
int onepass_add_output(onepass_service* service, const char* path, int64_t every, double interval,
                       const char* diagnostics);
/* The same, with samples between the rows for rate, time_mean and time_integral. One of
 * `sample_every` and `sample_interval` must be 0. */
int onepass_add_sampled_output(onepass_service* service, const char* path, int64_t every,
                               double interval, const char* diagnostics, int64_t sample_every,
                               double sample_interval);
int onepass_set_stop(onepass_service* service, const char* condition);
int onepass_restore_state(onepass_service* service, const char* state);
/* Checks the definitions, and gives the ghost cells that their derivatives read. */
int onepass_ghosts(onepass_service* service, int64_t ghosts[3]);

/* Changes between samples. None waits; every rank must make the last three. */
int onepass_set_field(onepass_service* service, const char* name, const onepass_view* views,
                      int count);
int onepass_set_blocks(onepass_service* service, const onepass_box* boxes, int count);
/* Each box is in the indices of its level. The grid is level 0. */
int onepass_set_refined_blocks(onepass_service* service, const onepass_box* boxes,
                               const int* levels, int count);
int onepass_set_parameter(onepass_service* service, const char* name, double value);

int onepass_start(onepass_service* service);
/* Not collective. Sets `due` to whether that sample would read the fields. */
int onepass_due(onepass_service* service, int64_t step, double time, double dt, int last, int* due);
/* `stream` is a cudaStream_t or NULL. */
int onepass_sample(onepass_service* service, int64_t step, double time, double dt, int last,
                   void* stream);
/* Writes an expression's value in each cell to the views, one for each of this rank's blocks. */
int onepass_store(onepass_service* service, const char* expression, const onepass_view* views,
                  int count, int64_t step, double time, double dt, void* stream);
/* Not collective. */
int onepass_should_stop(onepass_service* service, int* stop);
int onepass_latest(onepass_service* service, const char* name, double* value);
/* What these two point to is valid until the next call with this service. */
int onepass_latest_values(onepass_service* service, const char* name, const double** values,
                          int64_t* count);
int onepass_save_state(onepass_service* service, const char** state);
int onepass_flush(onepass_service* service);

#ifdef __cplusplus
}
#endif

#endif
