apiVersion: v2
name: weft
description: Puts pods on the best-wired GPUs, with gangs, quotas and sharing
type: application
version: 0.1.0
appVersion: 0.1.0
# The suffix admits managed control planes, whose versions read as pre-releases.
kubeVersion: ">=1.27.0-0"
keywords: [gpu, scheduler, gang-scheduling, topology, quota]
