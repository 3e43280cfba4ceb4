//! Tests of what the conformance suite and the API server cannot show: refusals, limits and lookups.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::{Strategy, prop_assert, prop_oneof};
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::node::Node;
use super::*;
use crate::expr::{Budget, Eval, Fault, Halt, Lookup, LookupError, Query, Runtime, Scratch, Wait};
use crate::value::{Document, Value};

const POD: &str = r#"{"metadata": {"name": "web"}, "spec": {"containers": [{"name": "a"}, {"name": "b"}]}}"#;

/// Answers everything alike, but for the name `missed`, and remembers what it was asked.
#[derive(Default)]
struct Recorder(RefCell<Vec<String>>);

impl Lookup for Recorder {
    fn fetch(&self, query: &Query<'_>, _: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        self.0.borrow_mut().push(format!("{query:?}"));
        if let Query::Global { name: "missed", .. }
        | Query::Api { path: "/apis/authorization.k8s.io/v1/subjectaccessreviews", .. } = query
        {
            return Err(Halt::Miss.into());
        }
        let answer = br#"{"n": 1, "resources": [{"name": "jobs/status", "kind": "Job"}, {"name": "jobs", "kind": "Job"}]}"#;
        Ok(Arc::new(Document::parse(answer).unwrap()))
    }
}

fn environment() -> Environment {
    let mut environment = Environment::with_roots(&["object"]);
    environment.declare_authorizer();
    environment
}

/// The result as JSON, or the fault.
fn run_in(environment: &Environment, lookup: &Recorder, source: &str) -> String {
    let program = environment.compile(source).unwrap();
    let scratch = Scratch::default();
    let runtime = Runtime::new(&scratch, lookup, Budget::INLINE);
    let roots = [
        ("object", Value::parse(POD, runtime.arena()).unwrap().into()),
        ("authorizer", authorizer(Value::Null, &runtime)),
    ];
    Activation::new(environment, &roots, &runtime)
        .json(&program)
        .map_or_else(|fault| format!("{fault:?}"), |json| json.to_string())
}

fn run(source: &str) -> String {
    run_in(&environment(), &Recorder::default(), source)
}

fn last_query(environment: &Environment, source: &str) -> String {
    let lookup = Recorder::default();
    let result = run_in(environment, &lookup, source);
    lookup.0.take().pop().unwrap_or(result)
}

#[test]
fn yaml_with_aliases_is_not_parsed_on_the_small_budget() {
    assert_eq!(run("yaml.parse('[a, a]')"), r#"["a","a"]"#);
    assert_eq!(run("yaml.parse('[&x a, *x]')"), "Halt(Memory)");
}

#[test]
fn an_alias_is_the_function_that_it_stands_for() {
    let mut namespaced = environment();
    namespaced.set_namespace("shop");
    assert!(
        last_query(&namespaced, "resource.get('v1', 'pods', 'b')")
            .contains(r#"namespace: "shop", name: "b""#)
    );
    assert!(last_query(&environment(), "http.client('ca').get('u')").contains(r#"ca_bundle: "ca""#));
    assert_eq!(run("hash.md5('')"), r#""d41d8cd98f00b204e9800998ecf8427e""#);
    assert_eq!(
        run("['system:serviceaccount:a:b'].map(user, user.parseServiceAccount(user).Name)"),
        r#"["b"]"#
    );
    for (alias, name) in library::ALIASES.into_iter().filter(|(_, name)| *name != "generator.Apply") {
        assert!(!library::named(name).is_empty(), "{alias}");
    }
}

#[test]
fn regular_expressions_extract_and_replace() {
    for (source, result) in [
        (r"regex.replace('a=1,b=2', '(\\w)=(\\d)', r'\2$1\\\1')", r#""1$1\\a,2$1\\b""#),
        ("regex.replace('aaa', 'a', 'b', 2) + regex.replace('a', 'a', 'b', 0)", r#""bbaa""#),
        ("regex.replace('aéa', 'a', '', -1)", r#""é""#),
        (r"regex.replace('a', 'a', r'\1')", r#"Error("the regular expression has no group 1")"#),
        ("regex.extract('x-12', '-([0-9]+)').value()", r#""12""#),
        ("regex.extract('x-', '-([0-9]*)').hasValue()", "false"),
        ("regex.extractAll('a1 b c3', '[a-z]([0-9]?)')", r#"["1","3"]"#),
        ("regex.extractAll('a1 b', '[a-z]')", r#"["a","b"]"#),
    ] {
        assert_eq!(run(source), result, "{source}");
    }
    assert!(run(r"regex.replace('a', 'a', r'\é')").contains("followed by a digit"));
    assert!(run("regex.extract('ab', '(a)(b)')").contains("more than one"));
}

#[test]
fn json_is_written_as_go_writes_it() {
    assert_eq!(run(r#"json.marshal({'b': [1, 2.0], 'a': '<'}) == r'{"a":"\u003c","b":[1,2]}'"#), "true");
}

#[test]
fn gzip_inflates_only_as_far_as_the_budget_allows() {
    let inflated_size = |packed: &[u8]| {
        let (scratch, environment, lookup) = (Scratch::default(), environment(), Recorder::default());
        let program = environment
            .compile("size(gzip.decompress(gzip.decompress(object) == 'a' ? gzip.compress('abc') : object))");
        let (program, roots) = (program.unwrap(), [("object", Val::Bytes(packed))]);
        let runtime = Runtime::new(&scratch, &lookup, Budget { memory: 4 << 20, ..Budget::full() });
        format!("{:?}", Activation::new(&environment, &roots, &runtime).evaluate(&program))
    };
    let packed = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    assert_eq!(inflated_size(&packed("a")), "Ok(Int(3))");
    assert_eq!(inflated_size(&packed(&"b".repeat(1 << 20)).repeat(64)), "Err(Halt(Memory))");
    assert!(inflated_size(b"this is plain text").contains("gzip: invalid"));
}

#[test]
fn refusals_say_where_and_why() {
    let error = environment().compile("'é' != '' &&\n  'é' == objcet.kind").unwrap_err();
    let expected = "ERROR: <input>:2:10: undeclared reference to 'objcet' (did you mean 'object'?)\n |   'é' == objcet.kind\n | .........^";
    assert_eq!(error.to_string(), expected);
    for (source, message) in [
        ("variables.absent", "undeclared reference to 'variables.absent'"),
        ("object.kind.startswith('a')", "(did you mean 'startsWith'?)"),
        ("resource.Gett('v1')", "(did you mean 'resource.Get'?)"),
        (
            "object.kind.startsWith('a', 1)",
            "no matching overload for 'startsWith' applied to 'dyn.(string, int)'",
        ),
        ("size(object) + 'a'", "no matching overload for '_+_' applied to '(int, string)'"),
        ("object.?a && true", "expected type 'bool' but found 'optional(dyn)'"),
        ("[1].all(n, n.field)", "type 'int' does not support field selection"),
        ("object.all(a.b, true)", "argument must be a simple name"),
        ("has(object)", "invalid argument to has() macro"),
        ("object.kind.matches('(')", "invalid matches argument"),
        ("JSONPatch{op: 1}", "expected type of field 'op' is 'string'"),
        ("Pod{}", "undeclared reference to 'Pod'"),
        ("1 +", "Syntax error"),
    ] {
        let error = environment().compile(source).unwrap_err();
        assert!(error.message.contains(message), "{source}: {error}");
    }
    assert!(environment().compile_as("'yes'", &Type::BOOL).is_err());
    assert!(environment().compile_as("object.enabled", &Type::BOOL).is_ok());
}

#[test]
fn a_halt_is_never_absorbed() {
    for pattern in [
        "MISS || true",
        "MISS && false",
        "[1, 2].all(n, n == 1 && MISS)",
        "[1, 2].exists(n, n == 2 || MISS)",
        "MISS.?a.orValue(true)",
        "has(MISS.a)",
        "cel.bind(unused, MISS, true)",
        "authorizer.path('/').check('get').errored()",
    ] {
        assert_eq!(run(&pattern.replace("MISS", "globalContext.Get('missed')")), "Halt(Miss)", "{pattern}");
    }
    assert_eq!(run("object.absent || true"), "true");
    assert_eq!(run("cel.bind(unused, object.absent, true)"), "true");
    assert_eq!(run("object.absent"), r#"Error("no such key: absent")"#);
}

#[test]
fn runaway_work_and_memory_halt() {
    let doubled = |seed: &str, step: &str, end: &str| {
        format!("cel.bind(x, {seed}, {}{end}{}", format!("cel.bind(x, {step}, ").repeat(60), ")".repeat(61))
    };
    for source in [
        "lists.range(1000).all(a, lists.range(1000).all(b, true)) || true".into(),
        "lists.range(9223372036854775807)".into(),
        doubled("'a'", "x + x", "x"),
        doubled("[1]", "x + x", "x"),
        doubled("[1]", "[x, x]", "x"),
        doubled("[1]", "[x, x]", "x == x"),
        doubled("[1]", "[x, x]", "x.flatten(99)"),
        doubled("[1]", "[x, x]", "'%s'.format([x])"),
        doubled("'aa'", "x.replace('a', x)", "x"),
        "random('(((a+)+)+)+') == '' || true".into(),
    ] {
        assert!(run(&source).starts_with("Halt("), "{source}");
    }
}

#[test]
fn deep_expressions_are_refused_or_run() {
    let shapes =
        [("(", ")"), ("[", "]"), ("-(", ")"), ("", " + 1"), ("", ".a"), ("true ? 1 : ", ""), ("{1: ", "}")];
    for (before, after) in shapes {
        let nested = |depth| format!("{}object{}", before.repeat(depth), after.repeat(depth));
        assert!(environment().compile(&nested(5_000)).is_err(), "{before}{after}");
        run(&nested(240));
    }
    assert!(environment().compile(&" ".repeat(100_001)).unwrap_err().message.contains("longer than"));

    let mut chained = environment();
    chained.declare_variable("v0", "object").unwrap();
    let mut link = |n: usize| {
        chained.declare_variable(&format!("v{n}"), &format!("[1].map(n, variables.v{})[0]", n - 1))
    };
    let refused = (1..1000).find(|n| link(*n).is_err()).unwrap();
    assert_eq!(run_in(&chained, &Recorder::default(), &format!("variables.v{}", refused - 1)), run("object"));
}

#[test]
fn roots_and_variables_are_computed_once_and_only_when_read() {
    struct Counter(Cell<i64>);
    impl<'a> Host<'a> for Counter {
        fn root(&self, _: &str, _: &Runtime<'a>) -> Eval<'a, Val<'a>> {
            Ok(Val::Int(self.0.replace(self.0.get() + 1)))
        }
        fn call(&self, _: &str, arguments: &[Val<'a>], runtime: &Runtime<'a>) -> Eval<'a, Val<'a>> {
            if arguments[0].as_str() == Some("next") {
                self.root("", runtime)
            } else {
                Err(Fault::Error("unused"))
            }
        }
    }
    let mut environment = Environment::with_roots(&["unread", "root"]);
    environment.declare_function("counter.Take(string): int").unwrap();
    environment.declare_variable("broken", "counter.Take('else')").unwrap();
    environment.declare_variable("taken", "['next'].map(word, counter.Take(word))[0]").unwrap();
    let program =
        environment.compile("[7].map(n, [root, variables.taken, root, variables.taken, n])[0]").unwrap();
    let (scratch, lookup, counter) = (Scratch::default(), Recorder::default(), Counter(Cell::new(0)));
    let runtime = Runtime::new(&scratch, &lookup, Budget::INLINE);
    assert_eq!(
        Activation::new(&environment, &counter, &runtime).json(&program).unwrap().to_string(),
        "[0,1,0,1,7]"
    );
}

#[test]
fn constants_are_folded_but_not_the_clock() {
    let mut environment = environment();
    environment.declare_variable("allowed", "['a'] + ['B'.lowerAscii()]").unwrap();
    let is_folded = |source| matches!(environment.compile(source).unwrap().node, Node::Constant(_));
    assert!(is_folded("'b' in variables.allowed && quantity('1Ki').isGreaterThan(quantity('1k'))"));
    assert!(!is_folded("time.now()") && !is_folded("random()") && !is_folded("1 / 0"));
}

#[test]
fn kyvernos_libraries() {
    for (source, expected) in [
        (
            "[image('nginx').registry(), image('nginx').repository(), image('nginx').identifier()]",
            r#"["index.docker.io","library/nginx","latest"]"#,
        ),
        (
            "[image('a.io:5000/b/c:1').registry(), parseImageReference('a.io/bb:1').tag()]",
            r#"["a.io:5000","1"]"#,
        ),
        ("image('web:1@sha256:' + sha256('')).containsDigest()", "true"),
        ("['', 'Web', 'a', 'web:', 'web@sha256:1'].exists(text, isImage(text))", "false"),
        ("parseServiceAccount('system:serviceaccount:shop:web')", r#"{"Name":"web","Namespace":"shop"}"#),
        ("parseServiceAccount('alice').Name", r#""""#),
        (
            "[md5('a'), sha1('a')]",
            r#"["0cc175b9c0f1b6a831c399e269772661","86f7e437faa5a7fce15d1ddcb9eaeaea377667b8"]"#,
        ),
        ("[math.round(10.125, 2), math.round(12345.6, -2)] == [10.13, 12300.0]", "true"),
        ("random('[a-c]{5}').matches('^[a-c]{5}$') && random().matches('^[0-9a-z]{8}$')", "true"),
        ("listObjToMap(object.spec.containers, [{'v': 1}, {}], 'name', 'v')", r#"{"a":1,"b":null}"#),
        ("type(json.unmarshal('{\"a\": [5]}').a[0]) == double && yaml.parse('a: yes').a", "true"),
        (
            "time.toCron(time.truncate(timestamp('2025-01-02T15:45:27Z'), duration('30m')))",
            r#""30 15 2 1 4""#,
        ),
        ("time.now() > timestamp('2025-01-01T00:00:00Z')", "true"),
        ("jsonpatch.escapeKey('a/b~c')", r#""a~1b~0c""#),
        (
            "Object{spec: Object.spec{?absent: object.?absent, name: object.metadata.name}}",
            r#"{"spec":{"name":"web"}}"#,
        ),
        (
            "[JSONPatch{op: 'add', path: '/a', value: [b'hi', 1u]}]",
            r#"[{"op":"add","path":"/a","value":["aGk=",1]}]"#,
        ),
    ] {
        assert_eq!(run(source), expected, "{source}");
    }
}

/// kube-apiserver 1.34 does not yet take these in a new policy.
#[test]
fn the_lists_extension() {
    for (source, expected) in [
        ("['b', 'B', 'a'].sort()", r#"["B","a","b"]"#),
        ("['cc', 'a', 'bb'].sortBy(text, text.size())", r#"["a","cc","bb"]"#),
        ("[1, 2, 1, 3].distinct().reverse()", "[3,2,1]"),
        ("lists.range(4).slice(1, 3)", "[1,2]"),
        ("[[[[1]], [[2, 3]]].flatten(), [[[1]], [[2, 3]]].flatten(2)]", "[[[1],[2,3]],[1,2,3]]"),
        ("[1].slice(0, 2)", r#"Error("cannot slice(0, 2), list is length 1")"#),
        ("[1, 'a'].sort()", r#"Error("list elements must have the same type")"#),
    ] {
        assert_eq!(run(source), expected, "{source}");
    }
}

#[test]
fn certificates_are_decoded() {
    let samples: serde_json::Value =
        serde_json::from_str(include_str!("../../../tests/it/jmespath/input.json")).unwrap();
    let lifetime = "timestamp(cert.NotAfter) > timestamp(cert.NotBefore) && cert.PublicKey.E == 65537";
    assert_eq!(run(&format!("cel.bind(cert, x509.decode({}), {lifetime})", samples["rsa"])), "true");
    assert!(run("x509.decode('nothing')").contains("no PEM block"));
}

#[test]
fn lookups_ask_what_the_expression_says() {
    let (cluster, mut namespaced) = (environment(), environment());
    namespaced.set_namespace("shop");
    for (environment, source, expected) in [
        (&cluster, "resource.Get('v1', 'pods', 'a', 'b')", r#"resource: "pods", namespace: "a", name: "b""#),
        (&cluster, "resource.Get('v1', 'pods', 'a', '')", "name is required"),
        (&cluster, "resource.List('v1', 'pods', '', {'a': 'b', 'c.io/d': ''})", r#"selector: "a=b,c.io/d=""#),
        (&cluster, "resource.List('v1', 'pods', '', {'a': 'b,c'})", "invalid label"),
        (
            &cluster,
            "resource.List(resource.ToGVR('batch/v1', 'Job'), 'a')",
            r#""batch/v1", resource: "jobs", namespace: "a""#,
        ),
        (&cluster, "resource.Post('a.io/v1', 'b', '../c', {})", "/apis/a.io/v1/namespaces/..%2Fc/b"),
        (&cluster, "resource.Post('v1', '..', {})", "cannot be part of an API path"),
        (&namespaced, "resource.Get('v1', 'pods', 'shop', 'b')", r#"namespace: "shop", name: "b""#),
        (&namespaced, "resource.Get('v1', 'pods', 'shop')", r#"namespace: "shop", name: "shop""#),
        (&namespaced, "resource.List('v1', 'pods', 'shop')", r#"namespace: "shop", name: """#),
        (&namespaced, "resource.Get('v1', 'pods', 'b')", r#"namespace: "shop", name: "b""#),
        (&namespaced, "resource.Post('v1', 'pods', {})", "/api/v1/namespaces/shop/pods"),
        (
            &cluster,
            "http.Client('ca').Post('u', [1], {'h': 'v'})",
            r#"headers: {"h":"v"}, body: [1], ca_bundle: "ca""#,
        ),
        (&cluster, "http.Get('u', {'h': 'v'})", r#"method: "GET", url: "u", headers: {"h":"v"}, body: null"#),
        (&cluster, "image.GetMetadata('web')", r#"reference: "web""#),
        (&cluster, "globalContext.Get('a', 'b')", r#"name: "a", projection: "b""#),
    ] {
        let asked = last_query(environment, source);
        assert!(asked.contains(expected), "{source}: {asked}");
    }
    assert!(namespaced.compile("resource.Get('v1', 'pods', 'bank', 'b')").is_err());
}

/// Expressions glued together from parts that fit no type, and from scraps of syntax.
fn any_source() -> impl Strategy<Value = String> {
    const LEAVES: &[&str] = &[
        "object",
        "object.spec.containers",
        "null",
        "true",
        "0",
        "-1",
        "3",
        "9223372036854775807",
        "-9223372036854775808",
        "18446744073709551615u",
        "0.5",
        "1e308",
        "(0.0/0.0)",
        "''",
        "'é-%s/%e'",
        "'1.0.0'",
        "'-1e-9'",
        "'a://[é]:%'",
        "'+00:00'",
        "b'\\xff'",
        "[]",
        "['é', 1]",
        "{}",
        "optional.none()",
        "timestamp(-62135596800)",
        "timestamp(253402300799)",
        "duration('-2562047h')",
        "quantity('9e99')",
        "url('a://b/%2f?c')",
        "cidr('::/0')",
        "semver('1.0.0-a')",
        "format.dns1123LabelPrefix()",
        "format.datetime()",
    ];
    const SCRAPS: &[&str] = &[
        "(", ")", "[", "]", "{", "}", ".", "?", ":", ",", "'", "\"", "\'\'\'", "`", "\\", "\\u", "\\x",
        "\\U0", "\\3", "r", "b", "0x", "1e", "u", "-", "!", "é", "\n", "//", "in", "has", "||", "d800", "9",
    ];
    let call = (select(library::declarations()), vec(select(LEAVES), 4)).prop_map(|(function, leaves)| {
        let signature::Signature { name, is_method, parameters, .. } = function.signature;
        let arguments: Vec<_> =
            leaves.iter().take(parameters.len()).map(|leaf| format!("dyn({leaf})")).collect();
        match arguments.as_slice() {
            [receiver, rest @ ..] if is_method => format!("{receiver}.{name}({})", rest.join(", ")),
            [left, right] if name.starts_with('_') => format!("{left} {} {right}", name.trim_matches('_')),
            _ => format!("{}({})", name.trim_matches('_'), arguments.join(", ")),
        }
    });
    prop_oneof![3 => call, 1 => vec(prop_oneof![1 => select(LEAVES), 4 => select(SCRAPS)], 0..10).prop_map(|parts| parts.concat())]
}

#[test]
fn no_expression_panics() {
    let (environment, lookup) = (environment(), Recorder::default());
    let check = |source: String| {
        match environment.compile(&source) {
            Ok(_) => drop(run_in(&environment, &lookup, &source)),
            Err(error) => prop_assert!(error.to_string().starts_with("ERROR")),
        }
        Ok(())
    };
    let config = Config { failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    runner.run(&any_source(), check).unwrap();
}

#[test]
fn a_chain_of_presence_tests_means_what_its_parts_do() {
    let values =
        ["{}", "{'a': null}", "{'a': [1]}", "{'a': {}}", "{'a': {'b': {}}}", "{'a': {'b': {'c': 1}}}"];
    let chains =
        ["has(x.a) & has(x.a.b) & has(x.a.b.c)", "has(x.a.b) & has(x.a.b.c)", "has(x.a) & has(x.a.b.c)"];
    for (value, chain) in values.iter().flat_map(|value| chains.map(|chain| (value, chain))) {
        // `object` keeps the whole from being worked out at once, and a constant keeps its neighbours apart.
        let with = |chain: &str, operator| {
            run(&format!("[dyn({value})].map(x, [{}, object != null])", chain.replace('&', operator)))
        };
        assert_eq!(with(chain, "&&"), with(chain, "&& true &&"), "{chain} of {value}");
        let negated = chain.replace("has", "!has");
        assert_eq!(with(&negated, "||"), with(&negated, "|| false ||"), "{negated} of {value}");
    }
}
