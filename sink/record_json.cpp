#include "sink/record_json.h"

#include "base/json_text.h"

namespace binwake::sink {
namespace {

using mapper::Encoding;

void append_part(Buffer& out, const mapper::Part& part, bool may_span_lines) {
  switch (part.encoding) {
    case Encoding::none: return out.append("null");
    case Encoding::text: return append_json_string(out, part.bytes);
    case Encoding::json:
      if (!may_span_lines || !append_if_json(out, part.bytes)) out.append(part.bytes);
      return;
    case Encoding::bytes:
      out.append('"');
      append_base64(out, part.bytes);
      return out.append('"');
  }
}

void append_headers(Buffer& out, const mapper::Record& record) {
  out.append(R"(,"headers":{)");
  for (const mapper::Header& header : record.headers) {
    if (&header != record.headers.data()) out.append(',');
    append_json_string(out, header.first);
    out.append(':');
    append_json_string(out, header.second);
  }
  out.append('}');
}

}  // namespace

void append_record(Buffer& out, const mapper::Record& record) {
  out.append(R"({"topic":")");
  out.append(record.topic);
  out.append(R"(","key":)");
  append_part(out, record.key, false);
  append_headers(out, record);
  out.append(R"(,"value":)");
  // An outbox payload is as its writer laid it out.
  append_part(out, record.value,
              record.kind == mapper::Record::Kind::outbox && (record.value.bytes.find('\n') != std::string_view::npos ||
                                                              record.value.bytes.find('\r') != std::string_view::npos));
  out.append('}');
}

void append_dead_letter(Buffer& out, const mapper::Record& record, std::string_view kind, std::string_view reason,
                        bool with_content) {
  const auto member = [&](std::string_view prefix, std::string_view text) {
    out.append(prefix);
    append_part(out, {text.empty() ? Encoding::none : Encoding::text, text}, false);
  };
  out.append(R"({"format":)");
  out.append_number(kDeadLetterFormat);
  member(R"(,"id":)", record.id);
  member(R"(,"kind":)", kind);
  member(R"(,"error":)", reason);
  member(R"(,"source":{"name":)", record.origin.pipeline);
  member(R"(,"db":)", record.origin.table->db);
  member(R"(,"table":)", record.origin.table->table);
  member(R"(,"gtid":)", record.origin.gtid);
  member(R"(,"file":)", record.origin.file);
  out.append(R"(,"pos":)");
  out.append_number(record.origin.offset);
  out.append('}');
  if (with_content) {
    member(R"(,"record":{"topic":)", record.topic);
    out.append(R"(,"key":)");
    append_part(out, record.key, false);
    append_headers(out, record);
    // As a string, so that the payload's very bytes can be sent again.
    const bool binary = record.value.encoding == Encoding::bytes;
    out.append(binary ? R"(,"value_base64":)" : R"(,"value":)");
    append_part(
        out, record.value.encoding == Encoding::json ? mapper::Part{Encoding::text, record.value.bytes} : record.value,
        false);
    out.append('}');
  }
  out.append('}');
}

}  // namespace binwake::sink
