#pragma once

#include "diagnostics/service/editable_input.hpp"
#include "io/yaml/input_state.hpp"

namespace onepass::detail {

/// A YAML file with `reload: true`.
class EditedInput final : public EditableInput {
 public:
  explicit EditedInput(std::shared_ptr<const InputState> in_use) : in_use_(std::move(in_use)) {}

  [[nodiscard]] std::string name() const override { return in_use_->path; }
  bool has_changed() override { return in_use_->watch->has_changed(); }
  std::optional<Edit> load_into(Service& service) override;
  void repeat_after(std::chrono::seconds wait) override { in_use_->watch->repeat_after(wait); }

 private:
  std::shared_ptr<const InputState> in_use_;
};

}  // namespace onepass::detail
