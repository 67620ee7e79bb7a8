// The HDF5 file driver that reads and writes through a Storage.

#include <atomic>
#include <cerrno>
#include <cstring>
#include <functional>
#include <mutex>
#include <new>

#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/storage.hpp"

namespace onepass::detail::hdf5 {
namespace {

constexpr haddr_t largest_address = haddr_t{1} << 62U;

std::atomic<std::uint64_t> sessions_ended = 0;

struct DriverSettings {
  Storage* storage;
};

struct DriverFile : H5FD_t {
  Storage* storage = nullptr;
  haddr_t allocated = 0;
};

DriverFile& ours(H5FD_t* file) { return *static_cast<DriverFile*>(file); }
const DriverFile& ours(const H5FD_t* file) { return *static_cast<const DriverFile*>(file); }

H5FD_t* open_bytes(const char* /*name*/, unsigned /*flags*/, hid_t access, haddr_t /*largest*/) {
  const auto* settings = static_cast<const DriverSettings*>(H5Pget_driver_info(access));
  return settings == nullptr ? nullptr : new (std::nothrow) DriverFile{{}, settings->storage};
}

/// Metadata is rewritten in place, and a loss of power may keep one page of it and not the next.
/// So a block lies within one page, and a gap keeps HDF5 from growing it into another.
haddr_t allocate_bytes(H5FD_t* file, H5FD_mem_t type, hid_t /*transfer*/, hsize_t size) {
  haddr_t first = ours(file).allocated;
  const bool guarded = type != H5FD_MEM_DRAW && type != H5FD_MEM_SUPER && size <= page_bytes;
  const bool shared = ours(file).storage->is_shared && type == H5FD_MEM_DRAW && size > page_bytes;
  const auto page_from = [](haddr_t at) { return (at + page_bytes - 1) / page_bytes * page_bytes; };
  if (shared || (guarded && first % page_bytes + size > page_bytes)) first = page_from(first);
  ours(file).allocated = shared ? page_from(first + size) : first + size + (guarded ? 1 : 0);
  return first;
}

herr_t read_bytes(H5FD_t* file, H5FD_mem_t type, hid_t /*transfer*/, haddr_t first,
                  std::size_t size, void* out) {
  const std::int64_t count = ours(file).storage->read(first, {static_cast<char*>(out), size});
  // HDF5 reads ahead in metadata, which has checksums. Values have none, so zeros would pass.
  if (count >= 0 && (type != H5FD_MEM_DRAW || std::cmp_equal(count, size))) return 0;
  H5Epush2(H5E_DEFAULT, "onepass", __func__, __LINE__, H5E_ERR_CLS, H5E_IO, H5E_READERROR, "%s",
           count < 0 ? std::strerror(errno) : "truncated file");
  return -1;
}

H5FD_class_t describe_driver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED + 111;  // From the range that is free for any use.
#endif
  driver.name = "onepass";
  driver.maxaddr = largest_address;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(DriverSettings);
  driver.terminate = []() -> herr_t {
    ++sessions_ended;
    return 0;
  };
  driver.open = open_bytes;
  driver.close = [](H5FD_t* file) -> herr_t {
    ours(file).storage->wait();  // HDF5 also closes files as the process exits.
    delete &ours(file);
    return 0;
  };
  driver.cmp = [](const H5FD_t* a, const H5FD_t* b) {
    if (ours(a).storage == ours(b).storage) return 0;
    return std::less()(ours(a).storage, ours(b).storage) ? -1 : 1;
  };
  driver.query = [](const H5FD_t*, unsigned long* features) -> herr_t {
    *features = H5FD_FEAT_SUPPORTS_SWMR_IO;
    return 0;
  };
  driver.alloc = allocate_bytes;
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return ours(file).allocated; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) -> herr_t {
    ours(file).allocated = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
    return ours(file).storage->may_be_short ? largest_address / 2 : ours(file).storage->size();
  };
  driver.read = read_bytes;
  driver.write = [](H5FD_t* file, H5FD_mem_t type, hid_t, haddr_t first, std::size_t size,
                    const void* bytes) -> herr_t {
    ours(file).storage->write(first, {static_cast<const char*>(bytes), size},
                              type != H5FD_MEM_DRAW);
    return 0;
  };
  driver.truncate = [](H5FD_t* file, hid_t, hbool_t) -> herr_t {
    const DriverFile& open = ours(file);
    if (open.storage->size() != open.allocated) open.storage->resize(open.allocated);
    return 0;
  };
  // A Claim does the locking, but HDF5 marks a file as being written only if its driver has these.
  driver.lock = [](H5FD_t*, hbool_t) -> herr_t { return 0; };
  driver.unlock = [](H5FD_t*) -> herr_t { return 0; };
  return driver;
}

hid_t driver_id() {
  static std::mutex mutex;
  static hid_t id = -1;
  static std::uint64_t registered_in = 0;
  const std::scoped_lock lock(mutex);
  if (id < 0 || registered_in != session()) {
    const H5FD_class_t driver = describe_driver();
    id = H5FDregister(&driver);
    registered_in = session();
  }
  check(id);
  return id;
}

}  // namespace

void use_storage(hid_t access, Storage& storage) {
  const DriverSettings settings{&storage};
  check(H5Pset_driver(access, driver_id(), &settings));
}

std::uint64_t session() { return sessions_ended; }

}  // namespace onepass::detail::hdf5
