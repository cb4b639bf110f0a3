// Redacts a response for a caller who may list pods in only one namespace. It walks any message by
// reflection, so a new response type is covered automatically.
#pragma once

#include <string_view>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace weft {

// Clears every PodName that is not in the namespace `own`. Message texts need no redaction: they
// are also published as Events, so they name no other namespace's objects. The exception, here as
// in Events, is that a victim is told its preemptor.
void hide_other_namespaces(google::protobuf::Message& answer, std::string_view own);

}  // namespace weft
