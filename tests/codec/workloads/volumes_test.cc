#include "codec/offline/manifests.h"
#include "codec/offline/objects.h"
#include "demo/manifest.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// The objects of each collection, as a JSON array. A collection that is not here cannot be listed.
ListObjects serve(std::map<std::string_view, std::string> collections) {
  return [collections = std::move(collections)](std::string_view collection, const auto& each) {
    if (!collections.contains(collection)) return false;
    const JsonDocument objects(collections.at(collection));
    for (const Json object : objects.root().items()) each(object);
    return true;
  };
}

sim::Manifest pod_with_claim() {
  return sim::Manifest::pod("p", 1).merge(
      R"({"spec":{"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"data"}}]}})");
}

std::string awaited_among(const ListObjects& list) {
  const JsonDocument pod(pod_with_claim().json());
  return OwnerIndex(list).decode(pod.root(), "weft").membership.awaits;
}

TEST(Volumes, APodWaitsForAClaimThatKubeSchedulerCannotUse) {
  const std::string bound =
      R"("metadata":{"annotations":{"pv.kubernetes.io/bind-completed":"yes"}},"spec":{"volumeName":"disk"})";
  const std::string waits = R"(Waits for its PersistentVolumeClaim "data")";
  const std::string unbound = waits + ", which is not bound to a volume yet.";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {bound, ""},
      {R"("spec":{"storageClassName":"late"})", ""},
      {R"("metadata":{"annotations":{"volume.beta.kubernetes.io/storage-class":"late"}})", ""},
      {R"("metadata":{"name":"other"})", waits + '.'},
      {R"("spec":{})", unbound},
      {R"("spec":{"storageClassName":"early"})", unbound},
      {R"("spec":{"storageClassName":"late","volumeName":"disk"})", unbound},
      {R"("spec":{"storageClassName":"typo"})", R"(Waits for its StorageClass "typo".)"},
      {replaced(bound, "disk", "gone"), R"(Waits for its PersistentVolume "gone".)"},
      {bound + R"(,"status":{"phase":"Lost"})", waits + ", which has lost its volume."},
      {R"("metadata":{"deletionTimestamp":"2030-01-01T00:00:00Z"})",
       waits + ", which is being deleted."},
  };
  for (const auto& [fields, expected] : cases) {
    sim::Manifest claim(R"({"metadata":{"name":"data","namespace":"default"}})");
    const ListObjects list = serve({
        {claim_kind().collections[0], '[' + claim.merge('{' + fields + '}').json() + ']'},
        {volume_kind().collections[0], R"([{"metadata":{"name":"disk"}}])"},
        {storage_class_kind().collections[0],
         R"([{"metadata":{"name":"late"},"volumeBindingMode":"WaitForFirstConsumer"},
             {"metadata":{"name":"early"},"volumeBindingMode":"Immediate"}])"},
    });
    EXPECT_EQ(awaited_among(list), expected) << fields;
  }
}

TEST(Volumes, WhatWeftMayNotListIsLeftToKubeScheduler) {
  EXPECT_EQ(awaited_among(serve({})), "");
  EXPECT_EQ(
      awaited_among(serve(
          {{claim_kind().collections[0],
            R"([{"metadata":{"name":"data","namespace":"default"},"spec":{"storageClassName":"any"}}])"}})),
      "");
}

TEST(Volumes, APlanDoesNotWaitForTheClaimsThatItWouldCreate) {
  const ListObjects list = serve({{claim_kind().collections[0], "[]"}});
  const auto awaited_by = [&](const std::string& text) {
    return read_manifests(
               text, {.cluster = list, .scheduler_name = "weft", .default_namespace = "default"})
        .pods.at(0)
        .membership.awaits;
  };
  const std::string claim =
      R"({"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"data"}})";
  EXPECT_TRUE(mentions(awaited_by(pod_with_claim().json()), "PersistentVolumeClaim"));
  EXPECT_EQ(awaited_by(pod_with_claim().json() + "\n---\n" + claim), "");
  EXPECT_EQ(awaited_by(sim::Manifest::pod("p", 1)
                           .merge(R"({"spec":{"volumes":[{"name":"v","ephemeral":{}}]}})")
                           .json()),
            "");
}

}  // namespace
}  // namespace weft
