// The gRPC schema, as the compiled descriptors give it.
#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <proto/weft.pb.h>

#include "tests/compatibility/release.h"

namespace weft::compatibility {
namespace {

namespace pb = google::protobuf;

Lines describe_enum(const pb::EnumDescriptor& type) {
  Lines lines;
  for (int i = 0; i < type.value_count(); ++i) {
    const pb::EnumValueDescriptor& value = *type.value(i);
    lines.insert(fmt::format("value {}.{} = {}", type.full_name(), value.name(), value.number()));
  }
  return lines;
}

std::string describe_field(const pb::FieldDescriptor& field) {
  std::string type(field.type_name());
  if (field.message_type() != nullptr) type = field.message_type()->full_name();
  if (field.enum_type() != nullptr) type = field.enum_type()->full_name();
  if (field.is_repeated()) type = "repeated " + type;
  if (field.has_optional_keyword()) type = "optional " + type;
  if (const pb::OneofDescriptor* oneof = field.real_containing_oneof(); oneof != nullptr) {
    type += fmt::format(" in oneof {}", oneof->name());
  }
  return fmt::format("field {} = number {}, {}, {} in JSON", field.full_name(), field.number(),
                     type, field.json_name());
}

Lines describe_message(const pb::Descriptor& type) {
  Lines lines = {fmt::format("message {}", type.full_name())};
  for (int i = 0; i < type.field_count(); ++i) lines.insert(describe_field(*type.field(i)));
  for (int i = 0; i < type.enum_type_count(); ++i) lines.merge(describe_enum(*type.enum_type(i)));
  for (int i = 0; i < type.nested_type_count(); ++i) {
    lines.merge(describe_message(*type.nested_type(i)));
  }
  return lines;
}

Lines describe_service(const pb::ServiceDescriptor& service) {
  Lines lines;
  for (int i = 0; i < service.method_count(); ++i) {
    const pb::MethodDescriptor& method = *service.method(i);
    lines.insert(
        fmt::format("rpc {} = ({}{}) returns ({}{})", method.full_name(),
                    method.client_streaming() ? "stream " : "", method.input_type()->full_name(),
                    method.server_streaming() ? "stream " : "", method.output_type()->full_name()));
  }
  return lines;
}

Lines describe_schema(const pb::FileDescriptor& file) {
  Lines lines;
  for (int i = 0; i < file.service_count(); ++i) lines.merge(describe_service(*file.service(i)));
  for (int i = 0; i < file.enum_type_count(); ++i) lines.merge(describe_enum(*file.enum_type(i)));
  for (int i = 0; i < file.message_type_count(); ++i) {
    lines.merge(describe_message(*file.message_type(i)));
  }
  return lines;
}

TEST_P(Release, GrpcSchemaIsKept) {
  expect_recorded("grpc.txt", describe_schema(*v1::ExplainRequest::descriptor()->file()));
}

}  // namespace
}  // namespace weft::compatibility
