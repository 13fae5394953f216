# Only the operator and cluster admins may set, change or remove an object's marks.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nsconfig-marks
spec:
  matchConstraints:
    objectSelector: # matches the old object or the new
      matchLabels:
        nsconfig.io/managed: "true"
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: ["*/*"]
  matchConditions:
    - name: not-the-operator
      expression: request.userInfo.username != 'system:serviceaccount:nsconfig-system:nsconfig'
    # Marks mean nothing without an owner, or on a kind other than the one that the owner names. Kubernetes
    # copies a Service's labels to its endpoints, and OpenShift an Ingress's labels and annotations to its Route.
    # Only an owner in the operator's own spelling is believed to name another kind.
    - name: may-be-the-owned-object
      expression: >-
        [object, oldObject].map(one, one.?metadata.?annotations[?'nsconfig.io/owner'].orValue('')).exists(owner,
          owner != '' && (
            owner.contains('"object":{"group":"' + request.kind.group + '","kind":"' + request.kind.kind + '"')
            || !owner.matches(r'^{"v":1,"config":{[^{}]*},"subject":"[^"\\]*",'
                 + r'"object":{"group":"[a-z0-9.-]*","kind":"[\w-]+",[^{}]*}[^{}]*}$')))
  variables:
    - name: maps # each as it will be, and as it was
      expression: >-
        [[object.metadata.?labels.orValue({}), oldObject.?metadata.?labels.orValue({})],
         [object.metadata.?annotations.orValue({}), oldObject.?metadata.?annotations.orValue({})]]
  validations:
    - message: only nsconfig and cluster admins may change the keys under nsconfig.io/
      expression: >-
        !variables.maps.exists(both, both.exists(one, one.exists(key,
          key.startsWith('nsconfig.io/') && both[0][?key] != both[1][?key])))
        || authorizer.group('*').resource('*').check('*').allowed()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nsconfig-marks
spec:
  policyName: nsconfig-marks
  validationActions: [Deny]
