#include <map>
#include <mutex>

#include "base/random.h"
#include "base/text.h"
#include "net/http_client.h"
#include "tls/session.h"

namespace sandboxctl::tls {
namespace {

constexpr long day = 24L * 60 * 60;
constexpr std::size_t max_certificates = 1024;

using Extensions = std::vector<std::pair<int, std::string>>;

Owned<EVP_PKEY> make_key() { return own(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")); }

// With no `issuer` it signs itself.
Owned<X509> make_certificate(const std::string& name, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuer_key,
                             Extensions extensions) {
  auto owned = own(X509_new());
  auto* const made = owned.get();
  if (issuer == nullptr) issuer = made;
  X509_set_version(made, X509_VERSION_3);
  const auto serial = parse_integer<std::uint64_t>(random_hex(7), 16).value_or(0) + 1;
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial);
  // The engine's clock may be behind ours.
  X509_gmtime_adj(X509_getm_notBefore(made), -day);
  X509_gmtime_adj(X509_getm_notAfter(made), (issuer == made ? 3650 : 390) * day);
  const auto common_name = name.substr(0, 64);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1, 0);
  X509_set_issuer_name(made, X509_get_subject_name(issuer));
  X509_set_pubkey(made, key);

  // Python 3.13 insists on both identifiers.
  extensions.insert(extensions.end(),
                    {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid:always"}});
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions)
    X509_add_ext(made, own(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str())).get(), -1);
  require_openssl(X509_sign(made, issuer_key, EVP_sha256()) > 0, "sign a certificate");
  return owned;
}

int choose_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* size, const unsigned char* offered,
                    unsigned offered_size, void* /*argument*/) {
  const auto ours = alpn_list(*static_cast<const Protocol*>(SSL_get_app_data(ssl)));
  unsigned char* found = nullptr;
  const int outcome = SSL_select_next_proto(&found, size, reinterpret_cast<const unsigned char*>(ours.data()),
                                            static_cast<unsigned>(ours.size()), offered, offered_size);
  *chosen = found;
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

struct CertificateAuthority::Parts {
  Owned<X509> certificate;
  Owned<EVP_PKEY> key;
  /// All hosts share the one.
  Owned<EVP_PKEY> host_key = make_key();
  Owned<SSL_CTX> context = make_context(TLS_server_method());
  std::mutex mutex;
  std::map<std::string, Owned<X509>> issued;
};

std::string CertificateAuthority::generate(const std::string& sandbox_name) {
  const auto key = make_key();
  const auto certificate = make_certificate("sandboxctl " + sandbox_name, key.get(), nullptr, key.get(),
                                            {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                             {NID_key_usage, "critical,keyCertSign,cRLSign"}});
  const auto out = own(BIO_new(BIO_s_mem()));
  require_openssl(
      PEM_write_bio_X509(out.get(), certificate.get()) == 1 &&
          PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1,
      "write the authority");
  char* text = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

CertificateAuthority::CertificateAuthority(const std::string& pem) : parts_(std::make_unique<Parts>()) {
  const auto in = own(BIO_new_mem_buf(pem.c_str(), -1));
  parts_->certificate = own(PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr));
  parts_->key = own(PEM_read_bio_PrivateKey(in.get(), nullptr, nullptr, nullptr));
  // A resumed session would skip the certificate of the host that is asked for.
  SSL_CTX_set_options(parts_->context.get(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(parts_->context.get(), 0);
  SSL_CTX_set_session_cache_mode(parts_->context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_alpn_select_cb(parts_->context.get(), choose_protocol, nullptr);
  SSL_CTX_set_options(parts_->context.get(), SSL_OP_CIPHER_SERVER_PREFERENCE);
}

CertificateAuthority::~CertificateAuthority() = default;

async::Task<Protocol> CertificateAuthority::accept(async::Stream& client, std::string host, Protocol newest) {
  auto& started = Session::start(client, *parts_->context);
  auto* const session = started.ssl();
  SSL_set_app_data(session, &newest);
  {
    const std::scoped_lock lock{parts_->mutex};
    if (parts_->issued.size() >= max_certificates) parts_->issued.clear();
    auto& certificate = parts_->issued[host];
    if (!certificate) {
      certificate =
          make_certificate(host, parts_->host_key.get(), parts_->certificate.get(), parts_->key.get(),
                           {{NID_subject_alt_name, (is_numeric_host(host) ? "IP:" : "DNS:") + host},
                            {NID_basic_constraints, "critical,CA:FALSE"},
                            {NID_key_usage, "critical,digitalSignature"},
                            {NID_ext_key_usage, "serverAuth"}});
    }
    require_openssl(SSL_use_cert_and_key(session, certificate.get(), parts_->host_key.get(), nullptr, 1) == 1,
                    "use a certificate");
  }
  const auto protocol = co_await started.handshake(SSL_accept);
  const auto* named = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  if (named != nullptr && lower_case(named) != host && lower_case(named) != host + ".")
    throw net::TransportError{"TLS names " + in_quotes(printable(named)) + ", and the connection is for " +
                              host};
  co_return protocol;
}

}  // namespace sandboxctl::tls
