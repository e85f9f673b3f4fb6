#include "clients/http_client.h"

#include <poll.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/write.hpp>
#include <ctime>
#include <optional>

#include "base/base64.h"
#include "base/text.h"
#include "base/time.h"

namespace binwake::clients {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using boost::system::system_error;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kConnectTimeout{5};
constexpr size_t kPieceBytes = size_t{64} << 10;

// Asio's blocking calls have no timeout. This socket's end at a deadline, or on a stop request.
class TimedSocket {
 public:
  using executor_type = tcp::socket::executor_type;
  using lowest_layer_type = tcp::socket::lowest_layer_type;

  TimedSocket(asio::io_context& io, std::stop_token stop) : socket_(io), stop_(std::move(stop)) {}

  executor_type get_executor() { return socket_.get_executor(); }
  lowest_layer_type& lowest_layer() { return socket_.lowest_layer(); }
  void expire_after(Clock::duration time) { deadline_ = Clock::now() + time; }

  error_code connect(const tcp::endpoint& endpoint) {
    error_code error;
    socket_.close(error);
    if (socket_.open(endpoint.protocol(), error)) return error;
    socket_.non_blocking(true);
    socket_.set_option(tcp::no_delay(true));
    while (::connect(socket_.native_handle(), endpoint.data(), static_cast<socklen_t>(endpoint.size())) != 0) {
      if (errno == EISCONN) break;
      if (errno != EINPROGRESS && errno != EALREADY) return {errno, boost::system::system_category()};
      if (!wait(POLLOUT, error)) return error;
    }
    return {};
  }

  template <typename Buffers>
  size_t read_some(const Buffers& buffers, error_code& error) {
    return wait(POLLIN, error) ? socket_.read_some(buffers, error) : 0;
  }
  template <typename Buffers>
  size_t write_some(const Buffers& buffers, error_code& error) {
    return wait(POLLOUT, error) ? socket_.write_some(buffers, error) : 0;
  }
  // Beast asks that these exist, and calls only the others.
  template <typename Buffers>
  size_t read_some(const Buffers& buffers);
  template <typename Buffers>
  size_t write_some(const Buffers& buffers);

 private:
  bool wait(short events, error_code& error) {
    constexpr int kSliceMs = 100;
    for (pollfd watched{socket_.native_handle(), events, 0}; !stop_.stop_requested() && Clock::now() < deadline_;) {
      if (::poll(&watched, 1, kSliceMs) > 0) return true;
    }
    error = asio::error::timed_out;
    return false;
  }

  tcp::socket socket_;
  std::stop_token stop_;
  Clock::time_point deadline_;
};

// A number of seconds, or a date.
std::chrono::milliseconds parse_retry_after(const std::string& text) {
  if (const auto seconds = parse_integer<uint32_t>(text)) return std::chrono::seconds(*seconds);
  std::tm date{};
  if (::strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) == nullptr) return {};
  return std::chrono::milliseconds(std::max<int64_t>(0, int64_t{::timegm(&date)} * 1000 - now_ms()));
}

}  // namespace

class HttpClient::Session {
 public:
  using Request = http::request<http::span_body<const char>>;

  Session(HttpOptions options, size_t max_body_bytes, const std::stop_token& stop)
      : options_(std::move(options)), max_body_bytes_(max_body_bytes), stop_(stop), socket_(io_, stop) {}

  Request compose(std::string_view method, std::string_view path, const HttpHeaders& headers,
                  std::string_view body) const {
    std::string target = options_.path + std::string(path);
    if (!target.starts_with('/')) target.insert(0, "/");
    Request request(http::string_to_verb(method), target, 11, Request::body_type::value_type(body.data(), body.size()));
    const std::string address = options_.address();
    request.set("Host", options_.port == (options_.tls ? 443 : 80) ? address.substr(0, address.rfind(':')) : address);
    request.set("User-Agent", "binwake");
    if (!options_.user.empty()) {
      request.set("Authorization", "Basic " + to_base64(options_.user + ":" + options_.password));
    }
    for (const HttpHeaders* list : {&options_.headers, &headers}) {
      for (const auto& [name, value] : *list) request.set(name, value);
    }
    request.prepare_payload();
    return request;
  }

  HttpResponse send(const Request& request) {
    while (true) {
      const bool reused = std::exchange(connected_, false);
      if (!reused) connect();
      socket_.expire_after(options_.timeout);
      try {
        return tls_ ? exchange(*tls_, request) : exchange(socket_, request);
      } catch (const system_error& error) {
        if (stop_.stop_requested()) throw Stopped();
        if (error.code() == asio::error::timed_out) {
          throw Unanswered("{} gave no answer within {} ms", options_.address(), options_.timeout.count());
        }
        if (!reused) throw Unanswered("{} gave no answer: {}", options_.address(), error.code().message());
      }
    }
  }

  void connect() {
    connected_ = false;
    tls_.reset();
    input_.clear();
    error_code error;
    for (const auto& found : tcp::resolver(io_).resolve(options_.host, std::to_string(options_.port), error)) {
      socket_.expire_after(kConnectTimeout);
      if (error = socket_.connect(found); !error) break;
    }
    if (!error && options_.tls) error = shake_hands();
    if (stop_.stop_requested()) throw Stopped();
    if (error) throw Transient("cannot connect to {}: {}", options_.address(), error.message());
  }

 private:
  error_code shake_hands() {
    error_code error;
    if (!authorities_) {
      asio::ssl::context context(asio::ssl::context::tls_client);
      options_.tls_ca.empty() ? context.set_default_verify_paths(error)
                              : context.load_verify_file(options_.tls_ca, error);
      if (error)
        throw Failure("cannot read tls_ca {}: {}. It takes PEM certificates", options_.tls_ca, error.message());
      context.set_verify_mode(asio::ssl::verify_peer);
      authorities_ = std::move(context);
    }
    SSL* ssl = tls_.emplace(socket_, *authorities_).native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), options_.host.c_str()) != 1) {
      if (SSL_set1_host(ssl, options_.host.c_str()) != 1) throw Failure("{} is no host name", options_.host);
      SSL_set_tlsext_host_name(ssl, options_.host.c_str());
    }
    tls_->handshake(asio::ssl::stream_base::client, error);
    if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
      throw Failure("the certificate of {} is refused: {}. Check tls_ca, and the URL's host against the certificate",
                    options_.address(), X509_verify_cert_error_string(verdict));
    }
    return error;
  }

  template <typename Stream>
  HttpResponse exchange(Stream& stream, const Request& request) {
    // A server that refuses a request for its size may answer, and close, before it has all of it.
    error_code unsent;
    http::write(stream, request, unsent);
    std::optional<http::response_parser<http::buffer_body>> parser;
    do {
      parser.emplace().header_limit(kPieceBytes);
      parser->body_limit(UINT64_MAX);
      http::read_header(stream, input_, *parser);
    } while (parser->get().result_int() / 100 == 1);

    HttpResponse response{parser->get().result_int(), "", parse_retry_after(parser->get()["Retry-After"])};
    std::string& body = response.body;
    input_.reserve(kPieceBytes);
    while (!parser->is_done() && body.size() < max_body_bytes_) {
      body.resize(body.size() + kPieceBytes);
      parser->get().body() = {&body[body.size() - kPieceBytes], kPieceBytes};
      error_code error;
      http::read(stream, input_, *parser, error);
      body.resize(body.size() - parser->get().body().size);
      if (error && error != http::error::need_buffer) throw system_error(error);
    }
    connected_ = !unsent && parser->is_done() && parser->keep_alive();
    return response;
  }

  HttpOptions options_;
  size_t max_body_bytes_;
  std::stop_token stop_;
  asio::io_context io_;
  TimedSocket socket_;
  std::optional<asio::ssl::context> authorities_;
  std::optional<asio::ssl::stream<TimedSocket&>> tls_;
  boost::beast::flat_buffer input_;
  bool connected_ = false;
};

HttpClient::HttpClient(HttpOptions options, size_t max_body_bytes, const std::stop_token& stop)
    : session_(std::make_unique<Session>(std::move(options), max_body_bytes, stop)) {}

HttpClient::HttpClient(HttpClient&&) noexcept = default;
HttpClient::~HttpClient() = default;

void HttpClient::connect() {
  session_->connect();
}

HttpResponse HttpClient::request(std::string_view method, std::string_view path, const HttpHeaders& headers,
                                 std::string_view body) {
  return session_->send(session_->compose(method, path, headers, body));
}

}  // namespace binwake::clients
