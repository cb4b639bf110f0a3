#include "kube/credentials.h"

#include <algorithm>

#include "base/errors.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"

namespace weft::kube {
namespace {

struct PluginAnswer {
  Credentials credentials;
  Time expires_at = kNever;
};

PluginAnswer run_plugin(const ExecPlugin& plugin) {
  if (!find_program(plugin.command.arguments[0])) {
    throw BadInput("cannot find it. {}", plugin.install_hint);
  }
  const CommandResult result = run_command(plugin.command, 30s);
  if (result.status != 0) {
    throw BadInput("it ended with status {}: {}", result.status, clip(trim(result.errors), 500));
  }
  const JsonDocument document(result.output);
  const Json root = document.root();
  if (root["apiVersion"].text() != plugin.api_version) {
    throw BadInput("it answered with apiVersion {}, not {}", quote(root["apiVersion"].text()),
                   quote(plugin.api_version));
  }
  const Json status = root["status"];
  PluginAnswer answer{{.token = status["token"].string(),
                       .certificate = status["clientCertificateData"].string(),
                       .key = status["clientKeyData"].string()}};
  if (answer.credentials.token.empty() && answer.credentials.certificate.empty()) {
    throw BadInput("it gave neither a token nor a certificate");
  }
  if (const Json expiry = status["expirationTimestamp"]) {
    answer.expires_at = parse_time(expiry.text());
  }
  return answer;
}

}  // namespace

std::shared_ptr<const Credentials> CredentialSource::get(Time now) {
  const std::scoped_lock lock(mutex_);
  if (now < read_again_at_) return current_;
  try {
    refresh(now);
  } catch (const std::exception& error) {
    if (!current_) throw;
    log::warn("cannot refresh the credentials; using the last ones", {{"error", error.what()}});
    read_again_at_ = now + 1s;
  }
  return current_;
}

void CredentialSource::expire(const std::shared_ptr<const Credentials>& refused) {
  const std::scoped_lock lock(mutex_);
  if (refused == current_) read_again_at_ = plugin_expires_at_ = {};
}

void CredentialSource::refresh(Time now) {
  const User& user = config_.user;
  Credentials fresh{.authority = config_.server.authority.read(),
                    .token = user.token.read(),
                    .certificate = user.certificate.read(),
                    .key = user.key.read()};
  Time good_until = now + 1min;
  if (user.exec && fresh.token.empty() && fresh.certificate.empty()) {
    if (now >= plugin_expires_at_) {
      const auto answer = in_context("credential plugin " + quote(user.exec->command.arguments[0]),
                                     [&] { return run_plugin(*user.exec); });
      from_plugin_ = answer.credentials;
      plugin_expires_at_ = answer.expires_at;
    }
    from_plugin_.authority = fresh.authority;
    fresh = from_plugin_;
    good_until = std::min(good_until, plugin_expires_at_);
  }
  fresh.token = std::string(trim(fresh.token));
  if (fresh.token != printable(fresh.token)) throw BadInput("the token has a line break in it");
  current_ = std::make_shared<const Credentials>(std::move(fresh));
  read_again_at_ = good_until;
}

}  // namespace weft::kube
