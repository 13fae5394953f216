//! Which well-known kinds have no namespace. `render` has no cluster whose discovery it could ask.

use crate::key::Kind;

/// API groups, each with its cluster-scoped kinds, or with `*` for all.
const CLUSTER_SCOPED: &[(&str, &str)] = &[
    ("", "Namespace Node PersistentVolume"),
    ("admissionregistration.k8s.io", "*"),
    ("apiextensions.k8s.io", "*"),
    ("apiregistration.k8s.io", "*"),
    ("certificates.k8s.io", "CertificateSigningRequest ClusterTrustBundle"),
    ("flowcontrol.apiserver.k8s.io", "*"),
    ("networking.k8s.io", "IngressClass IPAddress ServiceCIDR"),
    ("node.k8s.io", "RuntimeClass"),
    ("rbac.authorization.k8s.io", "ClusterRole ClusterRoleBinding"),
    ("resource.k8s.io", "DeviceClass ResourceSlice"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("storage.k8s.io", "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"),
    (crate::api::GROUP, "GroupConfig NamespaceConfig UserConfig"),
    ("authorization.openshift.io", "ClusterRole ClusterRoleBinding"),
    ("config.openshift.io", "*"),
    ("console.openshift.io", "*"),
    ("k8s.ovn.org", "EgressIP"),
    ("network.openshift.io", "ClusterNetwork HostSubnet NetNamespace"),
    ("oauth.openshift.io", "*"),
    ("project.openshift.io", "Project ProjectRequest"),
    ("quota.openshift.io", "ClusterResourceQuota"),
    ("security.openshift.io", "SecurityContextConstraints"),
    ("user.openshift.io", "*"),
];

pub fn is_cluster_scoped(kind: &Kind) -> bool {
    let listed = |kinds: &str| kinds == "*" || kinds.split(' ').any(|known| known == kind.short());
    CLUSTER_SCOPED.iter().any(|(group, kinds)| *group == kind.group() && listed(kinds))
}
