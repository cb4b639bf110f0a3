#include "inquiry/privacy.h"

#include <proto/weft.pb.h>

#include <array>
#include <string>

namespace weft {
namespace {

using google::protobuf::FieldDescriptor;

// A sentence that names an object puts one of these before "NAMESPACE/NAME".
constexpr auto kLeads = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"for pod ", "for a pod of another namespace"},
    {"for gang ", "for a gang of another namespace"},
    {"PodDisruptionBudget ", "A PodDisruptionBudget of another namespace"},
    {"The eviction of ", "The eviction of a pod of another namespace was refused."},
});

// A gang's name may hold spaces, so it is taken to run until its clause ends.
std::size_t end_of_name(std::string_view text, std::size_t from, std::string_view lead) {
  if (lead.starts_with("The")) return text.size();  // The API server's own words follow.
  if (lead.starts_with("Pod")) return std::min(text.find(' ', from), text.size());
  std::size_t end = text.size();
  for (const std::string_view next : {", which ", ", for which ", ": queue "}) {
    end = std::min(end, text.find(next, from));
  }
  return end;
}

void hide_in_sentence(std::string& text, std::string_view own) {
  for (const auto& [lead, in_its_place] : kLeads) {
    for (std::size_t at = 0; (at = text.find(lead, at)) != std::string::npos; ++at) {
      const std::size_t name = at + lead.size();
      const std::size_t slash = text.find_first_of("/ ", name);
      if (slash == std::string::npos || text[slash] != '/' ||
          text.substr(name, slash - name) == own) {
        continue;
      }
      text.replace(at, end_of_name(text, slash, lead) - at, in_its_place);
    }
  }
}

}  // namespace

void hide_other_namespaces(google::protobuf::Message& answer, std::string_view own) {
  if (auto* pod = dynamic_cast<v1::PodName*>(&answer)) {
    if (pod->namespace_() != own) pod->Clear();
    return;
  }
  const google::protobuf::Reflection& access = *answer.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(answer, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->type() == FieldDescriptor::TYPE_STRING && !field->is_repeated()) {
      std::string text = access.GetString(answer, field);
      hide_in_sentence(text, own);
      access.SetString(&answer, field, std::move(text));
    } else if (field->type() == FieldDescriptor::TYPE_MESSAGE && !field->is_repeated()) {
      hide_other_namespaces(*access.MutableMessage(&answer, field), own);
    } else if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
      for (int i = 0; i < access.FieldSize(answer, field); ++i) {
        hide_other_namespaces(*access.MutableRepeatedMessage(&answer, field, i), own);
      }
    }
  }
}

}  // namespace weft
