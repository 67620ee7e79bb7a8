#pragma once
// What the time stepper needs from a set of equations.

#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "onepass/input.hpp"
#include "solver/numerics/block.hpp"
#include "solver/numerics/machine.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

using Names = std::vector<std::string>;

/// A derived field or a built-in diagnostic.
struct Formula {
  std::string name;
  std::string expression;
  std::string description;
};

struct Traits {
  std::vector<std::string> fields;
  /// The keys of `initial`, one for each field, with the expression of any that may be left out.
  std::vector<std::pair<std::string, std::string>> initial;
  /// Fields are advanced this many at a time, and each such system is independent of the others.
  int components = 1;
  int scratch_arrays = 0;
  int reach = 0;  ///< Of one stage, in cells.
  std::vector<Formula> derived;
  std::vector<Formula> builtins;
  std::map<std::string, double> parameters;
  std::map<std::string, double> wall_values;  ///< Named as in "u at y_lower".
  /// One over the longest stable step: a number, or an expression for each cell.
  std::variant<double, std::string> rate;
  std::string rate_hint;  ///< What to suspect if that expression is not finite.
  /// If the rate is an expression: for each field, an expression of the stored fields that gives
  /// the change which would alter the rate by about as much as the rate itself.
  std::vector<std::string> scales;
};

/// One Runge-Kutta stage: next = base + weight (current - base + dt L(current)). The arrays of a
/// system are consecutive. `next` may be `base`, and only `current` has its halo.
struct Stage {
  const double* base;
  const double* current;
  double* next;
  double* scratch;
  double weight;
  double dt;
  std::size_t field;     ///< The system's first.
  const double* tables;  ///< The block's nearest_tables(), on the machine.
  /// Null, or a list on the host: for each field of the system, null or an array to add to L.
  const double* const* sources;
};

class Model {
 public:
  Model(Traits traits, Mesh mesh) : traits_(std::move(traits)), mesh_(std::move(mesh)) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] const Mesh& mesh() const { return mesh_; }

  /// Turns one system's initial values into its stored fields, in place on the host. Throws
  /// InputError if they are not physical.
  virtual void to_stored(std::span<std::vector<double>> /*values*/) const {}
  virtual void advance(Machine& machine, const Block& block, const Box& region,
                       const Stage& stage) const = 0;

 private:
  Traits traits_;
  Mesh mesh_;
};

/// From the keys `model` and `boundaries`. A model with no fields of its own takes those `offered`.
/// Throws InputError.
std::unique_ptr<Model> make_model(const Entry& input, const Mesh& mesh, const Names& offered,
                                  Backend backend);

/// Each model defines this for the back end that its file is being compiled for.
template <class Tag, Backend>
std::unique_ptr<Model> make(const Entry& input, const Mesh& mesh, const Names& offered);

/// One value for all three axes, or a list of three.
std::array<Entry, 3> per_axis(const Entry& entry);
/// `otherwise` if the entry is absent.
double number_at_least(const Entry& entry, double least, double otherwise);
/// A number as the expression language reads it back exactly.
std::string literal(double value);

}  // namespace onepass::solver
