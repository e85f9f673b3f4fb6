// Table maps and rows as servers logged them, each below the SQL that made it.
#include "binlog/row_reader.h"

#include <gtest/gtest.h>

#include "base/errors.h"
#include "tests/unit/hex_bytes.h"

namespace binwake::binlog {
namespace {

using values::Flavor;

// A line for each change, with its logged, visible cells and a '>' between the images.
std::string read(const TableMap& table, RowsKind kind, std::string_view rows_hex) {
  Buffer out;
  const auto print = [&](Row row) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i].absent() || table.columns[i].hidden) continue;
      out.append(table.columns[i].name + "=");
      row[i].present() ? values::append_json(out, table.columns[i], row[i].stored) : out.append("NULL");
      out.append(' ');
    }
  };
  const std::string rows = hex_bytes(rows_hex);
  RowReader reader;
  for (reader.reset(table, kind, rows); reader.next(); out.append('\n')) {
    print(reader.before());
    out.append('>');
    print(reader.after());
  }
  return std::string(out.view());
}

TableMap from_mysql(std::string_view hex) {
  return parse_table_map(hex_bytes(hex), Flavor::mysql);
}

TableMap from_mariadb(std::string_view hex) {
  return parse_table_map(hex_bytes(hex), Flavor::mariadb);
}

template <typename Action>
void expect_failure(Action action, std::initializer_list<std::string_view> phrases) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Failure& failure) {
    for (const std::string_view phrase : phrases) {
      EXPECT_NE(std::string_view(failure.what()).find(phrase), std::string_view::npos) << failure.what();
    }
  }
}

// y YEAR, s INT, b BIT(9), u INT UNSIGNED, v VECTOR(2), g GEOMETRY, j JSON, l CHAR(2) CHARSET latin1, w CHAR(100),
// x BINARY(3), PRIMARY KEY (l(1), s)
constexpr std::string_view kMysqlTypes =
    "0174000161000a0d031003f2fff5fefefe0b0101040404fe02ee90fe037d030101a003063f08fcff003f0701000d010204140179"
    "01730162017501760167016a016c017701780904070101000c02ffc0";

// i INT PRIMARY KEY DEFAULT 1, a INT, b INT DEFAULT 2
constexpr std::string_view kIntegers = "01740001610003030303000601010004060169016101620801000c01e0";

// i INT PRIMARY KEY, a JSON, b JSON
constexpr std::string_view kDocuments = "0174000161000303f5f50204040601010004060169016101620801000c01e0";

TEST(TableMap, MatchesMysqlsListsToItsColumns) {
  const TableMap table = from_mysql(kMysqlTypes);
  EXPECT_EQ(table.name.dotted(), "t.a");
  EXPECT_EQ(table.key, (std::vector<uint32_t>{7, 1}));
  EXPECT_EQ(read(table, RowsKind::insert,
                 "0affff200000ffffffff010200286bee080000000000003f000010c008000000020100070005010001e90200c3bc0161"),
            ">y=0 s=-1 b=258 u=4000000000 v=[0.5,-2.25] g=NULL j=[1] l=\"é\" w=\"ü\" x=\"YQAA\" \n");
}

// y YEAR, s INT, b BIT(9), u INT UNSIGNED, g GEOMETRY, c TEXT COMPRESSED, l CHAR(2) COLLATE latin1_nopad_bin,
// e ENUM('x','я') CHARSET koi8r, t SET('é','q') CHARSET ucs2, UNIQUE (l) USING HASH
TEST(TableMap, MatchesMariadbsListsToItsColumns) {
  const TableMap table = from_mariadb(
      "0174000161000a0d031003ff8cfefefe080a01010402fe02f701f801ff030101b003053f2dfc2f04070100042001790173016201750167"
      "0163016c016501740d44425f524f575f484153485f310b0207230507020200e9020071060502017801d1");
  std::string long_text;
  for (int i = 0; i < 60; ++i) long_text += "ü";
  EXPECT_TRUE(table.key.empty());
  EXPECT_EQ(
      read(table, RowsKind::insert, "0aff0310fcffffffffff010200286bee090089783bbce7f080400001e90203ec8b050000000000"),
      ">y=2155 s=-1 b=258 u=4000000000 g=NULL c=\"" + long_text + "\" l=\"é\" e=\"я\" t=[\"é\",\"q\"] \n");
}

// y YEAR, s INT on MySQL 8.0.21
TEST(TableMap, LeavesYearOutOfTheSignsOfEarlyMysql) {
  const std::string definition = hex_bytes("017400016100 020d03 00 03 010100 040401790173");
  EXPECT_EQ(read(parse_table_map(definition, Flavor::mysql, 80021), RowsKind::insert, "02ff0064ffffffff"),
            ">y=2000 s=-1 \n");
  EXPECT_THROW(parse_table_map(definition, Flavor::mysql, 80022), DecodeError);
}

// t TEXT, DB_ROW_HASH_7 BIGINT UNSIGNED, UNIQUE (t)
TEST(TableMap, TellsAUsersColumnFromMariadbsHash) {
  const std::string_view definition =
      "01740001610003fc08080102070101c002012d041e01740d44425f524f575f484153485f370d44425f524f575f484153485f31";
  const std::string_view row = "0307f801006101000000000000004446020000000000";
  EXPECT_EQ(read(from_mariadb(definition), RowsKind::insert, row), ">t=\"a\" DB_ROW_HASH_7=1 \n");
  EXPECT_FALSE(from_mysql(definition).columns.back().hidden);
}

// t TIME, with mysql56_temporal_format = OFF
TEST(TableMap, RefusesOldTemporalsOnlyWhereTheirSizeIsUnknown) {
  const std::string_view definition = "017400016f00 010b 00 01 04020174";
  expect_failure([&] { from_mariadb(definition); }, {"t.o", "ALTER TABLE"});
  EXPECT_EQ(read(from_mysql(definition), RowsKind::insert, "010100db2700"), ">t=\"01:02:03\" \n");
}

// f FLOAT, d DOUBLE, g FLOAT, with binlog_row_metadata = MINIMAL
TEST(TableMap, AsksForFullMetadata) {
  const std::string_view definition = "01740002666c00 03040504 03040804 07 010100";
  EXPECT_EQ(parse_table_name(hex_bytes(definition)).dotted(), "t.fl");
  expect_failure([&] { from_mysql(definition); },
                 {"t.fl", "SET GLOBAL binlog_row_metadata = 'FULL'", "not retroactive"});
}

TEST(TableMap, RefusesDamage) {
  expect_failure([] { from_mysql("017400016100 0163 00 01 04020174"); }, {"t.a", "type 99"});
  EXPECT_THROW(from_mysql("017400016100 fe ffffffffffffffff"), DecodeError);
  EXPECT_THROW(from_mysql("017400016100 0103 00 01 010100 04020174 080101"), DecodeError);
  EXPECT_THROW(from_mysql("017400016100 01fc 0105 01 02013f 04020174"), DecodeError);
}

TEST(RowReader, TellsAbsentFromNull) {
  EXPECT_EQ(read(from_mysql(kIntegers), RowsKind::update, "030104 0001000000 01"), "i=1 >b=NULL \n");
  EXPECT_EQ(read(from_mysql(kIntegers), RowsKind::remove, "0301 0001000000 0002000000"), "i=1 >\ni=2 >\n");
}

// INSERT INTO a VALUES (), with binlog_row_image = MINIMAL
TEST(RowReader, FindsOneRowOfNoColumns) {
  EXPECT_EQ(read(from_mysql(kIntegers), RowsKind::insert, "0300"), ">\n");
  EXPECT_THROW(read(from_mysql(kIntegers), RowsKind::insert, "0300 00"), DecodeError);
}

TEST(RowReader, RefusesRowsThatDoNotFitTheirTable) {
  EXPECT_THROW(read(from_mysql(kIntegers), RowsKind::insert, "0201 0001000000"), DecodeError);
  EXPECT_THROW(read(from_mysql(kIntegers), RowsKind::insert, "0301 00010000"), DecodeError);
}

// SET b = JSON_SET(b, '$.k[last]', 7, '$.n', true), with binlog_row_value_options = PARTIAL_JSON
TEST(RowReader, GivesTheWholeDocumentAfterAPartialUpdate) {
  EXPECT_EQ(read(from_mysql(kDocuments), RowsKind::partial_update,
                 "03ffff 00 01000000 08000000 0201000700050100"
                 "23000000 00020022001200010013000300021600 0c20006b70616402000a000501000502000170"
                 "0103 00 01000000 00000000 17000000 0009242e6b5b6c6173745d030507000103242e6e020401"),
            R"(i=1 a=[1] b={"k":[1,2],"pad":"p"} >i=1 a=[1] b={"k":[1,7],"n":true,"pad":"p"} )"
            "\n");
}

// SET b = JSON_REMOVE(b, '$.n'), with binlog_row_image = MINIMAL too
TEST(RowReader, CannotEditADocumentThatIsNotLogged) {
  expect_failure(
      [] { read(from_mysql(kDocuments), RowsKind::partial_update, "0301040001000000010200050000000203242e6e"); },
      {"column b of t.a", "binlog_row_image = 'FULL'"});
}

}  // namespace
}  // namespace binwake::binlog
