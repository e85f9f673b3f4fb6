#include "clients/http_client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <new>
#include <optional>
#include <system_error>

#include "base/base64.h"
#include "base/text.h"
#include "clients/owned.h"

namespace binwake::clients {
namespace {

using Clock = std::chrono::steady_clock;
using HeaderList = Owned<curl_slist, curl_slist_free_all>;

// It includes looking the name up, which takes 5 seconds when the first name server is down.
constexpr long kConnectTimeoutMs = 10'000;

void require(CURLcode code) {
  if (code == CURLE_OK) return;
  throw Failure("libcurl cannot be set up: {}. binwake needs 7.87 or newer, built with OpenSSL",
                curl_easy_strerror(code));
}

void require(CURLMcode code) {
  if (code != CURLM_OK)
    throw Failure("libcurl cannot run a request: {}. Check the process's limits on memory and open files",
                  curl_multi_strerror(code));
}

// A proxy would take such a host for itself.
bool is_loopback(const std::string& host) {
  if (in_addr v4{}; ::inet_pton(AF_INET, host.c_str(), &v4) == 1)
    return ntohl(v4.s_addr) >> 24 == 127 || v4.s_addr == 0;
  if (in6_addr v6{}; ::inet_pton(AF_INET6, host.c_str(), &v6) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6) ||
           (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == 127);
  }
  const std::string name = "." + to_lower(host);
  return name.ends_with(".localhost") || name.ends_with(".localhost.");
}

// For messages only: libcurl does not say whether it chose a proxy.
std::string proxy_advice(const HttpOptions& options) {
  if (options.direct) return "";
  for (const char* name : {options.tls ? "https_proxy" : "http_proxy", options.tls ? "HTTPS_PROXY" : "http_proxy",
                           "all_proxy", "ALL_PROXY"}) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') {
      return fmt::format(" ({} is set: check that proxy, or list the host in NO_PROXY)", name);
    }
  }
  return "";
}

HeaderList list_headers(const HttpOptions& options, const HttpHeaders& more) {
  // A name with no value keeps libcurl from adding that header.
  std::map<std::string, std::string> lines = {
      {"accept", "Accept:"}, {"content-type", "Content-Type:"}, {"expect", "Expect:"}};
  const auto set = [&](const std::string& name, const std::string& value) {
    lines[to_lower(name)] = value.empty() ? name + ";" : name + ": " + value;
  };
  set("User-Agent", "binwake");
  if (!options.user.empty()) set("Authorization", "Basic " + to_base64(options.user + ":" + options.password));
  for (const HttpHeaders* headers : {&options.headers, &more}) {
    for (const auto& [name, value] : *headers) set(name, value);
  }
  HeaderList list;
  for (const auto& [name, line] : lines) {
    curl_slist* head = curl_slist_append(list.get(), line.c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (!list) list.reset(head);
  }
  return list;
}

// One request, and what libcurl's callbacks learn of it.
class Transfer {
 public:
  Transfer(std::chrono::milliseconds timeout, size_t max_body_bytes)
      : timeout_(timeout), max_body_bytes_(max_body_bytes) {
    if (!handle_) throw std::bad_alloc();
    set(CURLOPT_ERRORBUFFER, detail.data());
    set(CURLOPT_SOCKOPTFUNCTION, &on_socket);
    set(CURLOPT_PREREQFUNCTION, &on_connection);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    for (const CURLoption data : {CURLOPT_SOCKOPTDATA, CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA})
      set(data, this);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  CURL* handle() const { return handle_.get(); }
  template <typename Value>
  void set(CURLoption option, Value value) {
    require(curl_easy_setopt(handle(), option, value));
  }
  template <typename Value = long>
  Value get(CURLINFO info) const {
    Value value = 0;
    require(curl_easy_getinfo(handle(), info, &value));
    return value;
  }

  std::optional<Clock::time_point> deadline;  // for the answer, once there is a connection
  bool has_all_headers = false;
  bool is_cut = false;
  std::string body;
  // It may quote a proxy's URL, password and all.
  std::array<char, CURL_ERROR_SIZE> detail{};

 private:
  // libcurl connects again if it finds a kept connection closed.
  static int on_socket(void* self, curl_socket_t /*socket*/, curlsocktype /*purpose*/) noexcept {
    static_cast<Transfer*>(self)->deadline.reset();
    return CURL_SOCKOPT_OK;
  }
  static int on_connection(void* self, char* /*ip*/, char* /*own_ip*/, int /*port*/, int /*own_port*/) noexcept {
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.deadline = Clock::now() + transfer.timeout_;
    return CURL_PREREQFUNC_OK;
  }
  static size_t on_header(char* bytes, size_t /*one*/, size_t size, void* self) noexcept {
    const std::string_view line(bytes, size);
    bool& has_all = static_cast<Transfer*>(self)->has_all_headers;
    has_all = trim(line).empty() || (has_all && !line.starts_with("HTTP/"));
    return size;
  }
  static size_t on_body(char* bytes, size_t /*one*/, size_t size, void* self) noexcept try {
    auto& transfer = *static_cast<Transfer*>(self);
    const size_t taken = std::min(size, transfer.max_body_bytes_ - transfer.body.size());
    transfer.body.append(bytes, taken);
    transfer.is_cut = taken < size;
    return taken;
  } catch (const std::exception&) {
    return CURL_WRITEFUNC_ERROR;
  }

  std::chrono::milliseconds timeout_;
  size_t max_body_bytes_;
  Owned<CURL, curl_easy_cleanup> handle_{curl_easy_init()};
};

}  // namespace

class HttpClient::Connection {
 public:
  Connection(HttpOptions options, size_t max_body_bytes, std::stop_token stop)
      : options_(std::move(options)), max_body_bytes_(max_body_bytes), stop_(std::move(stop)) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    require(started);
    options_.direct = options_.direct || is_loopback(options_.host);
    connections_.reset(curl_multi_init());
    if (!connections_) throw std::bad_alloc();
  }

  void connect() {
    Transfer transfer(options_.timeout, 0);
    aim(transfer, "");
    transfer.set(CURLOPT_CONNECT_ONLY, 1L);
    if (const CURLcode code = run(transfer); code != CURLE_OK) fail(transfer, code);
  }

  HttpResponse request(std::string_view method, std::string_view path, const HttpHeaders& headers,
                       std::string_view body) {
    const HeaderList list = list_headers(options_, headers);
    Transfer transfer(options_.timeout, max_body_bytes_);
    aim(transfer, path);
    transfer.set(CURLOPT_CUSTOMREQUEST, std::string(method).c_str());
    transfer.set(CURLOPT_HTTPHEADER, list.get());
    if (!body.empty() || method == "POST" || method == "PUT") {
      transfer.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      // Given a null pointer, libcurl would read the body from standard input.
      transfer.set(CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
    }
    if (const CURLcode code = run(transfer); code != CURLE_OK && !transfer.is_cut) fail(transfer, code);
    const auto status = static_cast<unsigned>(transfer.get(CURLINFO_RESPONSE_CODE));
    if (!transfer.has_all_headers || status / 100 == 1) {
      throw Unanswered("{} gave no answer: the connection ended within the headers", options_.address());
    }
    const auto pause = std::clamp<curl_off_t>(transfer.get<curl_off_t>(CURLINFO_RETRY_AFTER), 0, UINT32_MAX);
    return {status, std::move(transfer.body), std::chrono::seconds(pause)};
  }

 private:
  void aim(Transfer& transfer, std::string_view path) {
    std::string target = options_.path + std::string(path);
    if (!target.starts_with('/')) target.insert(0, "/");
    transfer.set(CURLOPT_URL,
                 fmt::format("{}://{}{}", options_.tls ? "https" : "http", options_.address(), target).c_str());
    transfer.set(CURLOPT_PATH_AS_IS, 1L);
    transfer.set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    transfer.set(CURLOPT_NOSIGNAL, 1L);
    transfer.set(CURLOPT_CONNECTTIMEOUT_MS, kConnectTimeoutMs);
    // A server that fails over may do so by its name.
    transfer.set(CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    if (options_.direct) transfer.set(CURLOPT_PROXY, "");
    if (!options_.tls) return;

    transfer.set(CURLOPT_CAINFO, options_.tls_ca.empty() ? nullptr : options_.tls_ca.c_str());
    transfer.set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    // The cache would take the place of what prepare_tls() sets.
    if (options_.tls_ca.empty()) transfer.set(CURLOPT_CA_CACHE_TIMEOUT, 0L);
    transfer.set(CURLOPT_SSL_OPTIONS, long{CURLSSLOPT_NO_PARTIALCHAIN});
    transfer.set(CURLOPT_SSL_CTX_FUNCTION, &prepare_tls);
    transfer.set(CURLOPT_SSL_CTX_DATA, this);
  }

  static CURLcode prepare_tls(CURL* /*handle*/, void* ssl_context, void* self) noexcept {
    auto* context = static_cast<SSL_CTX*>(ssl_context);
    auto& connection = *static_cast<Connection*>(self);
    // Many servers end an answer of no stated length without close_notify. One that has a length must still reach it.
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    if (!connection.options_.tls_ca.empty()) return CURLE_OK;
    // libcurl's own default ignores SSL_CERT_FILE and SSL_CERT_DIR, and is read again for each connection.
    auto& store = connection.system_authorities_;
    if (!store) {
      store.reset(X509_STORE_new());
      if (!store || X509_STORE_set_default_paths(store.get()) != 1) return CURLE_OUT_OF_MEMORY;
    }
    SSL_CTX_set1_cert_store(context, store.get());
    return CURLE_OK;
  }

  // Through the multi interface, whose wait a stop request can end.
  CURLcode run(Transfer& transfer) {
    CURLM* multi = connections_.get();
    require(curl_multi_add_handle(multi, transfer.handle()));
    const auto remove = [multi](CURL* handle) { curl_multi_remove_handle(multi, handle); };
    const std::unique_ptr<CURL, decltype(remove)> added(transfer.handle(), remove);
    const std::stop_callback wake(stop_, [multi] { curl_multi_wakeup(multi); });
    while (!stop_.stop_requested()) {
      int count = 0;
      require(curl_multi_perform(multi, &count));
      if (const CURLMsg* done = curl_multi_info_read(multi, &count)) return done->data.result;
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(
          transfer.deadline.value_or(Clock::time_point::max()) - Clock::now());
      if (left.count() <= 0)
        throw Unanswered("{} gave no answer within {} ms", options_.address(), options_.timeout.count());
      require(curl_multi_poll(multi, nullptr, 0, static_cast<int>(std::min<int64_t>(left.count(), 1000)), nullptr));
    }
    throw Stopped();
  }

  [[noreturn]] void fail(const Transfer& transfer, CURLcode code) const {
    const std::string address = options_.address();
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
      throw Failure("the certificate of {} is refused: {}. Check {}, and the URL's host against the certificate{}",
                    address, transfer.detail.data(), options_.tls_ca_key, proxy_advice(options_));
    }
    if (code == CURLE_SSL_CACERT_BADFILE)
      throw Failure("cannot read {} {}. It takes PEM certificates", options_.tls_ca_key, options_.tls_ca);
    std::string cause = curl_easy_strerror(code);
    if (transfer.deadline && code != CURLE_COULDNT_RESOLVE_HOST && code != CURLE_COULDNT_RESOLVE_PROXY) {
      throw Unanswered("{} gave no answer: {}", address, cause);
    }
    if (const long status = transfer.get(CURLINFO_HTTP_CONNECTCODE); status >= 300) {
      cause = fmt::format("the proxy answered {}", status);
    } else if (const long error = transfer.get(CURLINFO_OS_ERRNO); code == CURLE_COULDNT_CONNECT && error != 0) {
      cause = std::system_category().message(static_cast<int>(error));
    }
    throw Transient("cannot connect to {}: {}{}", address, cause, proxy_advice(options_));
  }

  HttpOptions options_;
  size_t max_body_bytes_;
  std::stop_token stop_;
  Owned<X509_STORE, X509_STORE_free> system_authorities_;
  Owned<CURLM, curl_multi_cleanup> connections_;
};

HttpClient::HttpClient(HttpOptions options, size_t max_body_bytes, const std::stop_token& stop)
    : connection_(std::make_unique<Connection>(std::move(options), max_body_bytes, stop)) {}

HttpClient::HttpClient(HttpClient&&) noexcept = default;
HttpClient::~HttpClient() = default;

void HttpClient::connect() {
  connection_->connect();
}

HttpResponse HttpClient::request(std::string_view method, std::string_view path, const HttpHeaders& headers,
                                 std::string_view body) {
  return connection_->request(method, path, headers, body);
}

}  // namespace binwake::clients
