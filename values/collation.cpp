#include "values/collation.h"

#include <span>

namespace binwake::values {
namespace {

struct Range {
  uint16_t first;
  uint16_t last;
  std::string_view charset;
};

// MySQL's ids. MariaDB gives the same meaning to those that it has.
constexpr Range kCommon[] = {
    {1, 1, "big5"},        {2, 2, "latin2_czech_cs"}, {3, 3, "dec8"},       {4, 4, "cp850"},      {5, 5, "latin1"},
    {6, 6, "hp8"},         {7, 7, "koi8r"},           {8, 8, "latin1"},     {9, 9, "latin2"},     {10, 10, "swe7"},
    {11, 11, "ascii"},     {12, 12, "ujis"},          {13, 13, "sjis"},     {14, 14, "cp1251"},   {15, 15, "latin1"},
    {16, 16, "hebrew"},    {18, 18, "tis620"},        {19, 19, "euckr"},    {20, 20, "latin7"},   {21, 21, "latin2"},
    {22, 22, "koi8u"},     {23, 23, "cp1251"},        {24, 24, "gb2312"},   {25, 25, "greek"},    {26, 26, "cp1250"},
    {27, 27, "latin2"},    {28, 28, "gbk"},           {29, 29, "cp1257"},   {30, 30, "latin5"},   {31, 31, "latin1"},
    {32, 32, "armscii8"},  {33, 33, "utf8mb3"},       {34, 34, "cp1250"},   {35, 35, "ucs2"},     {36, 36, "cp866"},
    {37, 37, "keybcs2"},   {38, 38, "macce"},         {39, 39, "macroman"}, {40, 40, "cp852"},    {41, 42, "latin7"},
    {43, 43, "macce"},     {44, 44, "cp1250"},        {45, 46, "utf8mb4"},  {47, 49, "latin1"},   {50, 52, "cp1251"},
    {53, 53, "macroman"},  {54, 55, "utf16"},         {56, 56, "utf16le"},  {57, 57, "cp1256"},   {58, 59, "cp1257"},
    {60, 61, "utf32"},     {62, 62, "utf16le"},       {63, 63, "binary"},   {64, 64, "armscii8"}, {65, 65, "ascii"},
    {66, 66, "cp1250"},    {67, 67, "cp1256"},        {68, 68, "cp866"},    {69, 69, "dec8"},     {70, 70, "greek"},
    {71, 71, "hebrew"},    {72, 72, "hp8"},           {73, 73, "keybcs2"},  {74, 74, "koi8r"},    {75, 75, "koi8u"},
    {76, 76, "utf8mb3"},   {77, 77, "latin2"},        {78, 78, "latin5"},   {79, 79, "latin7"},   {80, 80, "cp850"},
    {81, 81, "cp852"},     {82, 82, "swe7"},          {83, 83, "utf8mb3"},  {84, 84, "big5"},     {85, 85, "euckr"},
    {86, 86, "gb2312"},    {87, 87, "gbk"},           {88, 88, "sjis"},     {89, 89, "tis620"},   {90, 90, "ucs2"},
    {91, 91, "ujis"},      {92, 93, "geostd8"},       {94, 94, "latin1"},   {95, 96, "cp932"},    {97, 98, "eucjpms"},
    {99, 99, "cp1250"},    {101, 124, "utf16"},       {128, 159, "ucs2"},   {160, 183, "utf32"},  {192, 223, "utf8mb3"},
    {224, 247, "utf8mb4"}, {248, 250, "gb18030"},     {255, 323, "utf8mb4"}};

// MariaDB's own: some languages, then a block of uca1400 collations for each Unicode encoding.
constexpr Range kMariadb[] = {{2, 2, "latin2_czech_cs of MariaDB"},
                              {576, 607, "utf8mb3"},
                              {608, 639, "utf8mb4"},
                              {640, 671, "ucs2"},
                              {672, 703, "utf16"},
                              {736, 767, "utf32"},
                              {2048, 2303, "utf8mb3"},
                              {2304, 2559, "utf8mb4"},
                              {2560, 2815, "ucs2"},
                              {2816, 3071, "utf16"},
                              {3072, 3327, "utf32"}};

// MariaDB numbers a NO PAD collation as its padding twin plus this.
constexpr uint64_t kNoPad = 1024;

std::string_view find(std::span<const Range> ranges, uint64_t id) {
  for (const Range& range : ranges) {
    if (id >= range.first && id <= range.last) return range.charset;
  }
  return {};
}

}  // namespace

std::string_view charset_name_of_collation(Flavor flavor, uint64_t collation_id) {
  if (flavor == Flavor::mariadb) {
    if (collation_id >= kNoPad && collation_id < 2 * kNoPad) collation_id -= kNoPad;
    if (const std::string_view name = find(kMariadb, collation_id); !name.empty()) return name;
  }
  return find(kCommon, collation_id);
}

}  // namespace binwake::values
