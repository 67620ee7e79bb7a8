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
/* A column of particles may also have one of these types. A bool is ONEPASS_UINT8. */
enum {
  ONEPASS_INT8 = 3,
  ONEPASS_INT16,
  ONEPASS_INT64,
  ONEPASS_UINT8,
  ONEPASS_UINT16,
  ONEPASS_UINT32,
  ONEPASS_UINT64
};
enum { ONEPASS_HOST = 0, ONEPASS_DEVICE = 1 };
/* A value for `sample_every`: the output's time functions see only its rows. */
enum { ONEPASS_ROWS = -2147483647 };

typedef struct onepass_service onepass_service;
typedef struct onepass_input onepass_input;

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

/* A coordinate as a function of s, which runs from 0 to 1 along an axis. Give either an expression,
 * such as "tanh(2*s)/tanh(2)", or a function. The function is also called after a regrid, so it and
 * its context must be valid until the service is closed. */
typedef struct onepass_stretching {
  const char* expression;
  double (*function)(double s, void* context);
  void* context;
} onepass_stretching;

/* See onepass/geometry.hpp. Start from {0}: a member that is 0 or NULL has its default. */
typedef struct onepass_geometry {
  const int* periodic; /* Three flags. With make_ghosts, they have no default. */
  /* On a refined axis, the faces or centres of level 0 may be followed by all those of level 1,
   * then those of level 2, and so on. The counts are of the whole lists. */
  const double* faces[3];
  int face_counts[3];
  const double* centres[3];
  int centre_counts[3];
  const char* coordinates; /* "cartesian", "cylindrical" or "spherical" */
  const char* volume;
  const int64_t* refinement; /* The ratios along x, y and z, for each of refinement_count levels. */
  int refinement_count;
  int make_ghosts;
  /* In place of `faces` and `centres`. These serve every level. */
  onepass_stretching face_at[3];
  onepass_stretching centre_at[3];
  const char* finer_faces; /* "equal" has finer cells divide a cell of level 0 equally. */
  const char* mask;
} onepass_geometry;

typedef struct onepass_attribute {
  const char* name; /* "expression", "units" or "long_name", say. */
  const char* text;
} onepass_attribute;

/* A quantity in each row of an output, or a scale that labels one, such as a profile's "y". */
typedef struct onepass_column {
  const char* name;
  const double* values; /* For a column, NULL except during append. */
  int64_t size;
  /* Whether the values are whole numbers, which are then exact. Ids of 64 bits have the
   * attribute "id_type", and each double holds the bytes of such an integer. */
  int integer;
  int rank; /* 0 for a single value. The last dimension varies fastest. */
  int64_t shape[4];
  const char* dimensions[4]; /* The name of each dimension's scale. */
  const onepass_attribute* attributes;
  int attribute_count;
} onepass_column;

typedef struct onepass_layout {
  const onepass_column* columns;
  int column_count;
  const onepass_column* scales;
  int scale_count;
  const char* backend;
  int ranks;
  int resumed; /* If so, keep the rows up to the step resume_after, and drop the later ones. */
  int64_t resume_after;
} onepass_layout;

/* An output's last scheduled row when a state was saved. */
typedef struct onepass_bookmark {
  const char* name;
  const char* identity;
  int64_t step;
  double time;
} onepass_bookmark;

/* An output of the host's own: see onepass/sink.hpp. Start from {0}; only `append` is needed. The
 * functions run on rank 0, within calls to the service, which they may not call themselves. What
 * they are given is valid until they return. Each returns NULL, or a message that is copied at once
 * and becomes an error on every rank. */
typedef struct onepass_sink {
  void* context; /* Must be valid until the service is closed. */
  const char* (*append)(void* context, const onepass_layout* layout, int64_t step, double time);
  const char* (*claim)(void* context, const onepass_layout* layout);
  const char* (*open)(void* context, const onepass_layout* layout);
  const char* (*poll)(void* context);
  const char* (*flush)(void* context, int durable);
  const char* (*close)(void* context);
  /* May set `found` to the position of its own bookmark. If that stays -1, the name decides. */
  const char* (*find_bookmark)(void* context, const onepass_bookmark* saved, int count, int* found);
  const char* (*identity)(void* context, const char** identity);
} onepass_sink;

/* Not collective. The message of this thread's last failed call, until another fails. */
const char* onepass_last_error(void);
const char* onepass_version(void);

/* Not collective. Views a dense array, x fastest, that holds a box and its ghost cells. `array` is
 * its first element, and `ghosts` may be NULL. */
onepass_view onepass_dense_view(const void* array, int type, int memory, const onepass_box* box,
                                const int64_t ghosts[3]);

/* Not collective. Views one column of `count` particles, whose values lie `stride` bytes apart.
 * That is the size of the value for an array, and of the struct for an array of structs. */
onepass_view onepass_column_view(const void* first, int type, int memory, int64_t count,
                                 int64_t stride);

/* `domain` holds all cells, in the host's own indices. `lower` and `upper` may be NULL: a length
 * then runs from 0 to 1, and an angle spans its whole range. `options` is NULL or words such as
 * "order=2 backend=cuda sums=fast partial=true". */
int onepass_create(MPI_Comm comm, const onepass_box* domain, const double lower[3],
                   const double upper[3], const char* options, onepass_service** service);
/* The same with the bounds of the first few axes only, such as a sphere's radius. */
int onepass_create_with_bounds(MPI_Comm comm, const onepass_box* domain, const double* lower,
                               int lower_count, const double* upper, int upper_count,
                               const char* options, onepass_service** service);
/* Writes the last rows, reports any late error, and frees the service, also if it fails. */
int onepass_close(onepass_service* service);

/* Adds the definitions, output, snapshots and stop of a YAML file. */
int onepass_load(onepass_service* service, const char* path);
/* Adds the definitions of a shipped set, such as "hydro", or of a YAML file. Those that the service
 * already has win. Series that are added later keep the text. */
int onepass_include(onepass_service* service, const char* name);

/* A YAML file that also holds the host's own settings: see onepass/input.hpp. Each of `settings`
 * is "key.path=value", such as "output=[]". `comm` must be valid until the input is closed. */
int onepass_open_input(MPI_Comm comm, const char* path, const char* const* settings, int count,
                       onepass_input** input);
/* As onepass_load. `host_keys` is NULL, or the file's other top keys, with spaces between them. */
int onepass_load_input(onepass_service* service, onepass_input* input, const char* host_keys);
/* None of these six is collective. A key is a path such as "time.dt", or "grid.cells.0" for the
 * first item of a list. The count is a list's length, 0 for a missing key, and otherwise 1. */
int onepass_input_count(onepass_input* input, const char* key, int* count);
int onepass_input_number(onepass_input* input, const char* key, double* value);
int onepass_input_integer(onepass_input* input, const char* key, int64_t least, int64_t* value);
int onepass_input_flag(onepass_input* input, const char* key, int* value);
/* The text is valid until the next call with this input. */
int onepass_input_text(onepass_input* input, const char* key, const char** text);
void onepass_close_input(onepass_input* input);

/* Definitions. None is collective, and all must come before the first sample. */
/* Copies all that the geometry points to, but for the contexts of its functions. */
int onepass_set_geometry(onepass_service* service, const onepass_geometry* geometry);
int onepass_add_field(onepass_service* service, const char* name, const onepass_view* views,
                      int count);
/* `lower_faces` names the axes, as in "xz", along which value i lies on cell i's lower face, and
 * `upper_faces` likewise. Either may be NULL. */
int onepass_add_staggered_field(onepass_service* service, const char* name,
                                const onepass_view* views, int count, const char* lower_faces,
                                const char* upper_faces);
/* Cells of the field that hold `value`, which may be NaN, are missing and count for nothing. */
int onepass_set_fill_value(onepass_service* service, const char* field, double value);
/* A set of particles. `columns` has their names, with spaces or commas between them, and the views
 * are those of onepass_set_particles. The first tile gives the types and the kind of memory, so
 * every rank needs one, which may be empty. `where` is NULL, or the condition for a row to hold a
 * particle. `order` is 2 or 4. */
int onepass_add_particles(onepass_service* service, const char* name, const char* columns,
                          const onepass_view* views, int count, const char* where, int order);
/* A set of points, written as in an input: "{at: [[0.1, 0.2, 0.3]]}", say. */
int onepass_add_points(onepass_service* service, const char* name, const char* yaml);
int onepass_add_constant(onepass_service* service, const char* name, const char* expression);
int onepass_add_parameter(onepass_service* service, const char* name, double value);
int onepass_add_derived_field(onepass_service* service, const char* name, const char* expression);
/* The heading has the name and the arguments, as in "swing(a)". */
int onepass_add_function(onepass_service* service, const char* heading, const char* body);
/* In these three, `units` and `description` may be NULL. */
int onepass_add_diagnostic(onepass_service* service, const char* name, const char* expression,
                           const char* units, const char* description);
/* A diagnostic that other expressions may use, but that is recorded only once it is enabled. */
int onepass_add_builtin(onepass_service* service, const char* name, const char* expression,
                        const char* units, const char* description);
int onepass_enable_builtin(onepass_service* service, const char* name, const char* units,
                           const char* description);
/* An HDF5 series. One of `every` and `interval` must be 0. `diagnostics` is NULL, or names with
 * spaces or commas between them. Time functions, such as time_mean, see every step. */
int onepass_add_output(onepass_service* service, const char* path, int64_t every, double interval,
                       const char* diagnostics);
/* The same, but time functions see only the rows and these samples between them. At least one of
 * `sample_every` and `sample_interval` must be 0, and both for every step. `sample_every` may be
 * ONEPASS_ROWS. */
int onepass_add_sampled_output(onepass_service* service, const char* path, int64_t every,
                               double interval, const char* diagnostics, int64_t sample_every,
                               double sample_interval);
/* Every series that is added from now on stores this text, as the record of what was run. */
int onepass_set_series_input(onepass_service* service, const char* text);
/* An output that goes to a copy of `sink`. `name` stands for it in messages and in saved state.
 * The other arguments are those of onepass_add_sampled_output. */
int onepass_add_sink(onepass_service* service, const char* name, const onepass_sink* sink,
                     int64_t every, double interval, const char* diagnostics, int64_t sample_every,
                     double sample_interval);
/* These two are onepass_add_sampled_output and onepass_add_sink, with a choice of rows. `times` may
 * take the place of `every` and `interval`: a row is then written at the first step at or after
 * each. `when` is NULL or a condition, and only the rows at which it holds are written. With
 * either, the first and last steps get no row of their own. */
int onepass_add_selective_output(onepass_service* service, const char* path, int64_t every,
                                 double interval, const char* diagnostics, int64_t sample_every,
                                 double sample_interval, const double* times, int time_count,
                                 const char* when);
int onepass_add_selective_sink(onepass_service* service, const char* name, const onepass_sink* sink,
                               int64_t every, double interval, const char* diagnostics,
                               int64_t sample_every, double sample_interval, const double* times,
                               int time_count, const char* when);
/* Has onepass_sample write whole fields: see onepass/snapshots.hpp. `fields` is NULL for the stored
 * fields, or names with spaces or commas between them; onepass_add_derived_field gives an
 * expression a name. `type` is ONEPASS_FLOAT64 or ONEPASS_FLOAT32. The other arguments are those of
 * onepass_add_selective_output. */
int onepass_add_snapshots(onepass_service* service, const char* path, int64_t every,
                          double interval, const char* fields, int type, int64_t sample_every,
                          double sample_interval, const double* times, int time_count,
                          const char* when);
int onepass_set_stop(onepass_service* service, const char* condition);
/* A number that is computed at every sample and never written, for onepass_latest_watch. */
int onepass_watch(onepass_service* service, const char* expression, int* watch);
int onepass_restore_state(onepass_service* service, const char* state);
/* Collective. The same, from a file that onepass_save_state_file wrote. */
int onepass_restore_state_file(onepass_service* service, const char* path);

/* Queries. None is collective. */
/* These three check the definitions. onepass_ghosts gives the ghost cells that derivatives read. */
int onepass_ghosts(onepass_service* service, int64_t ghosts[3]);
/* `key` is "passes", "bytes_read", "record_bytes", "memory_per_rank" or "memory_over_ranks". */
int onepass_plan_number(onepass_service* service, const char* key, int64_t* value);
/* `key` is "diagnostics", "outputs", "fields" or "unrecorded". The names are valid until the next
 * call with this service. */
int onepass_plan_names(onepass_service* service, const char* key, const char* const** names,
                       int* count);
/* Evaluates an expression of position, constants and the clock in each cell of a box, x fastest.
 * `count` is the length of `values`. */
int onepass_tabulate(onepass_service* service, const char* expression, const onepass_box* box,
                     double* values, int64_t count, int64_t step, double time, double dt);

/* Changes between samples. None waits. Every rank must call all but the first two. */
int onepass_set_field(onepass_service* service, const char* name, const onepass_view* views,
                      int count);
/* The views of the first tile's columns in their order, then those of the second, and so on. */
int onepass_set_particles(onepass_service* service, const char* name, const onepass_view* views,
                          int count);
int onepass_set_blocks(onepass_service* service, const onepass_box* boxes, int count);
/* Each box is in the indices of its level. The grid is level 0. */
int onepass_set_refined_blocks(onepass_service* service, const onepass_box* boxes,
                               const int* levels, int count);
int onepass_set_parameter(onepass_service* service, const char* name, double value);

int onepass_start(onepass_service* service);
/* Not collective. Sets `due` to whether that sample would read the fields. */
int onepass_due(onepass_service* service, int64_t step, double time, double dt, int last, int* due);
/* Call it at every step. `last` is nonzero at the run's last step, which then gets a row in every
 * output. `stream` is a cudaStream_t or NULL. */
int onepass_sample(onepass_service* service, int64_t step, double time, double dt, int last,
                   void* stream);
/* Samples a saved state: every output gets a row, and the step and time need not rise. */
int onepass_replay(onepass_service* service, int64_t step, double time, double dt, void* stream);
/* Writes an expression's value in each cell to the views, one for each of this rank's blocks. */
int onepass_store(onepass_service* service, const char* expression, const onepass_view* views,
                  int count, int64_t step, double time, double dt, void* stream);
/* Writes one snapshot, and returns once it is on disk. See onepass_add_snapshots. */
int onepass_write_snapshot(onepass_service* service, const char* path, const char* fields, int type,
                           int64_t step, double time, double dt, void* stream);
/* Not collective. */
int onepass_should_stop(onepass_service* service, int* stop);
int onepass_latest(onepass_service* service, const char* name, double* value);
int onepass_latest_watch(onepass_service* service, int watch, double* value);
/* The pointers that these two return are valid until the next call with this service. */
int onepass_latest_values(onepass_service* service, const char* name, const double** values,
                          int64_t* count);
int onepass_save_state(onepass_service* service, const char** state);
/* Writes the whole state, averaged fields included, to a file: see onepass/state_file.hpp. */
int onepass_save_state_file(onepass_service* service, const char* path);
int onepass_flush(onepass_service* service);

#ifdef __cplusplus
}
#endif

#endif
