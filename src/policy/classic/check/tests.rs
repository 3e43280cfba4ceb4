//! Each check, with the place and the key words of its message.

use crate::policy::testing::{object, read};

/// `settings | rule | path below the rule, or from the root | key words`. `DENY` is a valid action.
const REFUSED: &str = r#"
admission: false, background: false | DENY | spec.admission | disabling both
admission: false | mutate: {patchStrategicMerge: {a: b}} | spec.admission | only allowed with validation
webhookTimeoutSeconds: 31 | DENY | spec.webhookTimeoutSeconds | between 1 and 30
generateExistingOnPolicyUpdate: false | DENY | spec.generateExistingOnPolicyUpdate | deprecated
validationFailureAction: Enforced | DENY | spec.validationFailureAction | did you mean `Enforce`
validationFailureActionOverrides: [{action: Audit, namespaces: [a*]}, {action: Enforce, namespaces: [ab]}] | DENY | spec.validationFailureActionOverrides[0].namespaces[0] | conflicting
| context: [] | | No operation defined
| DENY, mutate: {patchStrategicMerge: {a: b}} | | Multiple operations
| DENY, precondition: {} | .precondition | did you mean `preconditions`
| DENY, celPreconditions: [{name: a, expression: b}] | .celPreconditions | only be used with validate.cel
| DENY, match: {any: [{resources: {names: [a]}}]} | .match.any[0].resources.kinds | at least one element
| DENY, match: {resources: {kinds: Pod}} | .match.resources.kinds | expected a list
| DENY, match: {resources: {kinds: ['*']}} | .match.resources.kinds | background mode
background: false | validate: {pattern: {spec: {}}}, match: {resources: {kinds: ['*']}} | .match.resources.kinds | metadata field
| DENY, match: {resources: {kinds: [Pod], selector: {matchLabels: {a: b c}}}} | .match.resources.selector.matchLabels.a | label value
| DENY, match: {resources: {kinds: [Pod], names: ['{{request.name}}']}} | .match.resources.names[0] | variables in match
| DENY, exclude: {any: [{resources: {kinds: [Pod]}}]} | .exclude | empty set
| DENY, exclude: {any: [{clusterRoles: [a]}]} | .exclude.any[0].clusterRoles | background mode
background: false | DENY, exclude: {subjects: [{kind: user, name: a}]} | .exclude.subjects[0].kind | did you mean `User`
| DENY, preconditions: [{key: a, operator: Equals}] | .preconditions[0].value | missing
| DENY, preconditions: {all: [{key: a, operator: Equls, value: a}]} | .preconditions.all[0].operator | `Equals`
| DENY, preconditions: {any: [{key: '{{ request.operation }}', operator: AnyIn, value: [create]}]} | .preconditions.any[0].value[0] | `CREATE`
| DENY, context: [{name: a}] | .context[0] | exactly one of
| DENY, context: [{name: images, variable: {value: 1}}] | .context[0].name | pre-defined
| DENY, context: [{name: a, configMap: {name: a}}] | .context[0].configMap.namespace | required
| validate: {message: m} | .validate | must be specified
| validate: {deny: {}, pattern: {}} | .validate | only one of
| validate: {pattern: {spec: {+(a): b}}} | .validate.pattern.spec.+(a) | unsupported anchor
| validate: {anyPattern: [{^(a): b}]} | .validate.anyPattern[0].^(a) | type list
| validate: {foreach: [{deny: {}}]} | .validate.foreach[0].list | required
| validate: {podSecurity: {level: baseline, exclude: [{controlName: Capabilities}]}} | .validate.podSecurity.exclude[0].controlName | images must be
| validate: {deny: {}, message: '{{ reqest.name }}'} | .validate.message | did you mean `request`
| validate: {deny: {}, message: '{{ request.( }}'} | .validate.message | invalid JMESPath
| validate: {deny: {}, message: '{{ element.name }}'} | .validate.message | outside of foreach
| validate: {deny: {}, message: '{{ request.userInfo.username }}'} | .validate.message | background mode
| mutate: {patchStrategicMerge: {metadata: {labels: {a: yes}}}} | .mutate.patchStrategicMerge.metadata.labels.a | only string values
| mutate: {patchesJson6902: '[{op: remove, path: a}]'} | .mutate.patchesJson6902[0].path | forward slash
| mutate: {patchesJson6902: '[{op: remove, path: "/{{request.name}}"}]'} | .mutate.patchesJson6902[0].path | variables
| mutate: {patchStrategicMerge: {args: ['$(HOME)']}} | .mutate.patchStrategicMerge.args[0] | keep it as text
| DENY, preconditions: [{key: a, operator: equals, value: a}] | .preconditions[0].operator | `Equals`
| mutate: {patchesJson6902: '[{op: ad, path: /a}]'} | .mutate.patchesJson6902[0].op | `add`
| mutate: {targets: [{kind: Secret, name: '{{target.a}}'}]} | .mutate.targets[0].name | invalid variables
mutateExistingOnPolicyUpdate: true | mutate: {patchStrategicMerge: {a: b}} | .mutate.targets | has to be specified
| generate: {kind: Secret, name: a, namespace: b} | .generate.apiVersion | can not be empty
| generate: {apiVersion: v1, kind: Secret, name: a, data: {}, clone: {name: b}} | .generate | only one of
| verifyImages: [{imageReferences: [a]}] | .verifyImages[0].mutateDigest | Audit
| verifyImages: [{image: a, mutateDigest: false, attestors: [{entries: [{keys: {}}]}]}] | .verifyImages[0].attestors[0].entries[0].keys | required
"#;

const ACCEPTED: &str = r#"
| DENY, mutate: {}, generate: {clone: {}, cloneList: {}}, exclude: {resources: {}}, context: null
| validate: {deny: {}, message: '\{{ anything }} {{ request.object.spec.serviceAccountName }}'}
| validate: {deny: {}, message: '{{ "my-map".data.{{ request.name }} }}'}, context: [{name: my-map, configMap: {name: a, namespace: b}}]
| validate: {foreach: [{list: a, deny: {conditions: [{key: '{{ element }}', operator: Equals}]}}]}
| mutate: {foreach: [{list: a, patchesJson6902: '[{op: remove, path: "/{{elementIndex}}"}]'}]}
| mutate: {targets: [{kind: Secret}], patchStrategicMerge: {a: '{{target.a}} {{request.userInfo.username}}'}}
background: false | DENY, exclude: {any: [{clusterRoles: [a]}]}
"#;

fn cases(table: &str) -> impl Iterator<Item = Vec<String>> {
    let cells = |line: &str| {
        line.split('|').map(|cell| cell.trim().replace("DENY", "validate: {deny: {}}")).collect()
    };
    table.trim().lines().map(cells)
}

#[test]
fn refuses_with_place_and_reason() {
    for case in cases(REFUSED) {
        let invalid = read(&object(&case[0], &case[1])).expect_err(&case[1]);
        let rule = if case[2].starts_with("spec") { "" } else { "spec.rules[0]" };
        assert_eq!(invalid.path.to_string(), format!("{rule}{}", case[2]), "{invalid}");
        assert!(invalid.to_string().contains(&case[3]), "{invalid}");
    }
}

#[test]
fn accepts_what_only_looks_wrong() {
    for case in cases(ACCEPTED) {
        assert_eq!(read(&object(&case[0], &case[1])).err(), None, "{}", case[1]);
    }
}

#[test]
fn keeps_a_namespaced_policy_in_its_namespace() {
    for (rule, path) in [
        ("generate: {apiVersion: v1, kind: Secret, name: a, namespace: other}", "generate.namespace"),
        ("mutate: {targets: [{kind: Secret, namespace: other}]}", "mutate.targets[0].namespace"),
        ("validate: {deny: {}}, exclude: {resources: {namespaces: [a]}}", "exclude.resources.namespaces"),
    ] {
        let mut object = object("", rule);
        assert!(read(&object).is_ok());
        object["kind"] = "Policy".into();
        assert_eq!(read(&object).unwrap_err().path.to_string(), format!("spec.rules[0].{path}"));
    }
}
