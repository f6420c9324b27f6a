# `kubectl replace` drops finalizers. An object that is being deleted would then vanish at once,
# and leave its cloud resource running. Removing only the finalizer, on purpose, is still allowed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cloud-actuator-no-replace-while-deleting
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [machine.openshift.io, aks.cloud-actuator.dev]
        apiVersions: ['*']
        operations: [UPDATE]
        resources: [machines, managedclusters, agentpools]
  matchConditions:
    - name: deleting
      expression: has(oldObject.metadata.deletionTimestamp)
  validations:
    - expression: >-
        object.metadata.?finalizers.orValue([]).size() > 0 ||
        object.metadata.?annotations[?'cloud-actuator.dev/record'].hasValue() ||
        !oldObject.metadata.?annotations[?'cloud-actuator.dev/record'].hasValue()
      message: The object is being deleted, and replacing it would leave its cloud resource behind. Use kubectl apply or patch
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cloud-actuator-no-replace-while-deleting
spec:
  policyName: cloud-actuator-no-replace-while-deleting
  validationActions: [Deny]
