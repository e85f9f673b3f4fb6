// Input: a binary JSON document after its 16-bit size, and the edits of a partial update. The edits are also tried as
// JSON text.
#include "base/byte_reader.h"
#include "base/errors.h"
#include "tests/fuzz/checks.h"
#include "values/binary_json.h"
#include "values/json_diff.h"

namespace binwake::fuzz {
namespace {

void print(std::string_view document) {
  Buffer out;
  values::append_binary_json(out, Part(document).view());
  require_compact_json(out.view());
  require(out.size() <= 16 * document.size() + 4, "the output is linear in the document");
}

void run(ByteReader in) {
  const Part document(in.bytes(in.u16()));
  if (Buffer text; append_if_json(text, in.rest())) {
    require(is_utf8(text.view()), "accepted text is UTF-8");
    require_compact_json(text.view());
  }
  Buffer edited;
  values::apply_json_diffs(edited, document.view(), in.rest());
  print(edited.view());
  print(document.view());
}

}  // namespace
}  // namespace binwake::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    binwake::fuzz::run(binwake::ByteReader({reinterpret_cast<const char*>(data), size}));
  } catch (const binwake::DecodeError&) {
    // Refusing the input is the right answer to most of it.
  }
  return 0;
}
