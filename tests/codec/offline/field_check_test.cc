#include "codec/offline/field_check.h"

#include "base/text.h"
#include "codec/offline/known_fields.h"
#include "codec/workloads/conventions.h"
#include "codec/yaml/to_json.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

std::string notes_on(const std::string& yaml) {
  const std::vector<ManifestObject> objects = read_manifest_objects(yaml);
  return join(check_fields(objects.at(0).json.root()), " ");
}

std::string object_with(std::string_view api_version, std::string_view kind,
                        std::string_view spec) {
  return fmt::format("apiVersion: {}\nkind: {}\nspec: {{{}}}", api_version, kind, spec);
}

std::string pod_with(std::string_view spec) { return object_with("v1", "Pod", spec); }

TEST(FieldCheck, NamesTheFieldAndWhatWasMeant) {
  const std::map<std::string, std::string> cases = {
      {pod_with("containers: [{}, {resource: {}}]"),
       R"(spec.containers[1].resource: unknown field; did you mean "resources"?)"},
      {pod_with("nodeselector: {a: b}"),
       R"(spec.nodeselector: unknown field; did you mean "nodeSelector"?)"},
      {pod_with("priority_class_name: x"), R"(did you mean "priorityClassName"?)"},
      {pod_with("containers: [{nodeSelector: {}}]"), "it belongs in the pod's spec"},
      {pod_with("containers: [{limits: {}}]"), "it belongs under a container's resources"},
      {pod_with("nodeAffinity: {}"), "it belongs under the pod's affinity"},
      {pod_with("scheduler: weft"), R"(did you mean "schedulerName"?)"},
      {pod_with("gpus: 8"), "spec.gpus: unknown field; up to Kubernetes 1.37, PodSpec has none"},
      {pod_with("tolerations: [{efect: NoSchedule}]"), R"(did you mean "effect"?)"},
      {pod_with("affinity: {nodeAffinity: {required: {}}}"), "expected one of requiredDuring"},
      {pod_with("topologySpreadConstraints: [{labelSelector: {matchlabels: {}}}]"),
       "topologySpreadConstraints[0].labelSelector.matchlabels: unknown field"},
      {"apiVersion: v1\nkind: Pod\nmetadata: {anotations: {}}", R"(did you mean "annotations"?)"},
      {object_with("batch/v1", "Job", "paralelism: 2"), R"(did you mean "parallelism"?)"},
      {object_with("batch/v1", "Job", "schedulerName: weft"), "it belongs in the pod's spec"},
      {object_with("batch/v1", "CronJob", "jobTemplate: {spec: {template: {spec: {afinity: {}}}}}"),
       "spec.jobTemplate.spec.template.spec.afinity: unknown field"},
      {object_with("kubeflow.org/v1", "PyTorchJob", "pytorchReplicaSpecs: {Worker: {replica: 2}}"),
       R"(spec.pytorchReplicaSpecs.Worker.replica: unknown field; did you mean "replicas"?)"},
      {object_with("ray.io/v1", "RayCluster", "headGroupSpec: {template: {spec: {gpus: 1}}}"),
       "spec.headGroupSpec.template.spec.gpus: unknown field"},
      {object_with("scheduling.x-k8s.io/v1alpha1", "PodGroup", "minMembers: 2"),
       R"(did you mean "minMember"?)"}};
  for (const auto& [yaml, complaint] : cases) {
    EXPECT_TRUE(mentions(refusal_of([&, &yaml = yaml] { notes_on(yaml); }), complaint));
  }
}

TEST(FieldCheck, AcceptsNewFieldsAndLeavesFreeFormOnesAlone) {
  for (const std::string& yaml :
       {pod_with("hostnameOverride: a, workloadRef: {}, schedulingGroup: {podGroupName: g}, "
                 "evictionResponders: [], resources: {limits: {}}, nodeSelector: {resource: x}, "
                 "containers: [{restartPolicyRules: [], env: [{name: resource}], ports: null}]"),
        object_with("batch/v1", "Job", "managedBy: x, scheduling: {}, successPolicy: {}"),
        object_with("example.com/v1", "Job", "paralelism: 2")}) {
    EXPECT_EQ(notes_on(yaml), "");
  }
}

TEST(FieldCheck, AnOperatorsUnheardOfFieldOnlyGetsANote) {
  EXPECT_EQ(notes_on(object_with("jobset.x-k8s.io/v1alpha2", "JobSet", "fromTheFuture: 1")),
            "weft does not know the field spec.fromTheFuture, and ignores it.");
}

void expect_known(const KnownType& type) {
  for (const KnownField& field : type.fields) {
    if (field.type.empty()) continue;
    const KnownType* inner = find_known_type(field.type);
    ASSERT_NE(inner, nullptr) << field.type;
    expect_known(*inner);
  }
}

TEST(FieldCheck, KnowsEveryKindThatWeftReads) {
  for (const Kind& kind : kinds()) {
    for (const std::string_view collection : kind.collections) {
      const KnownType* type = find_known_type(collection.substr(std::string_view("/apis/").size()),
                                              kind.name == "VolcanoJob" ? "Job" : kind.name);
      ASSERT_NE(type, nullptr) << collection;
      expect_known(*type);
    }
  }
  for (const char* name : {"v1/Pod", "batch/CronJob", "apps/Deployment", "apps/ReplicaSet"}) {
    expect_known(*find_known_type(name));
  }
}

}  // namespace
}  // namespace weft
