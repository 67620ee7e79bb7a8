#pragma once
// What a service needs of an input that may be edited while the run goes.

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "onepass/service.hpp"

namespace onepass::detail {

struct Edit {
  std::string text;
  /// A file has lost its last line, as one that is half-saved would have, and has not yet stayed so
  /// for long.
  bool may_be_cut = false;
};

class EditableInput {
 public:
  EditableInput() = default;
  EditableInput(const EditableInput&) = delete;
  EditableInput& operator=(const EditableInput&) = delete;
  virtual ~EditableInput() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// Rank 0 calls it after each sample. It is true once for each time that the input is saved.
  virtual bool has_changed() = 0;
  /// Collective. Reads the input again, and gives it to a service that has only the host's own
  /// definitions. Returns nothing if its text is the one in use. Throws InputError for an edit that
  /// cannot be used.
  virtual std::optional<Edit> load_into(Service& service) = 0;
  /// Rank 0 calls it to have the same edit reported again, if it is left alone for so long.
  virtual void repeat_after(std::chrono::seconds wait) = 0;
};

/// While this lives, what the service is given comes from an editable input, and not from the host.
/// Without an input it does nothing.
class FromEditableInput {
 public:
  /// Throws InputError if the service already has another.
  FromEditableInput(Service& service, const std::shared_ptr<EditableInput>& input);
  FromEditableInput(const FromEditableInput&) = delete;
  FromEditableInput& operator=(const FromEditableInput&) = delete;
  ~FromEditableInput();

 private:
  Service& service_;
};

}  // namespace onepass::detail
