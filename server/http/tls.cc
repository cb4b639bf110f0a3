#include "server/http/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <ctime>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"

namespace weft {
namespace {

constexpr Duration kRereadPeriod = 1s;

using Chain = std::shared_ptr<STACK_OF(X509)>;
using Store = std::shared_ptr<X509_STORE>;

std::shared_ptr<BIO> reader_of(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

Chain read_chain(const std::string& pem) {
  const Chain chain(sk_X509_new_null(), [](auto* each) { sk_X509_pop_free(each, X509_free); });
  const auto reader = reader_of(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) {
    sk_X509_push(chain.get(), next);
  }
  ERR_clear_error();  // OpenSSL reports the end of the text as an error.
  return chain;
}

std::string write_chain(const Chain& chain) {
  const std::shared_ptr<BIO> writer(BIO_new(BIO_s_mem()), BIO_free);
  for (int i = 0; i < sk_X509_num(chain.get()); ++i) {
    PEM_write_bio_X509(writer.get(), sk_X509_value(chain.get(), i));
  }
  char* text = nullptr;
  const long size = BIO_get_mem_data(writer.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

Store trust(const Chain& authorities) {
  const Store store(X509_STORE_new(), X509_STORE_free);
  for (int i = 0; i < sk_X509_num(authorities.get()); ++i) {
    X509_STORE_add_cert(store.get(), sk_X509_value(authorities.get(), i));
  }
  return store;
}

std::string to_utf8(const ASN1_STRING* text) {
  unsigned char* bytes = nullptr;
  const int size = ASN1_STRING_to_UTF8(&bytes, text);
  const std::shared_ptr<unsigned char> owner(bytes, [](auto* each) { OPENSSL_free(each); });
  return size > 0 ? std::string(bytes, bytes + size) : "";
}

std::string first_dns_name(const X509* certificate) {
  const std::shared_ptr<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_DNS) return to_utf8(name->d.dNSName);
  }
  return "";
}

std::vector<std::string> read_subject(const X509* certificate, int field) {
  std::vector<std::string> values;
  const X509_NAME* subject = X509_get_subject_name(certificate);
  for (int at = -1; (at = X509_NAME_get_index_by_NID(subject, field, at)) >= 0;) {
    values.push_back(to_utf8(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at))));
  }
  return values;
}

}  // namespace

struct Certificates::Parsed : Set {
  Parsed(Set texts, const TlsFiles& files)
      : Set(std::move(texts)), intermediates(read_chain(certificate)) {
    leaf = {sk_X509_shift(intermediates.get()), X509_free};
    // With an empty password, OpenSSL fails on an encrypted key and does not prompt for one.
    private_key = {
        PEM_read_bio_PrivateKey(reader_of(key).get(), nullptr, nullptr, std::string().data()),
        EVP_PKEY_free};
    const Chain authorities = read_chain(client_authority);
    clients = trust(authorities);
    const bool match =
        leaf && private_key && X509_check_private_key(leaf.get(), private_key.get()) == 1;
    ERR_clear_error();
    for (const auto& [file, text] :
         {std::tie(files.certificate, certificate), std::tie(files.key, key)}) {
      if (text.find("-----BEGIN") == std::string::npos) throw BadInput("{}: not a PEM file", file);
    }
    if (!match) {
      throw BadInput("{} and {} are not a certificate and its key", files.certificate, files.key);
    }
    if (!files.client_authority.empty() && sk_X509_num(authorities.get()) == 0) {
      throw BadInput("{}: not a PEM file with a certificate", files.client_authority);
    }
    authority = write_chain(read_chain(certificate + '\n' + client_authority));
    name = first_dns_name(leaf.get());
    std::tm end{};
    ASN1_TIME_to_tm(X509_get0_notAfter(leaf.get()), &end);
    expires_at = Time(std::chrono::seconds(timegm(&end)));
  }

  Chain intermediates;
  std::shared_ptr<X509> leaf;
  std::shared_ptr<EVP_PKEY> private_key;
  Store clients;
};

Certificates::Certificates(TlsFiles files) : files_(std::move(files)) { load(); }

std::shared_ptr<const Certificates::Set> Certificates::load() {
  const std::scoped_lock lock(mutex_);
  if (set_ && steady_now() < read_at_ + kRereadPeriod) return set_;
  read_at_ = steady_now();
  try {
    Set texts{read_file(files_.certificate), read_file(files_.key),
              files_.client_authority.empty() ? "" : read_file(files_.client_authority)};
    if (set_ && texts.key == set_->key && texts.certificate == set_->certificate &&
        texts.client_authority == set_->client_authority) {
      return set_;
    }
    const bool is_a_change = set_ != nullptr;
    set_ = std::make_shared<Parsed>(std::move(texts), files_);
    problem_.clear();
    if (is_a_change) log::info("new certificates", {{"expires", format_seconds(set_->expires_at)}});
  } catch (const BadInput& error) {
    if (!set_) throw;
    if (std::exchange(problem_, error.what()) != error.what()) {
      log::warn("keeping the last good certificates", {{"error", problem_}});
    }
  }
  return set_;
}

void Certificates::serve(SSL_CTX& context) {
  SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION);
  // Session resumption is off, because a resumed session would stay valid after its CA was
  // replaced.
  SSL_CTX_set_options(&context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(&context, 0);
  SSL_CTX_set_session_cache_mode(&context, SSL_SESS_CACHE_OFF);
  if (!files_.client_authority.empty()) {
    SSL_CTX_set_verify(&context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  const auto on_handshake = [](SSL* connection, void* self) {
    const auto now =
        std::static_pointer_cast<const Parsed>(static_cast<Certificates*>(self)->load());
    SSL_set1_verify_cert_store(connection, now->clients.get());
    return SSL_use_cert_and_key(connection, now->leaf.get(), now->private_key.get(),
                                now->intermediates.get(), 1);
  };
  SSL_CTX_set_cert_cb(&context, on_handshake, this);
}

std::optional<Subject> verify_client(const std::string& chain, const std::string& authority) {
  const Chain presented = read_chain(chain);
  X509* leaf = sk_X509_value(presented.get(), 0);
  if (leaf == nullptr) return std::nullopt;
  const Store store = trust(read_chain(authority));
  const std::shared_ptr<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  X509_STORE_CTX_init(check.get(), store.get(), leaf, presented.get());
  X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT);
  // Like the API server, accept an intermediate CA as the root of trust.
  X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_PARTIAL_CHAIN);
  const bool is_good = X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  const std::vector<std::string> names = read_subject(leaf, NID_commonName);
  if (!is_good || names.empty() || names.back().empty()) return std::nullopt;
  return Subject{names.back(), read_subject(leaf, NID_organizationName)};
}

}  // namespace weft
