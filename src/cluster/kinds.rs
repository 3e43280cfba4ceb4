//! The custom resources of an installation, in one table. CRDs, watches and status all follow from it.

/// What usher does with objects of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Policy,
    Exception,
    CleanupPolicy,
    GlobalContext,
    Report,
    /// One of Gatekeeper's.
    Gatekeeper,
}

/// Where a kind's status keeps its conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusLayout {
    None,
    /// `status.conditions`
    Conditions,
    /// `status.conditionStatus`, with `ready` beside the conditions.
    ConditionStatus,
    /// It has no conditions, but the times of an exception.
    Times,
    /// `status.byPod`, which has no conditions.
    ByPod,
}

/// A column of `kubectl get`: its name, its type and its path.
pub type Column = (&'static str, &'static str, &'static str);

#[derive(Debug)]
pub struct Kind {
    pub group: &'static str,
    pub kind: &'static str,
    pub short_name: &'static str,
    pub namespaced: bool,
    /// Served versions. usher reads the first that the cluster has.
    pub versions: &'static [&'static str],
    /// As in Kyverno's CRDs, so that either set can replace the other without a migration.
    pub storage: &'static str,
    pub role: Role,
    pub status: StatusLayout,
    pub columns: &'static [Column],
    /// Shown by `-o wide`.
    pub wide_columns: &'static [Column],
    /// Whether `usher serve --cluster` watches and compiles it.
    pub watched: bool,
    /// Whether usher is unready without its CRD. The CEL kinds are absent from older Kyverno installations.
    pub required: bool,
}

impl Kind {
    pub fn plural(&self) -> String {
        match self.group {
            "mutations.gatekeeper.sh" | "expansion.gatekeeper.sh" => self.kind.to_lowercase(),
            _ => crate::text::plural(self.kind),
        }
    }

    pub fn is_cel(&self) -> bool {
        self.group == CEL_POLICY.group
    }

    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural(), self.group)
    }
}

const AGE: Column = ("AGE", "date", ".metadata.creationTimestamp");

const CLUSTER_POLICY: Kind = Kind {
    group: "kyverno.io",
    kind: "ClusterPolicy",
    short_name: "cpol",
    namespaced: false,
    versions: &["v1", "v2beta1"],
    storage: "v1",
    role: Role::Policy,
    status: StatusLayout::Conditions,
    columns: &[
        ("ADMISSION", "boolean", ".spec.admission"),
        ("BACKGROUND", "boolean", ".spec.background"),
        ("READY", "string", r#".status.conditions[?(@.type == "Ready")].status"#),
        AGE,
        ("MESSAGE", "string", r#".status.conditions[?(@.type == "Ready")].message"#),
    ],
    wide_columns: &[
        ("FAILURE POLICY", "string", ".spec.failurePolicy"),
        ("VALIDATE", "integer", ".status.rulecount.validate"),
        ("MUTATE", "integer", ".status.rulecount.mutate"),
        ("GENERATE", "integer", ".status.rulecount.generate"),
        ("VERIFY IMAGES", "integer", ".status.rulecount.verifyimages"),
    ],
    watched: true,
    required: true,
};

const EXCEPTION: Kind = Kind {
    kind: "PolicyException",
    short_name: "polex",
    namespaced: true,
    versions: &["v2", "v2beta1"],
    storage: "v2",
    role: Role::Exception,
    status: StatusLayout::Times,
    columns: &[
        ("LAST USED", "date", ".status.lastUsedTime"),
        ("EXPIRES", "string", ".status.expiryTime"),
        AGE,
    ],
    wide_columns: &[],
    ..CLUSTER_POLICY
};

const GLOBAL_CONTEXT_ENTRY: Kind = Kind {
    kind: "GlobalContextEntry",
    short_name: "gctxentry",
    versions: &["v2", "v2beta1", "v2alpha1"],
    storage: "v2beta1",
    role: Role::GlobalContext,
    columns: &[
        AGE,
        ("REFRESH INTERVAL", "string", ".spec.apiCall.refreshInterval"),
        ("LAST REFRESH", "date", ".status.lastRefreshTime"),
    ],
    wide_columns: &[],
    ..CLUSTER_POLICY
};

const CLEANUP_POLICY: Kind = Kind {
    kind: "CleanupPolicy",
    short_name: "cleanpol",
    role: Role::CleanupPolicy,
    status: StatusLayout::Conditions,
    columns: &[("SCHEDULE", "string", ".spec.schedule"), AGE],
    required: false,
    ..EXCEPTION
};

const CEL_POLICY: Kind = Kind {
    group: "policies.kyverno.io",
    kind: "ValidatingPolicy",
    short_name: "vpol",
    namespaced: false,
    versions: &["v1", "v1beta1", "v1alpha1"],
    storage: "v1beta1",
    role: Role::Policy,
    status: StatusLayout::ConditionStatus,
    columns: &[AGE, ("READY", "string", ".status.conditionStatus.ready")],
    wide_columns: &[],
    watched: false,
    required: false,
};

const NAMESPACED_CEL_POLICY: Kind = Kind { namespaced: true, versions: &["v1", "v1beta1"], ..CEL_POLICY };

const CEL_EXCEPTION: Kind = Kind {
    kind: "PolicyException",
    short_name: "",
    namespaced: true,
    role: Role::Exception,
    status: StatusLayout::Times,
    columns: EXCEPTION.columns,
    watched: true,
    ..CEL_POLICY
};

const REPORT: Kind = Kind {
    group: "wgpolicyk8s.io",
    kind: "PolicyReport",
    short_name: "polr",
    namespaced: true,
    versions: &["v1alpha2"],
    storage: "v1alpha2",
    role: Role::Report,
    status: StatusLayout::None,
    columns: &[
        ("KIND", "string", ".scope.kind"),
        ("NAME", "string", ".scope.name"),
        ("PASS", "integer", ".summary.pass"),
        ("FAIL", "integer", ".summary.fail"),
        ("WARN", "integer", ".summary.warn"),
        ("ERROR", "integer", ".summary.error"),
        ("SKIP", "integer", ".summary.skip"),
        AGE,
    ],
    wide_columns: &[],
    watched: false,
    required: false,
};

const OPEN_REPORT: Kind = Kind {
    group: "openreports.io",
    kind: "Report",
    short_name: "reps",
    versions: &["v1alpha1"],
    storage: "v1alpha1",
    ..REPORT
};

/// These are not among [`KINDS`], since other tools install them too and usher needs them only on request.
pub static OPEN_REPORTS: &[Kind] =
    &[OPEN_REPORT, Kind { kind: "ClusterReport", short_name: "creps", namespaced: false, ..OPEN_REPORT }];

pub static KINDS: &[Kind] = &[
    CLUSTER_POLICY,
    Kind { kind: "Policy", short_name: "pol", namespaced: true, ..CLUSTER_POLICY },
    EXCEPTION,
    GLOBAL_CONTEXT_ENTRY,
    CLEANUP_POLICY,
    Kind { kind: "ClusterCleanupPolicy", short_name: "ccleanpol", namespaced: false, ..CLEANUP_POLICY },
    Kind { watched: true, ..CEL_POLICY },
    Kind { kind: "NamespacedValidatingPolicy", short_name: "nvpol", watched: true, ..NAMESPACED_CEL_POLICY },
    Kind { kind: "MutatingPolicy", short_name: "mpol", watched: true, ..CEL_POLICY },
    Kind { kind: "NamespacedMutatingPolicy", short_name: "nmpol", watched: true, ..NAMESPACED_CEL_POLICY },
    Kind { kind: "GeneratingPolicy", short_name: "gpol", watched: true, ..CEL_POLICY },
    Kind { kind: "NamespacedGeneratingPolicy", short_name: "ngpol", watched: true, ..NAMESPACED_CEL_POLICY },
    Kind { kind: "DeletingPolicy", short_name: "dpol", watched: true, ..CEL_POLICY },
    Kind { kind: "NamespacedDeletingPolicy", short_name: "ndpol", watched: true, ..NAMESPACED_CEL_POLICY },
    Kind { kind: "ImageValidatingPolicy", short_name: "ivpol", watched: true, ..CEL_POLICY },
    Kind {
        kind: "NamespacedImageValidatingPolicy",
        short_name: "nivpol",
        watched: true,
        ..NAMESPACED_CEL_POLICY
    },
    CEL_EXCEPTION,
    REPORT,
    Kind { kind: "ClusterPolicyReport", short_name: "cpolr", namespaced: false, ..REPORT },
];

pub const TEMPLATE: Kind = Kind {
    group: "templates.gatekeeper.sh",
    kind: "ConstraintTemplate",
    short_name: "",
    storage: "v1",
    role: Role::Gatekeeper,
    status: StatusLayout::ByPod,
    columns: &[],
    watched: true,
    ..CEL_POLICY
};
const ASSIGN: Kind = Kind { group: "mutations.gatekeeper.sh", kind: "Assign", ..TEMPLATE };
const ALPHA: Kind = Kind { versions: &["v1alpha1"], storage: "v1alpha1", ..TEMPLATE };

/// Stands for the kinds that templates define.
pub static CONSTRAINT: Kind = Kind {
    group: "constraints.gatekeeper.sh",
    kind: "Constraint",
    versions: &["v1beta1"],
    storage: "v1beta1",
    ..TEMPLATE
};

/// Watched only with `--gatekeeper`, which also has usher create the CRDs that are missing.
pub static GATEKEEPER: &[Kind] = &[
    TEMPLATE,
    ASSIGN,
    Kind { kind: "AssignMetadata", ..ASSIGN },
    Kind { kind: "ModifySet", ..ASSIGN },
    Kind { group: ASSIGN.group, kind: "AssignImage", ..ALPHA },
    Kind {
        group: "expansion.gatekeeper.sh",
        kind: "ExpansionTemplate",
        versions: &["v1beta1", "v1alpha1"],
        ..ALPHA
    },
    Kind { group: "config.gatekeeper.sh", kind: "Config", namespaced: true, ..ALPHA },
    Kind { group: "syncset.gatekeeper.sh", kind: "SyncSet", status: StatusLayout::None, ..ALPHA },
];
