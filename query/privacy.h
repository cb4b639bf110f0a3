// What a tenant may not see. It works on any answer, so a new one cannot be forgotten.
#pragma once

#include <string_view>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace weft {

// Takes the names of other namespaces' objects out of every PodName. Sentences are Events too, so
// they are written without such names.
void hide_other_namespaces(google::protobuf::Message& answer, std::string_view own);

}  // namespace weft
