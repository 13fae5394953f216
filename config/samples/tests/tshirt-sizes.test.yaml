files: [../tshirt-sizes.yaml]
cases:
  - name: medium
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: lab
          labels: {example.com/tshirt: medium}
    objects:
      - {kind: ResourceQuota, spec: {hard: {requests.cpu: 4, requests.storage: 50Gi}}}
  - name: an unknown size counts as small
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: lab
          labels: {example.com/tshirt: huge}
    objects:
      - {kind: ResourceQuota, spec: {hard: {requests.cpu: 1}}}
    problems: [InvalidParameter]
