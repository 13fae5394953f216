files: [../user-sandbox.yaml]
cases:
  - name: a member of staff gets a sandbox
    given:
      - {apiVersion: user.openshift.io/v1, kind: User, metadata: {name: ann, uid: "1"}}
      - apiVersion: user.openshift.io/v1
        kind: Identity
        metadata: {name: "staff:ann"}
        providerName: staff
        user: {name: ann, uid: "1"}
    objects:
      - {kind: Namespace, metadata: {name: sandbox-ann}}
  - name: a guest gets none
    given:
      - {apiVersion: user.openshift.io/v1, kind: User, metadata: {name: ann, uid: "1"}}
      - apiVersion: user.openshift.io/v1
        kind: Identity
        metadata: {name: "guests:ann"}
        providerName: guests
        user: {name: ann, uid: "1"}
    absent:
      - {kind: Namespace}
