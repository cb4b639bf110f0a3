// What the manual's commands expect the reader to have already.

export const VARIABLES = {
  IMAGE: "registry.example.com/weft",
  NAMESPACE: "default",
  NODE: "a100-1",
  OPENB: ".",
  POD: "giant",
  TOPOLOGY_CONF: "topology.conf",
  WORKLOAD: "speech-long",
};

const INSTALL = `helm install weft helm/weft -n weft-system --create-namespace \
  --set image.repository="$IMAGE"`;
const UNINSTALL_CHART = "helm uninstall weft -n weft-system --no-hooks --ignore-not-found";
const DELETE_MANIFESTS = `
  kubectl delete -f deploy/weft.yaml -l app.kubernetes.io/name=weft --wait=false
  kubectl delete secrets --all -n weft-system`;
const WRITE_VALUES = "echo 'logLevel: debug' > my-values.yaml";

// The console serves until it is interrupted, which `timeout` reports as 124.
const BRIEF_CONSOLE = {
  "weft ui": 'weft() { timeout 2 weft "$@" --listen 127.0.0.1:0 || (($? == 124)); }',
};

// Kubernetes takes 5 seconds longer to delete a namespace that still has pods.
const emptyFirst = (namespace) => ({
  "kubectl delete namespace": `kubectl delete jobs,pods --all -n ${namespace}`,
});

// The pages share one demo cluster, so each page must leave the demo's pods and GPUs as they were.
//   before: commands to run before each block that contains the key.
//   after:  commands that undo what the page leaves behind, even if one of its blocks fails.
//   last:   the page changes the demo's own pods for good. Such pages run last, by this number.
export const SETUPS = {
  "README.md": { before: BRIEF_CONSOLE, after: UNINSTALL_CHART },
  "docs/console.md": { before: BRIEF_CONSOLE },
  "docs/getting-started.md": {
    before: {
      // The node is simulated, so this function answers with the node's present topology.
      'ssh "$NODE"': String.raw`ssh() {
        kubectl get node "$1" -o jsonpath='{.metadata.annotations.weft\.scheduler/topology}'
      }`,
      "scripts/make-secrets": UNINSTALL_CHART,
      "helm template": `${DELETE_MANIFESTS}\n${WRITE_VALUES}`,
      "get secret weft-tls-client": `
        helm template weft helm/weft -n weft-system --no-hooks --kube-version 1.29.8 |
          kubectl delete -f - --wait=false
        ${INSTALL} --set kubeScheduler.enabled=false`,
      "kind: Binding": "POD=replica; kubectl run $POD -n weft-system --image=$IMAGE",
    },
    after: `${UNINSTALL_CHART}
      kubectl delete pod train
      kubectl delete pod replica -n weft-system`,
  },
  "docs/operations.md": {
    before: {
      "kubectl label namespace": INSTALL,
      "kubectl delete -f deploy/weft.yaml": "kubectl apply -f deploy/weft.yaml",
    },
    // The page removes the nodes' topology.
    last: 3,
  },
  "docs/performance.md": {
    before: {
      $OPENB: String.raw`
        printf '%s\n' sn,cpu_milli,memory_mib,gpu,model n1,96000,786432,8,V100M32 \
          > openb_node_list_gpu_node.csv
        printf '%s\n' name,cpu_milli,memory_mib,num_gpu,gpu_milli p1,4000,16384,1,1000 \
          > openb_pod_list_gpuspec33.csv`,
    },
  },
  "docs/reference.md": {
    before: {
      $TOPOLOGY_CONF: `
        echo 'SwitchName=s0 Nodes=gpu01' > topology.conf
        echo '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "gpu01"}}' |
          kubectl create -f -`,
    },
    after: "kubectl delete node gpu01",
  },
  "docs/upgrading.md": {
    before: {
      "helm upgrade": `${INSTALL}\n${WRITE_VALUES}`,
      "deploy/rbac.yaml": UNINSTALL_CHART,
    },
    after: UNINSTALL_CHART,
  },
  "docs/tasks/onboard-a-team.md": { before: emptyFirst("robotics") },
  "docs/tasks/try-beside-your-scheduler.md": {
    before: emptyFirst("trial"),
    after: UNINSTALL_CHART,
  },
  "docs/tasks/use-an-autoscaler.md": { before: emptyFirst("burst") },
  "docs/tasks/why-a-job-waits.md": { last: 1 },
  "docs/tasks/drain-a-rack.md": { last: 2 },
};
