#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "onepass/service.hpp"

namespace onepass {

namespace detail {
class EditedInput;
struct YamlNode;
struct InputState;
}  // namespace detail

/// Collective. Gives the service the `include`, `constants`, `functions`, `fields`, `points`,
/// `diagnostics`, `output`, `snapshots`, `stop` and `reload` of a YAML file. Any other key is an
/// error unless it is among `host_keys`. If `snapshots` or `reload` is among them, it is left to
/// the host. Add built-ins first.
void load(Service& service, const std::string& path,
          const std::vector<std::string>& host_keys = {});

/// Collective. Does what an input's `include` does, with shipped sets such as "hydro" or with the
/// paths of YAML files. The definitions that the service already has win. Returns the included
/// text, for hdf5_series() to keep.
std::string include(Service& service, const std::vector<std::string>& names);

/// Adds a set of points that is written as in an input, such as "{at: [[0.1, 0.2, 0.3]]}".
void add_points(Service& service, const std::string& name, const std::string& yaml);

/// The names of the sets of diagnostics that ship with onepass.
std::vector<std::string> set_names();

/// A value in an input, or the absence of one. A value that cannot be read as asked throws
/// InputError with the file, line and key. An entry is valid while its Input lives.
class Entry {
 public:
  /// False for a missing key and for null.
  explicit operator bool() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_mapping() const;

  Entry operator[](const std::string& key) const;
  /// The values of a mapping, in order.
  [[nodiscard]] std::vector<Entry> members() const;
  /// The items of a list; anything else counts as a list of itself.
  [[nodiscard]] std::vector<Entry> items() const;
  void allow_only(const std::vector<std::string>& keys) const;

  /// The value of a constant expression.
  [[nodiscard]] double number() const;
  /// The same, for a value that is a whole number but for round-off, such as 0.7/0.1.
  [[nodiscard]] std::int64_t integer(std::int64_t least) const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;
  /// A list stands for a vector.
  [[nodiscard]] Expression expression() const;
  /// The position of the text among `choices`.
  [[nodiscard]] std::size_t choice(const std::vector<std::string>& choices) const;

  /// Its key in the mapping that holds it.
  [[nodiscard]] const std::string& key() const { return key_; }
  /// Where it was written, such as "input.yaml:12".
  [[nodiscard]] const std::string& origin() const { return origin_; }
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  friend class Input;
  Entry(detail::InputState* input, const detail::YamlNode* node, std::string origin,
        std::string path, std::string key);

  detail::InputState* input_;
  const detail::YamlNode* node_;
  std::string origin_;
  std::string path_;
  std::string key_;
};

class Input;

/// Collective. The same as load() of a path, for an input that is already open.
void load(Service& service, Input& input, const std::vector<std::string>& host_keys = {});

/// A YAML input, for a host that keeps its own settings beside the diagnostics.
class Input {
 public:
  /// Collective; rank 0 reads the file. Each of `settings` is "key.path=value".
  Input(MPI_Comm comm, const std::string& path, const std::vector<std::string>& settings = {});
  Input(Input&&) noexcept;
  Input& operator=(Input&&) noexcept;
  ~Input();

  /// It has the definitions of included files too.
  [[nodiscard]] Entry root() const;
  /// From the keys `backend` and `sums`.
  [[nodiscard]] Options options() const;
  /// Lets the numbers read from now on use dx, dy and dz, along axes whose cells are all equal.
  void use_grid(const Grid& grid, const Geometry& geometry = {});

  /// Collective. The path in an entry. It is an error if the input writes to that file elsewhere,
  /// or, for a file to write, uses it at all or names a missing folder.
  std::string file_to_read(const Entry& entry);
  std::string file_to_write(const Entry& entry);

  /// Drops an entry of `fields`, if it is there, for a host that stores that field itself. Entries
  /// within `fields` that were taken earlier are then no longer valid.
  void omit_field(const std::string& name);
  /// Defines the included sets, and the `constants`, `functions`, `fields` and `points`.
  void define(Service& service) const;
  /// Call it before configure(). If the key `reload` is true, the service will then take edits of
  /// this file while it runs.
  void follow_edits();
  /// Collective. Calls define(), and adds the `diagnostics`, `output` and `stop`.
  void configure(Service& service);
  /// Collective. Adds the `snapshots`. Call it after configure(), file_to_read() and
  /// file_to_write(), so that it can refuse names that collide with theirs.
  void add_snapshots(Service& service);

 private:
  friend class detail::EditedInput;
  friend void load(Service& service, Input& input, const std::vector<std::string>& host_keys);
  friend std::string include(Service& service, const std::vector<std::string>& names);
  friend void add_points(Service& service, const std::string& name, const std::string& yaml);
  explicit Input(std::unique_ptr<detail::InputState> state);
  /// Collective.
  void read();
  /// The entries of a section, except included ones whose names the service already defines.
  [[nodiscard]] std::vector<Entry> definitions(const Service& service, const char* section) const;

  std::shared_ptr<detail::InputState> state_;
};

}  // namespace onepass
