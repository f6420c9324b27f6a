apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds.yaml
  - namespace.yaml
  - rbac.yaml
  - admission.yaml
  - manager.yaml
# Unlike the field `namespace`, this leaves the Role in kube-system where it is.
transformers:
  - |-
    apiVersion: builtin
    kind: NamespaceTransformer
    metadata:
      name: namespace
      namespace: cloud-actuator
    unsetOnly: true
    setRoleBindingSubjects: allServiceAccounts
