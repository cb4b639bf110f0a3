kind: ConfigMap
metadata: {name: a}
binaryData: {b: dmÙy}
