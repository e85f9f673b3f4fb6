#include "base/hmac.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/errors.h"

namespace binwake {

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const uint8_t*>(message.data()),
           message.size(), reinterpret_cast<uint8_t*>(digest.data()), nullptr) == nullptr) {
    throw Failure("OpenSSL cannot compute HMAC-SHA256. Check its configuration");
  }
  return digest;
}

}  // namespace binwake
