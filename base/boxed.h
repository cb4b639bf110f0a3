// An optional value that lives on the heap. It is for large members that are seldom set, in objects
// of which there are very many.
#pragma once

#include <memory>
#include <optional>

namespace weft {

template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(T value) : value_(std::make_shared<T>(std::move(value))) {}
  Boxed(std::nullopt_t /*none*/) {}
  Boxed(std::optional<T> value) : Boxed(value ? Boxed(*std::move(value)) : Boxed()) {}

  bool has_value() const { return value_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return &*value_; }
  std::optional<T> copy() const { return value_ ? std::optional(*value_) : std::nullopt; }
  void reset() { value_.reset(); }

  friend bool operator==(const Boxed& a, const Boxed& b) {
    return a && b ? *a == *b : a.has_value() == b.has_value();
  }

 private:
  std::shared_ptr<const T> value_;  // Copies share it, since it never changes.
};

}  // namespace weft
