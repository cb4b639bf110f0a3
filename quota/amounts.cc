#include "quota/amounts.h"

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace weft {

Amounts::Amounts(std::int64_t gpu_parts, std::int64_t cpu_milli, std::int64_t memory_bytes,
                 Dimensions models)
    : values_{gpu_parts, cpu_milli, memory_bytes} {
  for (Dimension model = kFirstModel; model < std::bit_width(models); ++model) {
    values_.push_back(has(models, model) ? gpu_parts : 0);
  }
}

Amounts Amounts::beyond(const Amounts& other) const {
  Amounts rest = *this;
  for (Dimension each = 0; each < size(); ++each) {
    rest.values_[each] = std::max<std::int64_t>(values_[each] - other[each], 0);
  }
  return rest;
}

std::int64_t Amounts::gpus_except(Dimensions models) const {
  std::int64_t rest = (*this)[kGpu];
  for (Dimension model = kFirstModel; model < size(); ++model) {
    if (has(models, model)) rest -= values_[model];
  }
  return std::max<std::int64_t>(rest, 0);
}

void Amounts::set(Dimension dimension, std::int64_t amount) {
  values_.resize(std::max(size(), dimension + 1));
  values_[dimension] = amount;
}

Amounts& Amounts::add(const Amounts& other, std::int64_t times) {
  values_.resize(std::max(size(), other.size()));
  for (Dimension each = 0; each < other.size(); ++each) values_[each] += times * other[each];
  return *this;
}

bool is_model(std::string_view product, std::string_view model) {
  const auto as_words = [](std::string_view text) {
    std::string words = '-' + to_lower(text) + '-';
    std::ranges::replace_if(words, [](char c) { return c == ' ' || c == '_'; }, '-');
    return words;
  };
  return as_words(product).find(as_words(model)) != std::string::npos;
}

}  // namespace weft
