#pragma once

#include "base/byte_reader.h"
#include "values/column.h"
#include "values/type_code.h"

namespace binwake::binlog {

// Makes a column from a table map's type code and the bytes that the type takes from `metadata`. What only the
// optional metadata can tell is left open: integers are signed, strings are text, and nothing has a name or labels.
// Throws DecodeError for an unknown or impossible type.
values::Column read_column_type(values::TypeCode type, ByteReader& metadata);

}  // namespace binwake::binlog
