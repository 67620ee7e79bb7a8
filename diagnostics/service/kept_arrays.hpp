#pragma once
// The memory of the arrays that time functions of fields keep. They lie beside the host's fields,
// on the pieces of its blocks that no finer block covers, and they follow every change of those.

#include <map>

#include "onepass/state.hpp"
#include "reductions/runtime/regrid.hpp"

namespace onepass::detail {

class KeptArrays {
 public:
  /// Says which arrays are needed, in the order of their fields' numbers. Those that are there keep
  /// their values, and new ones start as zeros.
  void want(std::vector<std::uint64_t> keys) { keys_ = std::move(keys); }
  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  /// Whether none has values yet.
  [[nodiscard]] bool is_empty() const { return arrays_.empty(); }
  /// The memory that they take already.
  [[nodiscard]] std::int64_t bytes() const;
  [[nodiscard]] bool has(std::uint64_t key) const { return arrays_.contains(key); }

  /// Takes its own from among a saved state's arrays, in any pieces. They last until arrange().
  void restore(const ServiceState& state, int rank);
  /// Takes the arrays of a service that this one succeeds, without a copy.
  void share(const KeptArrays& earlier);
  /// Collective. Copies their values to host memory, or throws if there is no room. The copy is
  /// what is lent and shared from then on, whatever happens to the arrays.
  void set_aside(const Communicator& comm);
  /// Goes back to that copy, which lasts until arrange().
  void take_back();
  /// The ratios of a mesh's refinement, as a saved state has them.
  static std::vector<double> refinement_of(const Mesh& mesh);
  /// Throws InputError unless the levels of the restored pieces mean what they did then.
  void check_levels(const Mesh& mesh, const std::vector<double>& refinement) const;
  /// Collective. Puts all wanted arrays on these pieces, and drops the others. If it throws, none
  /// has lost its values.
  void arrange(const Communicator& comm, const Mesh& mesh, Backend backend,
               std::vector<OwnedBlock> pieces, const std::array<int, 3>& axes);
  /// A view of each piece.
  [[nodiscard]] const std::vector<View>& views(std::size_t number) const {
    return arrays_.at(keys_[number]).values.views;
  }
  /// Waits for the work on them, and adds them to a state.
  void lend(ServiceState& state) const;

  /// Work on them is queued between these two, which keep it in order on any streams.
  void enter(void* stream) const;
  void leave(void* stream) const;

 private:
  using Pieces = std::shared_ptr<const std::vector<OwnedBlock>>;

  struct Array {
    Pieces pieces;
    Backend backend = Backend::cpu;
    DenseBoxes values;
  };

  [[nodiscard]] const std::map<std::uint64_t, Array>& lasting() const {
    return set_aside_.empty() ? arrays_ : set_aside_;
  }

  std::vector<std::uint64_t> keys_;
  std::map<std::uint64_t, Array> arrays_;
  std::map<std::uint64_t, Array> set_aside_;
  std::unique_ptr<Marker> last_use_ = std::make_unique<Marker>();
};

}  // namespace onepass::detail
