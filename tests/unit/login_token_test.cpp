#include "clients/login_token.h"

#include <gtest/gtest.h>

#include "base/child_process.h"
#include "base/errors.h"

namespace binwake::clients {
namespace {

TEST(LoginToken, IsReadAloneOrFromJson) {
  EXPECT_EQ(parse_login_token("\xEF\xBB\xBFy.b-c_=\r\n", 0).text, "y.b-c_=");
  EXPECT_EQ(parse_login_token("a", 5).expires_ms, 60'005);
  EXPECT_EQ(parse_login_token(R"({"access_token": "a", "expires_in": "900"})", 5).expires_ms, 900'005);
  EXPECT_EQ(parse_login_token(R"({"access_token": "a", "expires_in": null})", 5).expires_ms, 60'005);
  for (const char* wrong :
       {"", "Bearer a", "a\nb", "a\1b", R"({"token":"a"})", R"({"access_token":"a","expires_in":0})"})
    EXPECT_THROW(parse_login_token(wrong, 0), Failure) << wrong;
}

TEST(LoginToken, IsSharedByTheClientsOfAProcess) {
  const std::string command = std::string("cat") + '\0' + "/proc/sys/kernel/random/uuid";
  EXPECT_EQ(login_token_for({{token_property::kCommand, command}, {"client.id", "a"}}, {}).text,
            login_token_for({{token_property::kCommand, command}, {"client.id", "b"}}, {}).text);
}

TEST(SaslExtensions, AreNamesAndValuesInTurn) {
  EXPECT_EQ(parse_sasl_extensions("logicalCluster=lkc-1, pool = a=b"),
            (std::vector<std::string>{"logicalCluster", "lkc-1", "pool", "a=b"}));
  EXPECT_TRUE(parse_sasl_extensions(" ").empty());
  for (const char* wrong : {"a", "a=", "=b", "a=b,", "a1=b", "auth=b", "a=b\1c", "a=é"})
    EXPECT_THROW(parse_sasl_extensions(wrong), UsageError) << wrong;
}

TEST(ChildProcess, GetsItsArgumentsAsTheyAreAndIsKeptWithinLimits) {
  const ChildLimits limits{std::chrono::seconds(60), 100'000};
  EXPECT_EQ(output_of({"printf", "%s|", "$HOME; *", ""}, limits, {}), "$HOME; *||");
  EXPECT_EQ(output_of({"head", "-c", "100000", "/dev/zero"}, limits, {}).size(), 100'000);
  EXPECT_THROW(output_of({"yes"}, limits, {}), Failure);
  EXPECT_THROW(output_of({"no-such-program"}, limits, {}), Failure);
  EXPECT_THROW(output_of({"false"}, limits, {}), Transient);
  EXPECT_THROW(output_of({"sleep", "600"}, {std::chrono::seconds(0), 1}, {}), Transient);
}

}  // namespace
}  // namespace binwake::clients
