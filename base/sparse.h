// A value that takes memory only while it differs from its default. It is for large members that
// are seldom stated, in objects of which there are very many.
#pragma once

#include <utility>

#include "base/boxed.h"

namespace weft {

template <class T>
class Sparse {
 public:
  Sparse() = default;
  Sparse(T value) : value_(value == unset() ? Boxed<T>() : Boxed<T>(std::move(value))) {}

  const T& operator*() const { return value_ ? *value_ : unset(); }
  const T* operator->() const { return &**this; }

  bool operator==(const Sparse&) const = default;

 private:
  static const T& unset() {
    static const T value{};
    return value;
  }

  Boxed<T> value_;
};

}  // namespace weft
