//! Describes the Go structs of a Namespace, a Group and a User: their fields, types and JSON keys.

use super::value::TEXT_LIST;

pub struct StructType {
    pub go_type: &'static str,
    pub fields: &'static [Field],
}

pub struct Field {
    /// The name in Go, which is what templates use.
    pub name: &'static str,
    pub json_key: JsonKey,
    pub field_type: Type,
}

/// How a field appears in JSON, as its Go struct tag says.
pub enum JsonKey {
    Always(&'static str),
    OmitEmpty(&'static str),
    /// The field is a struct whose own fields are written directly into the parent.
    Inline,
}

impl Field {
    const fn always(name: &'static str, key: &'static str, field_type: Type) -> Self {
        Self { name, json_key: JsonKey::Always(key), field_type }
    }

    const fn omit_empty(name: &'static str, key: &'static str, field_type: Type) -> Self {
        Self { name, json_key: JsonKey::OmitEmpty(key), field_type }
    }
}

pub enum Type {
    Text,
    /// A string type with this Go name.
    Named(&'static str),
    Int64,
    Bool,
    Time,
    Labels,
    Pointer(&'static Type),
    /// A slice with this Go name and this type of item.
    List(&'static str, &'static Type),
    Struct(&'static StructType),
    /// A struct whose fields can be named as if they were its parent's.
    Embedded(&'static StructType),
}

const TEXTS: Type = Type::List(TEXT_LIST, &Type::Text);

const UID: Type = Type::Named("types.UID");

const TYPE_META: Field =
    Field { name: "TypeMeta", json_key: JsonKey::Inline, field_type: Type::Embedded(&TYPE) };

const OBJECT_META: Field = Field::omit_empty("ObjectMeta", "metadata", Type::Embedded(&METADATA));

const TYPE: StructType = StructType {
    go_type: "v1.TypeMeta",
    fields: &[
        Field::omit_empty("Kind", "kind", Type::Text),
        Field::omit_empty("APIVersion", "apiVersion", Type::Text),
    ],
};

const METADATA: StructType = StructType {
    go_type: "v1.ObjectMeta",
    fields: &[
        Field::omit_empty("Name", "name", Type::Text),
        Field::omit_empty("GenerateName", "generateName", Type::Text),
        Field::omit_empty("Namespace", "namespace", Type::Text),
        Field::omit_empty("SelfLink", "selfLink", Type::Text),
        Field::omit_empty("UID", "uid", UID),
        Field::omit_empty("ResourceVersion", "resourceVersion", Type::Text),
        Field::omit_empty("Generation", "generation", Type::Int64),
        Field::omit_empty("CreationTimestamp", "creationTimestamp", Type::Time),
        Field::omit_empty("DeletionTimestamp", "deletionTimestamp", Type::Pointer(&Type::Time)),
        Field::omit_empty(
            "DeletionGracePeriodSeconds",
            "deletionGracePeriodSeconds",
            Type::Pointer(&Type::Int64),
        ),
        Field::omit_empty("Labels", "labels", Type::Labels),
        Field::omit_empty("Annotations", "annotations", Type::Labels),
        Field::omit_empty(
            "OwnerReferences",
            "ownerReferences",
            Type::List("[]v1.OwnerReference", &Type::Struct(&OWNER)),
        ),
        Field::omit_empty("Finalizers", "finalizers", TEXTS),
        // The operator drops `managedFields` from the subjects that it keeps, so this list is always empty.
        Field::omit_empty(
            "ManagedFields",
            "managedFields",
            Type::List("[]v1.ManagedFieldsEntry", &Type::Text),
        ),
    ],
};

const OWNER: StructType = StructType {
    go_type: "v1.OwnerReference",
    fields: &[
        Field::always("APIVersion", "apiVersion", Type::Text),
        Field::always("Kind", "kind", Type::Text),
        Field::always("Name", "name", Type::Text),
        Field::always("UID", "uid", UID),
        Field::omit_empty("Controller", "controller", Type::Pointer(&Type::Bool)),
        Field::omit_empty("BlockOwnerDeletion", "blockOwnerDeletion", Type::Pointer(&Type::Bool)),
    ],
};

pub const NAMESPACE: StructType = StructType {
    go_type: "v1.Namespace",
    fields: &[
        TYPE_META,
        OBJECT_META,
        Field::omit_empty("Spec", "spec", Type::Struct(&SPEC)),
        Field::omit_empty("Status", "status", Type::Struct(&STATUS)),
    ],
};

const SPEC: StructType = StructType {
    go_type: "v1.NamespaceSpec",
    fields: &[Field::omit_empty(
        "Finalizers",
        "finalizers",
        Type::List("[]v1.FinalizerName", &Type::Named("v1.FinalizerName")),
    )],
};

const STATUS: StructType = StructType {
    go_type: "v1.NamespaceStatus",
    fields: &[
        Field::omit_empty("Phase", "phase", Type::Named("v1.NamespacePhase")),
        Field::omit_empty(
            "Conditions",
            "conditions",
            Type::List("[]v1.NamespaceCondition", &Type::Struct(&CONDITION)),
        ),
    ],
};

const CONDITION: StructType = StructType {
    go_type: "v1.NamespaceCondition",
    fields: &[
        Field::always("Type", "type", Type::Named("v1.NamespaceConditionType")),
        Field::always("Status", "status", Type::Named("v1.ConditionStatus")),
        Field::omit_empty("LastTransitionTime", "lastTransitionTime", Type::Time),
        Field::omit_empty("Reason", "reason", Type::Text),
        Field::omit_empty("Message", "message", Type::Text),
    ],
};

pub const GROUP: StructType = StructType {
    go_type: "v1.Group",
    fields: &[
        TYPE_META,
        OBJECT_META,
        Field::always("Users", "users", Type::List("v1.OptionalNames", &Type::Text)),
    ],
};

pub const USER: StructType = StructType {
    go_type: "v1.User",
    fields: &[
        TYPE_META,
        OBJECT_META,
        Field::omit_empty("FullName", "fullName", Type::Text),
        Field::omit_empty("Identities", "identities", TEXTS),
        Field::always("Groups", "groups", TEXTS),
    ],
};
