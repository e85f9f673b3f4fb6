// What an operator writes, and how long binwake waits for a server.
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "base/backoff.h"
#include "config/config.h"
#include "tests/unit/refusal.h"

namespace binwake::config {
namespace {

using clients::parse_mysql_url;
using clients::TlsMode;

Config parsed(const std::string& toml) {
  return Config::from(Setting::parse(toml, "a.toml"), "a.toml");
}

// `lines` begin on line 4.
Config with(const std::string& lines) {
  return parsed("name = 'shop'\nrows = [{ tables = 'shop.*' }]\n\n" + lines);
}

const std::string kSource = "[source]\nurl = 'mysql://u@db'\n";

TEST(Url, GivesEachPart) {
  const clients::MysqlOptions full = parse_mysql_url(" MySQL://a%40b:p@s:s/%25@[::1]:3307/shop\n");
  EXPECT_EQ(full.user, "a@b");
  EXPECT_EQ(full.password, "p@s:s/%");
  EXPECT_EQ(full.host, "::1");
  EXPECT_EQ(full.address(), "[::1]:3307");
  EXPECT_EQ(full.database, "shop");
  EXPECT_EQ(parse_mysql_url("mariadb://u@db").address(), "db:3306");
}

TEST(Url, IsRefusedWithoutBeingQuoted) {
  for (const char* url : {"u:hunter2@db", "http://u:hunter2@db", "mysql://u:hunter2", "mysql://u:hunter2@",
                          "mysql://u:hunter2@db:0", "mysql://u:hunter2@db:65536", "mysql://u:hunter2%@db",
                          "mysql://u:hunter2%zz@db", "mysql://u:hunter2@db?ssl=true"}) {
    EXPECT_TRUE(refuses<UsageError>([&] { parse_mysql_url(url); }, "write mysql://")) << url;
    EXPECT_FALSE(refuses<UsageError>([&] { parse_mysql_url(url); }, "hunter2")) << url;
  }
}

TEST(Config, DefaultsToStoppingAndNotToSkipping) {
  const Config config = with(kSource + "[kafka]\nbrokers = ['a:1', 'b:2']");
  EXPECT_TRUE(std::holds_alternative<binlog::Now>(config.start));
  EXPECT_EQ(config.source().tls, TlsMode::preferred);
  EXPECT_EQ(config.kafka().properties.at("bootstrap.servers"), "a:1,b:2");
  EXPECT_TRUE(config.kafka().create_topics);
  EXPECT_FALSE(config.dead_letters.oversized || config.dead_letters.unroutable);
  EXPECT_FALSE(config.rules.warn_of_statement_writes);
  EXPECT_EQ(config.dead_letters.topic, "binwake.shop.dead-letters");
}

TEST(Config, TakesAFileFromWindowsAndValuesInAnyCase) {
  const Config config = parsed(
      "\xef\xbb\xbfname = 'shop'\r\n[source]\r\nurl = 'MYSQL://u@db'\r\nstart = 'EARLIEST'\r\ntls = 'Required'\r\n"
      "[errors]\r\noversized = 'DEAD_LETTER'\r\n[limits]\r\ntransaction_memory = '2 Mb'\r\n"
      "[[rows]]\r\ntables = 'SHOP.Order*'\r\n");
  EXPECT_EQ(config.name(), "shop");
  EXPECT_TRUE(std::holds_alternative<binlog::Earliest>(config.start));
  EXPECT_EQ(config.source().tls, TlsMode::required);
  EXPECT_TRUE(config.dead_letters.oversized);
  EXPECT_EQ(config.reading.assembly.spill.memory_bytes, size_t{2} << 20);
  EXPECT_TRUE(config.rules.selects({"shop", "orders"}));
  EXPECT_FALSE(config.rules.selects({"shop", "users"}));
}

TEST(Config, ExpandsVariablesOnce) {
  ::setenv("BINWAKE_TEST_SECRET", "${x}%", 1);
  EXPECT_EQ(with(kSource + "password = 'a${BINWAKE_TEST_SECRET}$${b}$'").source().password, "a${x}%${b}$");
}

TEST(Config, VerifiesTheServerOnceGivenAnAuthority) {
  EXPECT_EQ(with(kSource + "tls_ca = '/dev/null'").source().tls, TlsMode::verify_ca);
}

TEST(Config, TakesKafkaPropertiesQuotedOrNot) {
  const Config config = with("[kafka]\nbrokers = 'a:1'\n[kafka.properties]\nlinger.ms = 7\n'client.rack' = 'r'");
  EXPECT_EQ(config.kafka().properties.at("linger.ms"), "7");
  EXPECT_EQ(config.kafka().properties.at("client.rack"), "r");
}

TEST(Config, NamesTheFileLineAndKeyOfAMistake) {
  const std::pair<std::string, const char*> cases[] = {
      {kSource + "pasword = 'x'", "a.toml:6: source.pasword: unknown key. Did you mean \"password\"?"},
      {"[Source]", "a.toml:4: Source: unknown key. Did you mean \"source\"?"},
      {"[source]\r\n\r\nepoch = 128", "a.toml:6: source.epoch: this must be a whole number from 0 to 127"},
      {"[source]", "a.toml:4: source.url: this key is missing"},
      {"[source]\nurl = 'db:3306'", "a.toml:5: source.url: the URL"},
      {kSource + "start = 'binlog.000001'", "a.toml:6: source.start: \"binlog.000001\" is not a position"},
      {kSource + "tls = 'verify-identity'", "a.toml:6: source.tls: verifying needs tls_ca"},
      {kSource + "password = '${BINWAKE_TEST_UNSET}'", "a.toml:6: source.password: the environment variable"},
      {"[kafka]\nbrokers = []", "a.toml:5: kafka.brokers: name at least one"},
      {"[kafka]\nbrokers = 'a'\nproperties.ACKS = 1", "a.toml:6: kafka.properties.ACKS: binwake sets this"},
      {"[kafka]\nbrokers = 'a'\ntoken_command = 'get token'", "a.toml:6: kafka.token_command: no shell runs it"},
      {"[kafka]\nbrokers = 'a'\ntoken_command = ['t']\nproperties.sasl.mechanism = 'PLAIN'",
       "a.toml:6: kafka.token_command: [kafka.properties] has another login"},
      {"[kafka]\nbrokers = 'a'\nproperties.sasl.mechanism = 'OAUTHBEARER'",
       "a.toml:6: kafka.properties: OAUTHBEARER needs"},
      {"[kafka]\nbrokers = 'a'\nproperties.sasl.oauthbearer.method = 'OIDC'",
       "a.toml:6: kafka.properties: a login by OIDC needs sasl.oauthbearer.token.endpoint.url"},
      {"[kafka]\nbrokers = 'a'\nproperties.sasl.oauthbearer.token.endpoint.url = 'login'", "url: the URL does not"},
      {"[kafka]\nbrokers = 'a'\nproperties.sasl.oauthbearer.token.endpoint.url = 'http://a:b@c'", "URL has a login"},
      {"[kafka]\nbrokers = 'a'\nproperties.sasl.oauthbearer.client.id = 'a'", "client.id is for OIDC"},
      {"[kafka]\nbrokers = 'a'\nproperties.https.ca.location = '/'", "cannot read the file /"},
      {"[kafka]\nbrokers = 'a'\nproperties.sasl.oauthbearer.grant.type = 'x'", "set kafka.token_command"},
      {"[kafka]\nbrokers = 'a'\nproperties.binwake.token.command = 'x'", "has no such property"},
      {"[kafka]\nbrokers = 'a'\nproperties.nothing = 1", "a.toml:6: kafka.properties.nothing: librdkafka"},
      {"[kafka]\nbrokers = 'a'\ntopics.create = 'no'", "a.toml:6: kafka.topics.create: this must be true or false"},
      {"[errors]\noversized = 'skip'", "a.toml:5: errors.oversized: this must be one of"},
      {"[errors]\ndead_letter_topic = 'binwake.shop.checkpoints'", "a.toml:5: errors.dead_letter_topic:"},
      {"[limits]\ntransaction_memory = '1.5GB'", "a.toml:5: limits.transaction_memory: this must be a size"},
      {"[source]\nurl = “x”", "a.toml:5: "},
  };
  for (const auto& mistake : cases) EXPECT_TRUE(refuses<UsageError>([&] { with(mistake.first); }, mistake.second));
  EXPECT_TRUE(refuses<UsageError>([] { parsed("name = 'a.b'"); }, "a.toml:1: name: "));
  EXPECT_TRUE(refuses<UsageError>([] { parsed("name = 'a'"); }, "nothing is selected"));
}

TEST(Backoff, DoublesUpToItsCapWithJitter) {
  Backoff backoff;
  std::set<int64_t> first_waits;
  for (int round = 0; round < 50; ++round, backoff.reset()) {
    for (const int64_t ceiling : {100, 200, 400, 800, 1600, 3200, 5000, 5000}) {
      const int64_t wait = backoff.next().count();
      EXPECT_TRUE(wait >= ceiling / 2 && wait <= ceiling) << wait << " for " << ceiling;
      if (ceiling == 100) first_waits.insert(wait);
    }
  }
  EXPECT_GT(first_waits.size(), 1U);
}

TEST(Backoff, RetriesOnlyWhatIsTransientAndNotPastAStop) {
  std::stop_source stop;
  int attempts = 0;
  const auto away_then_broken = [&] {
    if (++attempts == 1) throw Transient("away");
    throw Failure("broken");
  };
  EXPECT_THROW(retry(stop.get_token(), away_then_broken), Failure);
  EXPECT_EQ(attempts, 2);
  attempts = 0;
  stop.request_stop();
  EXPECT_THROW(retry(stop.get_token(), away_then_broken), Stopped);
}

}  // namespace
}  // namespace binwake::config
