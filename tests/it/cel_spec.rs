//! CEL's conformance suite. `docs/cel.md` gives the counts that this test asserts.

use std::collections::BTreeMap;
use std::fs;

use bumpalo::Bump;
use usher::expr::cel::{Activation, Environment, Host, Kind, Type, Val};
use usher::expr::{Budget, Eval, Fault, NoLookup, Runtime, Scratch};

use crate::cel_textproto::Field;
use crate::support::shared;

const PASSES: &str = "passes";
const PROTOBUF: &str = "needs protobuf messages or packages";
const NEWER_FORMAT: &str = "needs a newer `format` than Kubernetes and Kyverno have";
const AS_KUBERNETES: &str = "Kubernetes answers otherwise, and usher as Kubernetes does";

/// Cases that must not pass. `cel_apiserver` holds usher to the API server's answers for each subject.
const EXCUSED: &[(&str, &str, &[&str])] = &[
    (
        AS_KUBERNETES,
        "fields/qualified_identifier_resolution",
        &["map_value_repeat_key", "map_value_repeat_key_heterogeneous"],
    ),
    (AS_KUBERNETES, "network_ext/ipv4", &["ipv4_equals_ipv6", "ipv4_not_equals_ipv6"]),
    (AS_KUBERNETES, "string_ext/value_errors", &["indexof_out_of_range", "lastindexof_out_of_range"]),
    (AS_KUBERNETES, "optionals/optionals", &["map_null_entry_no_such_key", "map_present_key_invalid_field"]),
    (
        NEWER_FORMAT,
        "string_ext/format",
        &[
            "scientific notation formatting clause",
            "scientific notation formatting clause in a string variable",
            "default precision for fixed-point clause with int",
            "default precision for fixed-point clause with uint",
            "default precision for scientific notation",
            "default precision for scientific notation with int",
            "default precision for scientific notation with uint",
            "NaN support for scientific notation",
            "positive infinity support for scientific notation",
            "negative infinity support for scientific notation",
            "NaN support for decimal",
            "positive infinity support for decimal",
            "negative infinity support for decimal",
            "positive infinity support for fixed-point",
            "negative infinity support for fixed-point",
            "list support for string",
            "map support for string",
            "map support (all key types)",
            "dyntype support for scientific notation",
            "dyntype NaN/infinity support",
            "dyntype support for lists",
            "dyntype support for maps",
        ],
    ),
];

#[test]
fn the_conformance_suite_passes() {
    let Some(folder) = shared("standards/cel") else { return };
    let (mut counts, mut wrong) = (BTreeMap::new(), Vec::new());
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_none_or(|extension| extension != "textproto") {
            continue;
        }
        let file = Field::parse(&fs::read_to_string(path).unwrap());
        for (section, case) in
            file.all("section").flat_map(|section| section.all("test").map(move |case| (section, case)))
        {
            let place = format!("{}/{}", file.text_of("name"), section.text_of("name"));
            match judge(&place, case) {
                Ok(reason) => *counts.entry(reason).or_insert(0) += 1,
                Err(why) => {
                    wrong.push(format!("{place} {:?}: {}: {why}", case.text_of("name"), case.text_of("expr")))
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}\n{counts:?}", wrong.join("\n"));
    assert_eq!(
        counts,
        BTreeMap::from([(PASSES, 1649), (PROTOBUF, 125), (NEWER_FORMAT, 22), (AS_KUBERNETES, 8)])
    );
}

fn judge(place: &str, case: &Field) -> Result<&'static str, String> {
    if needs_protobuf(case) {
        return Ok(PROTOBUF);
    }
    let excuse = EXCUSED.iter().find(|excuse| excuse.1 == place && excuse.2.contains(&case.text_of("name")));
    match (run(case), excuse) {
        (Ok(()), None) => Ok(PASSES),
        (Ok(()), Some(_)) => Err("passes, but is excused".into()),
        (Err(_), Some(excuse)) => Ok(excuse.0),
        (Err(why), None) => Err(why),
    }
}

fn needs_protobuf(case: &Field) -> bool {
    let source = case.text_of("expr");
    let builds_a_message = source
        .split("google.protobuf.")
        .skip(1)
        .any(|rest| rest.trim_start_matches(char::is_alphanumeric).starts_with('{'));
    let package = case.text_of("container");
    let names_a_package = !package.is_empty()
        && case.all("bindings").any(|binding| binding.text_of("key").starts_with(package));
    builds_a_message || names_a_package || source.contains("TestAllTypes") || case.mentions("object_value")
}

struct Bindings<'a>(&'a Field);

impl<'a> Host<'a> for Bindings<'a> {
    fn root(&self, name: &str, runtime: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        let binding = self.0.all("bindings").find(|binding| binding.text_of("key") == name);
        let binding = binding.ok_or(Fault::Error("unbound"))?;
        Ok(value(binding.get("value").unwrap().get("value").unwrap(), runtime.arena()))
    }
}

fn run(case: &Field) -> Result<(), String> {
    let mut environment = Environment::default();
    for name in case
        .all("type_env")
        .map(|entry| entry.text_of("name"))
        .chain(case.all("bindings").map(|entry| entry.text_of("key")))
    {
        environment.declare_root(name.to_owned().leak(), Type::Dyn);
    }
    let (source, expects_error) = (case.text_of("expr"), case.get("eval_error").is_some());
    let compiled = if case.text_of("disable_check") == "true" {
        environment.compile_unchecked(source)
    } else {
        environment.compile(source)
    };
    let program = match compiled {
        Ok(program) => program,
        Err(error) => return if expects_error { Ok(()) } else { Err(error.message) },
    };
    let (scratch, bindings) = (Scratch::default(), Bindings(case));
    let runtime = Runtime::new(&scratch, &NoLookup, Budget::INLINE);
    let expected = case.get("value").map_or(Val::Bool(true), |expected| value(expected, runtime.arena()));
    match Activation::new(&environment, &bindings, &runtime).evaluate(&program) {
        Err(Fault::Error(_)) if expects_error => Ok(()),
        Ok(actual) if !expects_error && describe(actual) == describe(expected) => Ok(()),
        other => Err(format!("gave {other:?}")),
    }
}

fn value<'a>(message: &'a Field, arena: &'a Bump) -> Val<'a> {
    let field = &message.fields[0];
    let entry = |entry: &'a Field| {
        (value(entry.get("key").unwrap(), arena), value(entry.get("value").unwrap(), arena))
    };
    match field.name.as_str() {
        "null_value" => Val::Null,
        "bool_value" => Val::Bool(field.text() == "true"),
        "int64_value" => Val::Int(field.text().parse().unwrap()),
        "uint64_value" => Val::Uint(field.text().parse().unwrap()),
        "double_value" => Val::Double(field.text().parse().unwrap()),
        "string_value" => Val::String(field.text()),
        "bytes_value" => Val::Bytes(&field.bytes),
        "type_value" => Val::Type(Kind::named(field.text()).unwrap()),
        "list_value" => {
            Val::List(arena.alloc_slice_fill_iter(field.fields.iter().map(|item| value(item, arena))))
        }
        "map_value" => Val::Map(arena.alloc_slice_fill_iter(field.fields.iter().map(entry))),
        other => panic!("unknown kind of value: {other}"),
    }
}

/// Text that two values share only if their kinds agree too.
fn describe(value: Val<'_>) -> String {
    if let Some(map) = value.as_map() {
        return format!(
            "{:?}",
            map.iter().map(|(key, value)| (describe(key), describe(value))).collect::<BTreeMap<_, _>>()
        );
    }
    value.as_list().map_or_else(
        || format!("{value:?}"),
        |list| format!("{:?}", list.iter().map(describe).collect::<Vec<_>>()),
    )
}
