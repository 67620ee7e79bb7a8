// A host that uses HDF5 itself: hdf5_host HABIT LAST_STEP. It records the step in run.h5 and keeps
// its saved state in state.txt. Its status is 1 after an error of the service, and 2 if the service
// changed something of the host's.

#include <hdf5.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "onepass/series.hpp"
#include "onepass/service.hpp"
#include "onepass/snapshots.hpp"

namespace {

/// Passes on only what the first release's Sink had.
class Wrapper final : public onepass::Sink {
 public:
  [[nodiscard]] std::string name() const override { return inner_->name(); }
  void claim(const onepass::Layout& layout) override { inner_->claim(layout); }
  void open(const onepass::Layout& layout) override { inner_->open(layout); }
  void append(const onepass::Row& row) override { inner_->append(row); }
  void flush(bool durable) override { inner_->flush(durable); }
  void close() override { inner_->close(); }

 private:
  std::unique_ptr<Sink> inner_ = onepass::hdf5_series("run.h5");
};

/// Leaves open enough datasets, of the series' shape, to take every id that the series had.
std::vector<hid_t> open_own_objects(int step) {
  const std::string name = "own_" + std::to_string(step) + ".h5";
  std::vector<hid_t> ids{H5Fcreate(name.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT)};
  const hsize_t one = 1;
  const hsize_t unlimited = H5S_UNLIMITED;
  const hid_t space = H5Screate_simple(1, &one, &unlimited);
  const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, 1, &one);
  for (int i = 0; i < 40; ++i) {
    ids.push_back(H5Dcreate2(ids[0], std::to_string(i).c_str(), H5T_NATIVE_DOUBLE, space,
                             H5P_DEFAULT, creation, H5P_DEFAULT));
  }
  return ids;
}

void close_whatever_is_open() {
  std::vector<hid_t> ids(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_DATASET | H5F_OBJ_FILE));
  H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_DATASET | H5F_OBJ_FILE, ids.size(), ids.data());
  for (const hid_t id : ids) H5Idec_ref(id);
}

int errors_handled = 0;

herr_t count_error(hid_t /*stack*/, void* /*data*/) { return ++errors_handled; }

bool run(const std::string& habit, int last) {
  onepass::Service service(MPI_COMM_WORLD, {.cells = {2, 2, 2}});
  service.add_diagnostic("clock", "max(step + 0*x)");
  service.add_diagnostic("planes", "max(step + 0*x, by=z)");
  service.add_output(habit == "wraps" ? std::make_unique<Wrapper>()
                                      : onepass::hdf5_series("run.h5"));
  if (habit.starts_with("closes"))
    onepass::add_snapshots(service, "flow.h5", onepass::every(75), {{"now", "step"}});
  std::ifstream saved("state.txt");
  if (saved) service.restore_state(std::string(std::istreambuf_iterator<char>(saved), {}));

  std::vector<hid_t> own;
  if (habit == "handles_errors") {
    H5Eset_auto2(H5E_DEFAULT, count_error, &errors_handled);
    H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
  }
  const ssize_t errors = H5Eget_num(H5E_DEFAULT);
  for (int step = 0; step <= last; ++step) {
    service.sample({step, 0.5 * step, 0.5, step == last});
    if (step % 100 == 0 || step == last) {
      const std::string state = service.save_state();
      std::ofstream("state.txt") << state;
    }
    if (step % 150 == 0 && habit.starts_with("closes")) {
      habit == "closes_hdf5" ? static_cast<void>(H5close()) : close_whatever_is_open();
      own = open_own_objects(step);
    }
  }
  service.close();

  bool intact = habit != "handles_errors" || H5Eget_num(H5E_DEFAULT) == errors;
  if (habit == "handles_errors") {
    H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    intact &= errors_handled == 2;
  }
  for (const hid_t id : own) intact &= H5Iget_ref(id) == 1;
  return intact && H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_DATASET | H5F_OBJ_FILE) == std::ssize(own);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 1;
  try {
    status = run(argv[1], std::stoi(argv[2])) ? 0 : 2;
  } catch (const onepass::Error& error) {
    std::cerr << error.what() << '\n';
  }
  MPI_Finalize();
  return status;
}
