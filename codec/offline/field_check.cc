#include "codec/offline/field_check.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "codec/offline/known_fields.h"

namespace weft {
namespace {

constexpr std::size_t kMostFieldNotes = 10;
constexpr std::size_t kMostFieldsListed = 8;

const KnownField* find_field(const KnownType& type, std::string_view name) {
  const auto found = std::ranges::find(type.fields, name, &KnownField::name);
  return found == type.fields.end() ? nullptr : &*found;
}

std::vector<std::string_view> list_field_names(const KnownType& type) {
  std::vector<std::string_view> names;
  names.reserve(type.fields.size());
  for (const KnownField& field : type.fields) names.push_back(field.name);
  return names;
}

// Finds a field that differs by a typo, by case, or as node_selector does from nodeSelector.
std::optional<std::string_view> find_similar_field(const KnownType& type, std::string_view name) {
  std::string joined(name);
  std::erase_if(joined, [](char c) { return c == '_' || c == '-'; });
  if (const auto near = nearest_word(joined, list_field_names(type))) return near;
  // Kubernetes ends a reference with "Name", as in priorityClassName.
  const KnownField* reference = type.is_complete ? find_field(type, joined + "Name") : nullptr;
  return reference == nullptr ? std::nullopt : std::optional(reference->name);
}

// Says where a field belongs that is indented too much or too little.
std::string_view find_proper_place(std::string_view name) {
  constexpr auto kPlaces = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"ResourceRequirements", "under a container's resources"},
      {"Container", "in a container"},
      {"PodSpec", "in the pod's spec"},
      {"Affinity", "under the pod's affinity"},
      {"ObjectMeta", "under metadata"},
      {"JobSpec", "in a Job's spec"},
  });
  for (const auto& [type, place] : kPlaces) {
    if (name != "name" && find_field(*find_known_type(type), name) != nullptr) return place;
  }
  return "";
}

class FieldChecker {
 public:
  void check(Json object, const KnownType& type, const std::string& prefix) {
    for (const auto& [name, value] : object.members()) {
      const KnownField* field = find_field(type, name);
      if (field == nullptr) {
        complain(type, name, prefix + printable(clip(name, 64)));
      } else if (!field->type.empty()) {
        descend(value, *field, prefix + std::string(name));
      }
    }
  }

  std::vector<std::string> take_notes() && { return std::move(notes_); }

 private:
  void descend(Json value, const KnownField& field, const std::string& path) {
    const KnownType& type = *find_known_type(field.type);
    switch (field.form) {
      case KnownField::Form::one: check(value, type, path + '.'); break;
      case KnownField::Form::list:
        for (int i = 0; const Json item : value.items()) {
          check(item, type, fmt::format("{}[{}].", path, i++));
        }
        break;
      case KnownField::Form::map:
        for (const auto& [key, item] : value.members()) {
          check(item, type, fmt::format("{}.{}.", path, printable(clip(key, 64))));
        }
        break;
    }
  }

  void complain(const KnownType& type, std::string_view name, const std::string& path) {
    if (const auto similar = find_similar_field(type, name)) {
      throw BadInput("{}: unknown field; did you mean {}?", path, quote(*similar));
    }
    const std::string_view place = find_proper_place(name);
    if (!type.is_complete) {
      if (notes_.size() == kMostFieldNotes) return;
      notes_.push_back(fmt::format("weft does not know the field {}, and ignores it.{}", path,
                                   place.empty() ? "" : fmt::format(" Does it belong {}?", place)));
      return;
    }
    if (!place.empty()) throw BadInput("{}: unknown field; it belongs {}", path, place);
    if (type.fields.size() <= kMostFieldsListed) {
      throw BadInput("{}: unknown field; {}", path, suggest(name, list_field_names(type)));
    }
    throw BadInput("{}: unknown field; up to Kubernetes 1.37, {} has none of that name", path,
                   type.name);
  }

  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> check_fields(Json object) {
  FieldChecker checker;
  const KnownType* type = find_known_type(object["apiVersion"].text(), object["kind"].text());
  if (type != nullptr) checker.check(object, *type, "");
  return std::move(checker).take_notes();
}

}  // namespace weft
