apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: worker-0
  labels:
    machine.openshift.io/cluster-api-cluster: demo
spec:
  providerSpec:
    value:
      kind: AcmeMachineProviderSpec
      credentialsSecret:
        name: acme-credentials # with the keys "account" and "token"
      zone: north-1
      size: small
