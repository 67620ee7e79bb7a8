#pragma once
// What a service needs of an input that may be edited while the run goes.

#include <memory>
#include <optional>
#include <string>

#include "onepass/service.hpp"

namespace onepass::detail {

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
  /// definitions. Returns its text, or nothing if that is the text in use. Throws InputError for an
  /// edit that cannot be used.
  virtual std::optional<std::string> load_into(Service& service) = 0;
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
