#include "server/http/issuer.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "base/errors.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr int kValidDays = 3650;
// A certificate is valid from a little before now, in case another node's clock is behind.
constexpr long kBackdatedSeconds = 3600;
constexpr std::size_t kLongestCommonName = 64;

using AltNames = std::shared_ptr<GENERAL_NAMES>;

struct Identity {
  std::shared_ptr<X509> certificate;
  std::shared_ptr<EVP_PKEY> key;
};

void expect_success(bool has_succeeded) {
  if (has_succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(
      fmt::format("cannot make a certificate: {}", reason != nullptr ? reason : "OpenSSL failed"));
}

// Returns an empty Identity unless the texts are a certificate and its key.
Identity parse_identity(const KeyPair& pair) {
  const auto open = [](const std::string& pem) {
    return std::shared_ptr<BIO>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                BIO_free);
  };
  // With an empty password, OpenSSL fails on an encrypted key and does not prompt for one.
  const Identity identity{
      {PEM_read_bio_X509(open(pair.certificate).get(), nullptr, nullptr, nullptr), X509_free},
      {PEM_read_bio_PrivateKey(open(pair.key).get(), nullptr, nullptr, std::string().data()),
       EVP_PKEY_free}};
  const bool match = identity.certificate && identity.key &&
                     X509_check_private_key(identity.certificate.get(), identity.key.get()) == 1;
  ERR_clear_error();
  return match ? identity : Identity();
}

KeyPair to_pem(const Identity& identity) {
  const auto text_of = [](const auto& write) {
    const std::shared_ptr<BIO> out(BIO_new(BIO_s_mem()), BIO_free);
    expect_success(write(out.get()) == 1);
    char* text = nullptr;
    const long size = BIO_get_mem_data(out.get(), &text);
    return std::string(text, static_cast<std::size_t>(size));
  };
  return {text_of([&](BIO* out) { return PEM_write_bio_X509(out, identity.certificate.get()); }),
          text_of([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, identity.key.get(), nullptr, nullptr, 0, nullptr,
                                            nullptr);
          })};
}

AltNames own_alt_names(GENERAL_NAMES* names) { return {names, GENERAL_NAMES_free}; }

AltNames to_alt_names(const HostNames& names) {
  const AltNames all = own_alt_names(GENERAL_NAMES_new());
  const auto add = [&](int type, const std::string& text) {
    GENERAL_NAME* name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, type, text.c_str(), 0);
    if (name == nullptr) throw BadInput("{} is not an IP address", quote(text));
    sk_GENERAL_NAME_push(all.get(), name);
  };
  for (const std::string& name : names.dns) add(GEN_DNS, name);
  for (const std::string& address : names.addresses) add(GEN_IPADD, address);
  return all;
}

bool has_alt_names(const X509* certificate, const AltNames& wanted) {
  const AltNames stated = own_alt_names(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  const int count = stated ? sk_GENERAL_NAME_num(stated.get()) : 0;
  if (count != sk_GENERAL_NAME_num(wanted.get())) return false;
  for (int i = 0; i < count; ++i) {
    if (GENERAL_NAME_cmp(sk_GENERAL_NAME_value(stated.get(), i),
                         sk_GENERAL_NAME_value(wanted.get(), i)) != 0) {
      return false;
    }
  }
  return true;
}

// A new key, and a certificate for it that is not signed yet.
Identity make_unsigned(const std::string& common_name) {
  const Identity made{{X509_new(), X509_free},
                      {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}};
  X509* certificate = made.certificate.get();
  const std::shared_ptr<BIGNUM> serial(BN_new(), BN_free);
  const std::string name(clip(common_name, kLongestCommonName));
  expect_success(
      made.key && X509_set_version(certificate, X509_VERSION_3) == 1 &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -kBackdatedSeconds) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays, 0, nullptr) != nullptr &&
      X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_pubkey(certificate, made.key.get()) == 1);
  return made;
}

KeyPair sign(const Identity& subject, const Identity& issuer,
             std::initializer_list<std::pair<int, const char*>> extensions) {
  X509* certificate = subject.certificate.get();
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value), X509_EXTENSION_free);
    expect_success(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  expect_success(
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get())) == 1 &&
      X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0);
  return to_pem(subject);
}

}  // namespace

KeyPair make_authority(const std::string& common_name) {
  const Identity made = make_unsigned(common_name);
  return sign(made, made,
              {{NID_basic_constraints, "critical,CA:TRUE"},
               {NID_key_usage, "critical,keyCertSign"},
               {NID_subject_key_identifier, "hash"}});
}

KeyPair issue_certificate(const KeyPair& authority, const std::string& common_name,
                          const HostNames& names) {
  const Identity issuer = parse_identity(authority);
  if (!issuer.key) throw BadInput("the CA is not a certificate and its key");
  const Identity made = make_unsigned(common_name);
  if (const AltNames wanted = to_alt_names(names); sk_GENERAL_NAME_num(wanted.get()) > 0) {
    expect_success(X509_add1_ext_i2d(made.certificate.get(), NID_subject_alt_name, wanted.get(), 0,
                                     X509V3_ADD_DEFAULT) == 1);
  }
  return sign(made, issuer,
              {{NID_basic_constraints, "critical,CA:FALSE"},
               {NID_key_usage, "critical,digitalSignature"},
               {NID_ext_key_usage, "serverAuth,clientAuth"},
               {NID_authority_key_identifier, "keyid,issuer"}});
}

bool is_issued_for(const KeyPair& pair, const KeyPair& authority, const HostNames& names) {
  const Identity issued = parse_identity(pair);
  const Identity issuer = parse_identity(authority);
  const bool is_so = issued.key && issuer.key &&
                     X509_verify(issued.certificate.get(), issuer.key.get()) == 1 &&
                     X509_cmp_current_time(X509_get0_notAfter(issued.certificate.get())) > 0 &&
                     has_alt_names(issued.certificate.get(), to_alt_names(names));
  ERR_clear_error();
  return is_so;
}

}  // namespace weft
