#include "codec/offline/known_fields.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/text.h"

namespace weft {
namespace {

// A type's name, and its fields as "name", "name:Type", "name:[Type" for a list and "name:{Type"
// for a map.
using TypeRow = std::pair<std::string_view, std::string_view>;

// It keeps the fields that only older versions of Kubernetes have.
constexpr auto kKubernetesTypes = std::to_array<TypeRow>({
    {"ObjectMeta",
     "name generateName namespace selfLink uid resourceVersion generation creationTimestamp "
     "deletionTimestamp deletionGracePeriodSeconds labels annotations ownerReferences finalizers "
     "managedFields"},
    {"PodTemplateSpec", "metadata:ObjectMeta spec:PodSpec"},
    {"PodSpec",
     "volumes:[Volume initContainers:[Container containers:[Container ephemeralContainers "
     "restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds dnsPolicy nodeSelector "
     "serviceAccountName serviceAccount automountServiceAccountToken nodeName hostNetwork hostPID "
     "hostIPC shareProcessNamespace securityContext imagePullSecrets hostname subdomain "
     "affinity:Affinity schedulerName tolerations:[Toleration hostAliases priorityClassName "
     "priority dnsConfig readinessGates runtimeClassName enableServiceLinks preemptionPolicy "
     "overhead topologySpreadConstraints:[TopologySpreadConstraint setHostnameAsFQDN os hostUsers "
     "schedulingGates:[PodSchedulingGate resourceClaims:[PodResourceClaim "
     "resources:ResourceRequirements hostnameOverride workloadRef "
     "schedulingGroup:PodSchedulingGroup evictionResponders"},
    // A container's resources are checked where their amounts are, in manifests.cc.
    {"Container",
     "name image command args workingDir ports:[ContainerPort envFrom env resources resizePolicy "
     "restartPolicy restartPolicyRules volumeMounts volumeDevices livenessProbe readinessProbe "
     "startupProbe lifecycle terminationMessagePath terminationMessagePolicy imagePullPolicy "
     "securityContext stdin stdinOnce tty"},
    {"ContainerPort", "name hostPort containerPort protocol hostIP"},
    {"ResourceRequirements", "limits requests claims"},
    {"PodResourceClaim", "name resourceClaimName resourceClaimTemplateName source"},
    {"PodSchedulingGate", "name"},
    {"PodSchedulingGroup", "podGroupName"},
    {"Toleration", "key operator value effect tolerationSeconds"},
    {"Affinity", "nodeAffinity:NodeAffinity podAffinity:PodAffinity podAntiAffinity:PodAffinity"},
    {"NodeAffinity",
     "requiredDuringSchedulingIgnoredDuringExecution:NodeSelector "
     "preferredDuringSchedulingIgnoredDuringExecution:[PreferredSchedulingTerm"},
    {"NodeSelector", "nodeSelectorTerms:[NodeSelectorTerm"},
    {"NodeSelectorTerm", "matchExpressions:[Requirement matchFields:[Requirement"},
    {"PreferredSchedulingTerm", "weight preference:NodeSelectorTerm"},
    {"Requirement", "key operator values"},
    {"LabelSelector", "matchLabels matchExpressions:[Requirement"},
    {"PodAffinity",
     "requiredDuringSchedulingIgnoredDuringExecution:[PodAffinityTerm "
     "preferredDuringSchedulingIgnoredDuringExecution:[WeightedPodAffinityTerm"},
    {"WeightedPodAffinityTerm", "weight podAffinityTerm:PodAffinityTerm"},
    {"PodAffinityTerm",
     "labelSelector:LabelSelector namespaces topologyKey namespaceSelector:LabelSelector "
     "matchLabelKeys mismatchLabelKeys"},
    {"TopologySpreadConstraint",
     "maxSkew topologyKey whenUnsatisfiable labelSelector:LabelSelector minDomains "
     "nodeAffinityPolicy nodeTaintsPolicy matchLabelKeys"},
    {"Volume",
     "name hostPath emptyDir gcePersistentDisk awsElasticBlockStore gitRepo secret nfs iscsi "
     "glusterfs persistentVolumeClaim:ClaimVolumeSource rbd flexVolume cinder cephfs flocker "
     "downwardAPI fc azureFile configMap vsphereVolume quobyte azureDisk photonPersistentDisk "
     "projected portworxVolume scaleIO storageos csi ephemeral image"},
    {"ClaimVolumeSource", "claimName readOnly"},
    {"JobSpec",
     "parallelism completions activeDeadlineSeconds podFailurePolicy successPolicy backoffLimit "
     "backoffLimitPerIndex maxFailedIndexes selector:LabelSelector manualSelector "
     "template:PodTemplateSpec ttlSecondsAfterFinished completionMode suspend "
     "podReplacementPolicy managedBy scheduling"},
    {"JobTemplateSpec", "metadata:ObjectMeta spec:JobSpec"},
    {"CronJobSpec",
     "schedule timeZone startingDeadlineSeconds concurrencyPolicy suspend "
     "jobTemplate:JobTemplateSpec successfulJobsHistoryLimit failedJobsHistoryLimit"},
    {"DeploymentSpec",
     "replicas selector:LabelSelector template:PodTemplateSpec strategy minReadySeconds "
     "revisionHistoryLimit paused progressDeadlineSeconds"},
    {"ReplicaSetSpec", "replicas minReadySeconds selector:LabelSelector template:PodTemplateSpec"},
    {"StatefulSetSpec",
     "replicas selector:LabelSelector template:PodTemplateSpec volumeClaimTemplates serviceName "
     "podManagementPolicy updateStrategy revisionHistoryLimit minReadySeconds "
     "persistentVolumeClaimRetentionPolicy ordinals"},
    {"scheduling.k8s.io/PriorityClass",
     "apiVersion kind metadata:ObjectMeta value globalDefault description preemptionPolicy"},
});

// Operators' types, and Kubernetes' PodGroup, which is not stable yet.
constexpr auto kOperatorTypes = std::to_array<TypeRow>({
    {"NativePodGroupSpec",
     "schedulingPolicy:GroupPolicy schedulingConstraints:GroupConstraints podGroupTemplateRef "
     "workloadRef parentCompositePodGroupName resourceClaims disruptionMode priorityClassName "
     "priority preemptionPolicy"},
    {"GroupPolicy", "basic gang:GangPolicy"},
    {"GangPolicy", "minCount"},
    {"GroupConstraints", "topology"},
    {"CoschedulingPodGroupSpec", "minMember minResources scheduleTimeoutSeconds"},
    {"VolcanoPodGroupSpec",
     "minMember minTaskMember queue priorityClassName minResources networkTopology:VolcanoTopology "
     "subGroupPolicy:[VolcanoSubGroup"},
    {"VolcanoTopology", "mode highestTierAllowed highestTierName"},
    {"VolcanoSubGroup",
     "name subGroupSize minSubGroups labelSelector:LabelSelector matchLabelKeys "
     "networkTopology:VolcanoTopology"},
    {"KaiPodGroupSpec",
     "minMember minSubGroup queue priorityClassName preemptibility topologyConstraint:KaiTopology "
     "subGroups:[KaiSubGroup markUnschedulable schedulingBackoff parallelism completions "
     "backoffLimit stalenessGracePeriod"},
    {"KaiTopology", "topology requiredTopologyLevel preferredTopologyLevel"},
    {"KaiSubGroup", "name minMember minSubGroup parent topologyConstraint:KaiTopology"},
    {"VolcanoJobSpec",
     "schedulerName minAvailable volumes tasks:[VolcanoTask policies plugins runningEstimate queue "
     "maxRetry ttlSecondsAfterFinished priorityClassName minSuccess "
     "networkTopology:VolcanoTopology"},
    {"VolcanoTask",
     "name replicas minAvailable template:PodTemplateSpec policies topologyPolicy maxRetry "
     "dependsOn partitionPolicy:VolcanoPartitions"},
    {"VolcanoPartitions",
     "totalPartitions partitionSize minPartitions networkTopology:VolcanoTopology"},
    {"LeaderWorkerSetSpec",
     "replicas leaderWorkerTemplate:LeaderWorkerTemplate rolloutStrategy startupPolicy "
     "networkConfig"},
    {"LeaderWorkerTemplate",
     "leaderTemplate:PodTemplateSpec workerTemplate:PodTemplateSpec size restartPolicy "
     "subGroupPolicy:LeaderWorkerSubGroups volumeClaimTemplates "
     "persistentVolumeClaimRetentionPolicy"},
    {"LeaderWorkerSubGroups", "subGroupSize subGroupPolicyType"},
    {"PyTorchJobSpec",
     "runPolicy:RunPolicy elasticPolicy:ElasticPolicy pytorchReplicaSpecs:{ReplicaSpec "
     "nprocPerNode"},
    {"TFJobSpec",
     "runPolicy:RunPolicy successPolicy tfReplicaSpecs:{ReplicaSpec enableDynamicWorker"},
    {"JAXJobSpec", "runPolicy:RunPolicy jaxReplicaSpecs:{ReplicaSpec"},
    {"XGBoostJobSpec", "runPolicy:RunPolicy xgbReplicaSpecs:{ReplicaSpec"},
    {"PaddleJobSpec",
     "runPolicy:RunPolicy elasticPolicy:ElasticPolicy paddleReplicaSpecs:{ReplicaSpec"},
    {"MPIJobSpec",
     "runPolicy:RunPolicy mpiReplicaSpecs:{ReplicaSpec slotsPerWorker runLauncherAsWorker "
     "sshAuthMountPath launcherCreationPolicy mpiImplementation cleanPodPolicy mainContainer"},
    {"ReplicaSpec", "replicas template:PodTemplateSpec restartPolicy"},
    {"RunPolicy",
     "cleanPodPolicy ttlSecondsAfterFinished activeDeadlineSeconds backoffLimit "
     "schedulingPolicy:TrainingSchedulingPolicy suspend managedBy"},
    {"TrainingSchedulingPolicy",
     "minAvailable queue minResources priorityClass scheduleTimeoutSeconds"},
    {"ElasticPolicy",
     "minReplicas maxReplicas rdzvBackend rdzvPort rdzvHost rdzvId rdzvConf standalone "
     "nProcPerNode maxRestarts metrics"},
    {"JobSetSpec",
     "replicatedJobs:[ReplicatedJob network successPolicy failurePolicy startupPolicy suspend "
     "coordinator managedBy ttlSecondsAfterFinished volumeClaimPolicies"},
    {"ReplicatedJob", "name groupName template:JobTemplateSpec replicas dependsOn"},
    {"RayClusterSpec",
     "headGroupSpec:RayHeadGroup workerGroupSpecs:[RayWorkerGroup rayVersion suspend managedBy "
     "enableInTreeAutoscaling autoscalerOptions headServiceAnnotations gcsFaultToleranceOptions "
     "authOptions upgradeStrategy historyServerOptions networkPolicy tlsOptions"},
    {"RayHeadGroup",
     "template:PodTemplateSpec rayStartParams serviceType headService enableIngress resources "
     "labels"},
    {"RayWorkerGroup",
     "groupName replicas minReplicas maxReplicas numOfHosts suspend idleTimeoutSeconds "
     "rayStartParams template:PodTemplateSpec scaleStrategy resources labels"},
});

// "GROUP/KIND", and the type of its spec.
constexpr auto kSpecsByKind = std::to_array<TypeRow>({
    {"v1/Pod", "PodSpec"},
    {"batch/Job", "JobSpec"},
    {"batch/CronJob", "CronJobSpec"},
    {"apps/Deployment", "DeploymentSpec"},
    {"apps/ReplicaSet", "ReplicaSetSpec"},
    {"apps/StatefulSet", "StatefulSetSpec"},
    {"scheduling.k8s.io/PodGroup", "NativePodGroupSpec"},
    {"scheduling.x-k8s.io/PodGroup", "CoschedulingPodGroupSpec"},
    {"scheduling.sigs.k8s.io/PodGroup", "CoschedulingPodGroupSpec"},
    {"scheduling.volcano.sh/PodGroup", "VolcanoPodGroupSpec"},
    {"scheduling.run.ai/PodGroup", "KaiPodGroupSpec"},
    {"batch.volcano.sh/Job", "VolcanoJobSpec"},
    {"leaderworkerset.x-k8s.io/LeaderWorkerSet", "LeaderWorkerSetSpec"},
    {"kubeflow.org/PyTorchJob", "PyTorchJobSpec"},
    {"kubeflow.org/TFJob", "TFJobSpec"},
    {"kubeflow.org/JAXJob", "JAXJobSpec"},
    {"kubeflow.org/XGBoostJob", "XGBoostJobSpec"},
    {"kubeflow.org/PaddleJob", "PaddleJobSpec"},
    {"kubeflow.org/MPIJob", "MPIJobSpec"},
    {"jobset.x-k8s.io/JobSet", "JobSetSpec"},
    {"ray.io/RayCluster", "RayClusterSpec"},
});

KnownField parse_known_field(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {text};
  KnownField field{text.substr(0, colon), text.substr(colon + 1)};
  if (field.type.starts_with('[')) field.form = KnownField::Form::list;
  if (field.type.starts_with('{')) field.form = KnownField::Form::map;
  if (field.form != KnownField::Form::one) field.type.remove_prefix(1);
  return field;
}

std::map<std::string_view, KnownType> make_known_types() {
  std::map<std::string_view, KnownType> types;
  const auto add = [&](const TypeRow& row, bool is_complete) {
    KnownType& type = types[row.first] = {.name = row.first, .is_complete = is_complete};
    std::ranges::transform(split(row.second, ' '), std::back_inserter(type.fields),
                           parse_known_field);
  };
  for (const TypeRow& row : kKubernetesTypes) add(row, /*is_complete=*/true);
  for (const TypeRow& row : kOperatorTypes) add(row, /*is_complete=*/false);
  for (const auto& [kind, spec] : kSpecsByKind) {
    add({kind, "apiVersion kind metadata:ObjectMeta status"}, /*is_complete=*/true);
    types[kind].fields.push_back({"spec", spec});
  }
  return types;
}

}  // namespace

const KnownType* find_known_type(std::string_view name) {
  static const std::map<std::string_view, KnownType> types = make_known_types();
  const auto found = types.find(name);
  return found == types.end() ? nullptr : &found->second;
}

const KnownType* find_known_type(std::string_view api_version, std::string_view kind) {
  std::string name(api_version.substr(0, api_version.find('/')));
  return find_known_type(name.append("/").append(kind));
}

}  // namespace weft
