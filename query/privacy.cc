#include "query/privacy.h"

#include <proto/weft.pb.h>

#include <vector>

namespace weft {
using google::protobuf::FieldDescriptor;

void hide_other_namespaces(google::protobuf::Message& answer, std::string_view own) {
  if (auto* pod = dynamic_cast<v1::PodName*>(&answer)) {
    if (pod->namespace_() != own) pod->Clear();
    return;
  }
  const google::protobuf::Reflection& access = *answer.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(answer, &fields);
  for (const FieldDescriptor* field : fields) {
    // Reflection would copy such a map into a list of entries, in which there is no name to find.
    if (field->is_map() && field->message_type()->map_value()->message_type() == nullptr) continue;
    if (field->type() == FieldDescriptor::TYPE_MESSAGE && !field->is_repeated()) {
      hide_other_namespaces(*access.MutableMessage(&answer, field), own);
    } else if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
      for (int i = 0; i < access.FieldSize(answer, field); ++i) {
        hide_other_namespaces(*access.MutableRepeatedMessage(&answer, field, i), own);
      }
    }
  }
}

}  // namespace weft
