#include "values/binary_json.h"

#include <gtest/gtest.h>

#include "base/errors.h"
#include "tests/unit/hex_bytes.h"
#include "values/json_diff.h"

namespace binwake::values {
namespace {

// {"k":[1,2],"pad":"p"}
constexpr std::string_view kDocument =
    "00 0200 2200 12000100 13000300 021600 0c2000 6b706164 02000a00050100050200 0170";

std::string print(std::string_view document) {
  Buffer out;
  append_binary_json(out, document);
  return std::string(out.view());
}

std::string print_double(double number) {
  return print(hex_bytes("0b").append(reinterpret_cast<const char*>(&number), sizeof number));
}

std::string nested_arrays(size_t depth) {
  std::string array = hex_bytes("0000 0400");
  while (--depth > 0) {
    const size_t size = array.size() + 7;
    array.insert(0, {1, 0, static_cast<char>(size), static_cast<char>(size >> 8), 2, 7, 0});
  }
  return '\2' + array;
}

std::string diff(char operation, std::string_view path, std::string_view value_hex) {
  const std::string value = hex_bytes(value_hex);
  std::string bytes = {operation, static_cast<char>(path.size())};
  bytes += path;
  return value.empty() ? bytes : bytes + static_cast<char>(value.size()) + value;
}

std::string replace(std::string_view path, std::string_view value_hex) {
  return diff(0, path, value_hex);
}

std::string insert(std::string_view path, std::string_view value_hex) {
  return diff(1, path, value_hex);
}

std::string remove(std::string_view path) {
  return diff(2, path, "");
}

std::string edit(const std::string& diffs, std::string_view document_hex = kDocument) {
  Buffer edited;
  apply_json_diffs(edited, hex_bytes(document_hex), diffs);
  return print(edited.view());
}

TEST(BinaryJson, PrintsScalarsAndContainers) {
  EXPECT_EQ(
      print(hex_bytes("0002005a0012000000120001000213000048006b0700350004000004010005fbff0719000a1d000b25000b2d00"
                      "70110100ffffffffffffffff0000000000000040355800662deb417e010012000b0002000c0d00712204610ac3bc")),
      R"({"":[null,true,-5,70000,18446744073709551615,2.0,1.5e300],"k":{"q\"":"a\nü"}})");
  EXPECT_EQ(print(hex_bytes("03 02000000 12000000 07feffffff 08ffffffff")), "[-2,4294967295]");
  EXPECT_EQ(print(""), "null");
}

TEST(BinaryJson, PrintsOpaqueValuesAsSelectDoes) {
  EXPECT_EQ(print(hex_bytes("0205003c000f13000f19000f23000f2d000f3700f604030280280a080000000000ba98190b08702ffc7caffeff"
                            "ff0c08c201000972ba98190f0300ff10")),
            R"([0.40,"2016-02-29","-21:02:03.250000","2016-02-29 07:08:09.000450","base64:type15:AP8Q"])");
  EXPECT_EQ(print(hex_bytes("0f fc 3a") + std::string(58, '\0')),
            "\"base64:type252:" + std::string(76, 'A') + "\\nAA==\"");
}

TEST(BinaryJson, LaysOutDoublesAsSelectDoes) {
  EXPECT_EQ(print_double(-0.0), "-0.0");
  EXPECT_EQ(print_double(1e14), "100000000000000.0");
  EXPECT_EQ(print_double(1e15), "1e15");
  EXPECT_EQ(print_double(1234567890123456.8), "1234567890123456.8");
  EXPECT_EQ(print_double(1e-15), "0.000000000000001");
  EXPECT_EQ(print_double(-1.2e-16), "-1.2e-16");
}

TEST(BinaryJson, RefusesDamage) {
  const std::string document = hex_bytes(kDocument);
  for (size_t size = 1; size < document.size(); ++size) EXPECT_THROW(print(document.substr(0, size)), DecodeError);
  EXPECT_THROW(print(hex_bytes("0d00")), DecodeError);
  EXPECT_THROW(print(hex_bytes("0403")), DecodeError);
  EXPECT_THROW(print(hex_bytes("0c ffffffffff01")), DecodeError);
  EXPECT_THROW(print(hex_bytes("03 ffffffff 08000000")), DecodeError);
}

TEST(BinaryJson, RefusesValuesThatShareBytes) {
  const std::string_view twins = "02 0200 0c00 0c0a00 0c0a00 0161";
  EXPECT_THROW(print(hex_bytes(twins)), DecodeError);
  EXPECT_THROW(edit(insert("$[0]", "0400"), twins), DecodeError);
  EXPECT_THROW(print(hex_bytes("02 0100 0700 020000")), DecodeError);
}

TEST(BinaryJson, LimitsNesting) {
  EXPECT_EQ(print(nested_arrays(kMaxJsonDepth)).size(), 2 * kMaxJsonDepth);
  EXPECT_THROW(print(nested_arrays(kMaxJsonDepth + 1)), DecodeError);
}

TEST(JsonDiffs, ResolveIndexesAgainstTheDocument) {
  EXPECT_EQ(edit(replace("$.k[last]", "05ffff") + replace("$.k[last-1]", "07feffffff")), R"({"k":[-2,-1],"pad":"p"})");
  EXPECT_EQ(edit(insert("$.k[7]", "0401") + insert("$.k[last-9]", "0402")), R"({"k":[false,1,2,true],"pad":"p"})");
  EXPECT_EQ(edit(remove("$.k[0]") + remove("$.pad")), R"({"k":[2]})");
}

TEST(JsonDiffs, InsertKeysInTheServersOrder) {
  EXPECT_EQ(edit(insert("$.é", "0400") + insert(R"($."\"\u0001")", "0400") + insert("$.z", "0400") +
                 insert(R"($."")", "0400")),
            R"({"":null,"k":[1,2],"z":null,"\"\u0001":null,"é":null,"pad":"p"})");
}

TEST(JsonDiffs, SeeEarlierEdits) {
  EXPECT_EQ(edit(replace("$.k", kDocument) + remove("$.k.k[1]")), R"({"k":{"k":[1],"pad":"p"},"pad":"p"})");
}

TEST(JsonDiffs, MustFitTheDocument) {
  for (const std::string& bad :
       {replace("$.x", "0400"), replace("$.k[2]", "0400"), insert("$.k", "0400"), insert("$.x.y", "0400"), remove("$"),
        remove("$[0]"), remove("$.pad.x"), remove("$.k[*]"), remove("$.\"k"), diff(3, "$.k", "0400")}) {
    EXPECT_THROW(edit(bad), DecodeError) << bad;
  }
}

}  // namespace
}  // namespace binwake::values
