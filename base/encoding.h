// Conversions between bytes and text. Call them where the bytes enter weft: every reader takes
// UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace weft {

// UTF-8 with no byte order mark. The bytes are in the encoding that their byte order mark names,
// and are taken as UTF-8 if they have none. There must be fewer than 2 GiB of them.
std::string decode_text(std::string bytes);

// Whitespace is skipped. Throws BadInput, whose message does not repeat the text, as it may be a
// key.
std::string decode_base64(std::string_view text);
std::string encode_base64(std::string_view bytes);

}  // namespace weft
