#include <gtest/gtest.h>

#include "base/errors.h"
#include "base/json_text.h"
#include "tests/unit/hex_bytes.h"
#include "values/collation.h"
#include "values/column.h"
#include "values/legacy_charsets.h"

namespace binwake::values {
namespace {

std::string json(const Column& column, std::string_view hex) {
  Buffer out;
  append_json(out, column, hex_bytes(hex));
  return std::string(out.view());
}

std::string text(const Column& column, std::string_view hex) {
  Buffer out;
  append_text(out, column, hex_bytes(hex));
  return std::string(out.view());
}

std::string convert(std::string_view charset, std::string_view hex) {
  return text({.kind = Kind::text, .charset = charset_named(charset)}, hex);
}

TEST(Values, IntegersKeepTheirSignAndEveryDigit) {
  EXPECT_EQ(json({.kind = Kind::signed_integer}, "80"), "-128");
  EXPECT_EQ(json({.kind = Kind::signed_integer}, "000080"), "-8388608");
  EXPECT_EQ(json({.kind = Kind::unsigned_integer}, "ffffff"), "16777215");
  EXPECT_EQ(json({.kind = Kind::signed_integer}, "0000000000000080"), "-9223372036854775808");
  EXPECT_EQ(json({.kind = Kind::unsigned_integer}, "ffffffffffffffff"), "18446744073709551615");
  EXPECT_EQ(json({.kind = Kind::bit, .size = 8}, "8102030405060708"), "9295995896645158664");
  EXPECT_EQ(json({.kind = Kind::year}, "00"), "0");
  EXPECT_EQ(json({.kind = Kind::year}, "01"), "1901");
}

TEST(Values, DecimalsHaveTheirDeclaredScale) {
  const Column money{.kind = Kind::decimal, .precision = 14, .scale = 4};
  EXPECT_EQ(json(money, "81 0dfb38d2 04d2"), R"("1234567890.1234")");
  EXPECT_EQ(json(money, "7e f204c72d fb2d"), R"("-1234567890.1234")");
  EXPECT_EQ(text(money, "81 00000007 0000"), "1000000007.0000");
  EXPECT_EQ(text(money, "7f ffffffff fffc"), "-0.0003");
  EXPECT_EQ(text({.kind = Kind::decimal, .precision = 2, .scale = 2}, "a8"), "0.40");
  EXPECT_EQ(text({.kind = Kind::decimal, .precision = 1}, "80"), "0");
  EXPECT_THROW(text(money, "80 00000000 2710"), DecodeError);
  EXPECT_THROW(text(money, "80 00000000"), DecodeError);
}

TEST(Values, FloatsHaveTheFewestDigitsThatReadBack) {
  EXPECT_EQ(json({.kind = Kind::float32}, "295c8f3d"), "0.07");
  EXPECT_EQ(json({.kind = Kind::float32}, "0000804b"), "16777216");
  EXPECT_EQ(json({.kind = Kind::float32}, "c8f4e551"), "1.2345678e+11");
  EXPECT_EQ(json({.kind = Kind::float64}, "343333333333d33f"), "0.30000000000000004");
  EXPECT_EQ(json({.kind = Kind::float64}, "0000000000000080"), "-0.0");
  EXPECT_THROW(json({.kind = Kind::float32}, "0000c07f"), DecodeError);
}

TEST(Values, NegativeTimesKeepTheirFraction) {
  EXPECT_EQ(text({.kind = Kind::time, .scale = 1}, "7fffffe2"), "-00:00:00.3");
  EXPECT_EQ(text({.kind = Kind::time, .scale = 3}, "7fef7cf060"), "-01:02:03.400");
  EXPECT_EQ(text({.kind = Kind::time, .scale = 6}, "7fffffffffff"), "-00:00:00.000001");
  EXPECT_EQ(text({.kind = Kind::time}, "4b9105"), "-838:59:59");
  EXPECT_THROW(text({.kind = Kind::time}, "ffffff"), DecodeError);
}

TEST(Values, ZeroDatesDifferFromTheEpoch) {
  EXPECT_EQ(json({.kind = Kind::date}, "000000"), R"("0000-00-00")");
  EXPECT_EQ(text({.kind = Kind::datetime}, "8000000000"), "0000-00-00T00:00:00");
  EXPECT_EQ(text({.kind = Kind::timestamp, .scale = 2}, "0000000000"), "0000-00-00T00:00:00.00Z");
  EXPECT_EQ(text({.kind = Kind::timestamp, .scale = 2}, "0000000032"), "1970-01-01T00:00:00.50Z");
  EXPECT_EQ(text({.kind = Kind::timestamp}, "ffffffff"), "2106-02-07T06:28:15Z");
  EXPECT_THROW(text({.kind = Kind::datetime}, "0000000000"), DecodeError);
  EXPECT_THROW(text({.kind = Kind::timestamp, .scale = 2}, "0000000164"), DecodeError);
}

TEST(Values, OldTemporalFormatsPrintLikeTheNew) {
  EXPECT_EQ(text({.kind = Kind::time, .old_format = true}, "590a80"), "-838:59:59");
  EXPECT_EQ(text({.kind = Kind::datetime, .old_format = true}, "7787d105f15a0000"), "9999-12-31T23:59:59");
  EXPECT_EQ(text({.kind = Kind::timestamp, .old_format = true}, "ffffff7f"), "2038-01-19T03:14:07Z");
}

TEST(Values, LabelsAreFoundByIndexAndBit) {
  const Column enumeration{.kind = Kind::enumeration, .labels = {"low", "a\"b"}};
  EXPECT_EQ(json(enumeration, "00"), R"("")");
  EXPECT_EQ(json(enumeration, "0200"), R"("a\"b")");
  EXPECT_EQ(text(enumeration, "02"), "a\"b");
  EXPECT_THROW(json(enumeration, "03"), DecodeError);
  const Column set{.kind = Kind::set, .labels = {"a", "b", "c"}};
  EXPECT_EQ(json(set, "00"), "[]");
  EXPECT_EQ(json(set, "05"), R"(["a","c"])");
  EXPECT_EQ(text(set, "05"), "a,c");
  EXPECT_THROW(json(set, "08"), DecodeError);
}

TEST(Values, BinaryTypesAreBase64) {
  EXPECT_EQ(json({}, ""), R"("")");
  EXPECT_EQ(text({}, "ff"), "/w==");
  EXPECT_EQ(text({}, "616263fbef"), "YWJj++8=");
  EXPECT_EQ(text({.padded_size = 5}, "c3ff"), "w/8AAAA=");
  EXPECT_EQ(json({.kind = Kind::geometry}, "e6100000 010700000000000000"), R"({"srid":4326,"wkb":"AQcAAAAAAAAA"})");
  EXPECT_EQ(json({.kind = Kind::geometry}, ""), R"({"srid":0,"wkb":""})");
  EXPECT_THROW(json({.kind = Kind::vector}, "0000003f00"), DecodeError);
}

TEST(Values, CompressedValuesAreComparedByContent) {
  const Column column{.kind = Kind::text, .compressed = true};
  const std::string_view raw = "89 01 4b0400";
  EXPECT_EQ(text(column, ""), "");
  EXPECT_EQ(text(column, "81 01 789c4b040000620062"), "a");
  EXPECT_TRUE(same_value(column, hex_bytes(raw), hex_bytes("0061")));
  EXPECT_FALSE(same_value(column, hex_bytes(raw), hex_bytes("0062")));
  EXPECT_THROW(text(column, "8c 3fffffff 4b0400"), DecodeError);
  EXPECT_THROW(text(column, "19 01 4b0400"), DecodeError);
}

TEST(Charsets, FollowTheServersWhereIconvDiffers) {
  EXPECT_EQ(convert("latin1", "80 81 e9"), "€\u0081é");
  EXPECT_EQ(convert("swe7", "24 7d"), "$å");
  EXPECT_EQ(convert("sjis", "5c 7e 955c 815f"), "\\~表\\");
  EXPECT_EQ(convert("big5", "c6a5 c740"), "ぁエ");
  EXPECT_EQ(convert("ujis", "8eb6 8fabb1 f6a1 8ffefe"), "ｶé\uE05E\uE757");
  EXPECT_EQ(convert("gb18030", "bad3 81308130 9439cc35 a6d9 e3329a36"), "河\u0080🐟\uE78D?");
  EXPECT_EQ(convert("ascii", "41ff"), "A?");
}

TEST(Charsets, SurrogatesAreJoinedOnlyInUtf16) {
  EXPECT_EQ(convert("utf16", "0061 d83ddc1f"), "a🐟");
  EXPECT_EQ(convert("utf16le", "3dd81fdc"), "🐟");
  EXPECT_EQ(convert("ucs2", "d83ddc1f"), "\uFFFD\uFFFD");
  EXPECT_EQ(convert("utf32", "0000d800 0001f41f"), "\uFFFD🐟");
  EXPECT_EQ(convert("utf8mb3", "eda080"), "\uFFFD");
}

TEST(Charsets, CutCharactersAreNotReadPastTheirEnd) {
  EXPECT_EQ(convert("gbk", "41ba"), "A?");
  EXPECT_EQ(convert("gb18030", "813081"), "?0?");
  EXPECT_EQ(convert("utf16", "d83ddc"), "\uFFFD?");
}

TEST(Charsets, EveryOneLoads) {
  for (const LegacyCharset& charset : legacy_charsets()) EXPECT_EQ(convert(charset.name, "41"), "A") << charset.name;
}

TEST(Charsets, CollationIdsDependOnTheFlavor) {
  EXPECT_EQ(charset_of_collation(Flavor::mysql, 63), nullptr);
  EXPECT_EQ(charset_name_of_collation(Flavor::mysql, 323), "utf8mb4");
  EXPECT_EQ(charset_name_of_collation(Flavor::mariadb, 1071), "latin1");
  EXPECT_EQ(charset_name_of_collation(Flavor::mariadb, 2816), "utf16");
  EXPECT_THROW(charset_of_collation(Flavor::mysql, 1071), DecodeError);
}

TEST(JsonText, FindsASpecialByteAtEveryPlaceOfEveryBlock) {
  const std::pair<std::string, std::string> specials[] = {{"\"", "\\\""},      {"\\", "\\\\"},   {"\n", "\\n"},
                                                          {"\x1f", "\\u001f"}, {"\x7f", "\x7f"}, {"é", "é"},
                                                          {"\xff", "\uFFFD"}};
  for (const auto& [raw, escaped] : specials) {
    for (size_t before = 0; before < 36; ++before) {
      for (size_t after = 0; after < 36; ++after) {
        const auto padded = [&](const std::string& middle) {
          return std::string(before, ' ').append(middle).append(after, '#');
        };
        ASSERT_EQ(json_string(padded(raw)), '"' + padded(escaped) + '"');
      }
    }
  }
}

TEST(JsonText, GrowsWithItsEscapes) {
  std::string expected = "\"";
  for (int i = 0; i < 5000; ++i) expected += "\\u0000";
  EXPECT_EQ(json_string(std::string(5000, '\0')), expected + '"');
}

TEST(JsonText, KnowsUtf8) {
  EXPECT_TRUE(is_utf8("plain text, é, \uFFFD and \U0010FFFF"));
  for (const char* hex :
       {"80", "c080", "e09fbf", "eda080", "f08fbfbf", "f4908080", "f8888080", "e282", "41414141414141ff"}) {
    EXPECT_FALSE(is_utf8(hex_bytes(hex))) << hex;
  }
}

TEST(JsonText, CompactsJsonAndKeepsItsTokens) {
  Buffer out;
  EXPECT_TRUE(append_if_json(out, " {\"a b\" :\n[1.50, -0e+9, 1e999, true, null, {}, [ ]], \"\\u00E9\\/é\": false}\t"));
  EXPECT_EQ(out.view(), R"({"a b":[1.50,-0e+9,1e999,true,null,{},[]],"\u00E9\/é":false})");
  EXPECT_TRUE(append_if_json(out, std::string(100'000, '[') + std::string(100'000, ']')));
}

TEST(JsonText, RefusesAnythingElse) {
  Buffer out;
  for (const char* bad : {"",    " ",    "01",      "1.",        "-",      "1e",      "+1",         "tru",
                          "1 2", "[1,]", "[1}",     "[",         "{1:2}",  "{\"a\"}", "{\"a\":1,}", "{\"a\":}",
                          "\"a", "\"\\", "\"\\x\"", "\"\\u12\"", "\"\n\"", "\"\xff\""}) {
    EXPECT_FALSE(append_if_json(out, bad)) << bad;
  }
  EXPECT_FALSE(append_if_json(out, std::string_view("1\0", 2)));
  EXPECT_TRUE(out.empty());
}

}  // namespace
}  // namespace binwake::values
