#include "base/encoding.h"

#include <absl/strings/escaping.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "base/abseil.h"
#include "base/errors.h"

namespace weft {

std::string decode_text(std::string bytes) {
  const auto size = static_cast<std::int32_t>(bytes.size());
  std::int32_t mark = 0;
  UErrorCode status = U_ZERO_ERROR;
  const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &status);
  if (encoding == nullptr) return bytes;
  const icu::UnicodeString text(bytes.data() + mark, size - mark, encoding);
  bytes.clear();
  text.toUTF8String(bytes);
  return bytes;
}

std::string decode_base64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape(to_absl(text), &bytes)) throw BadInput("it is not base64");
  return bytes;
}

std::string encode_base64(std::string_view bytes) { return absl::Base64Escape(to_absl(bytes)); }

}  // namespace weft
