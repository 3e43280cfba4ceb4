use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{Data, Program};
use crate::expr::{Budget, Halt, NoLookup, Runtime, Scratch};
use crate::value::Document;

fn run(rules: &str, is_v1: bool, budget: Budget) -> Result<Vec<String>, String> {
    let library = ["package lib.sizes\nlimit := 3".to_owned()];
    let program =
        Program::compile(&format!("package any\n{rules}"), &library, is_v1).map_err(|it| it.to_string())?;
    let data = |json: Json| Data::new(Document::from_json(&json).value());
    let review =
        data(json!({"name": "web", "n": 2, "off": false, "none": null, "list": [1, 2, 3], "map": {"a": 1}}));
    let scratch = Scratch::default();
    let rt = Runtime::new(&scratch, &NoLookup, budget);
    let found = program.violations(&review, &data(json!({})), &rt).map_err(|fault| fault.to_string())?;
    Ok(found.iter().map(|it| it.to_string()).collect())
}

const HELPERS: &str = r#"
import future.keywords
import data.lib.sizes
r := input.review
absent { false }
yes(_) = true
pick(x) = "one" { x == 1 } { x == 11 }
pick(x) = {"n": x} { x == 2 }
grade(x) = "low" { x < 1 } else = "mid" { x < 5 } else = "high"
flag(x) = false { x } else { true }
by_name[k] = v { v := r.map[k] }
default fallback = 7
same(x, x) { true }
field(x) = x.a { true } else = 0
uneven := [{"a": 1}, {"b": 2}, {"a": 3, "b": 4}, {}]
each_a[x.a] { x := uneven[_] }
a_by_index[i] = x.a { x := uneven[i] }
only_a = x.a { x := uneven[_]; not x.b }
is_empty({})
starts(x, [x, _])
"#;

fn holds(body: &str) -> bool {
    let rules = format!("{HELPERS}violation[{{\"msg\": \"x\"}}] {{ {body} }}");
    !run(&rules, false, Budget::full()).unwrap_or_else(|error| panic!("{body}: {error}")).is_empty()
}

/// Each line but the first is a body.
#[track_caller]
fn assert_all_hold(bodies: &str) {
    let failing: Vec<_> = bodies.lines().skip(1).filter(|body| !holds(body)).collect();
    assert_eq!(failing, [""; 0]);
}

#[test]
fn statements_hold_as_in_opa() {
    let all = r#"
        not r.missing
        not r.missing.deeper[r.name]
        not r.missing == 1
        not absent
        not startswith(r.name, "x")
        not startswith(r.n, "x")
        not startswith(r.name, "x", true)
        not 4 in r.list
        not r.off; x := r.off; yes(x)
        not yes(r.off) == false
        not startswith(input.a, "x") with input as {"a": "b"}
        pick(11) == "one"; pick(2).n == 2; not pick(3)
        [grade(0), grade(3), grade(9)] == ["low", "mid", "high"]
        flag(false) == true; flag(true) == false
        by_name == {"a": 1}; fallback == 7; sizes.limit == 3; data.lib.sizes.limit == 3
        1 + 2 * 3 - 4 / 2 == 5; (1 + 2) * 3 == 9; 7 % 4 == 3; 1 / 2 == 0.5; 2 - -1 == 3
        {1, 2} - {2} == {1}; {1} | {2} == {1, 2}; {1, 2} & {2} == {2}; count(set()) == 0
        1024 * 1024 * 1024 * 1024 * 1024 * 1024 * 1000 > 1000000000000000000000
        [(x * 2) | x := r.list[_]] == [2, 4, 6]; [r.list[i] | r.list[i] > 1] == [2, 3]
        {k: (v + 1) | some k, v in r.map} == {"a": 2}; count([1 | r.list[_]]) == 3
        count([x | x := r.name[_]]) == 0; count([x | x := r.none[_]]) == 0; count([x | x := r.missing[_]]) == 0
        count([x | some x in r.name]) == 0; count([x | some x in r.none]) == 0
        every x in r.list { x > 0 }; every x in [] { false }
        0, 1 in r.list; (1 in r.list) == true
        any([false, true]); all([]); not all({true, false})
        to_number("007") == 7; to_number(".5") == 0.5; to_number("1e3") == 1000; not to_number("1Gi")
        re_match(`^\w{1,63}$`, r.name); not regex.match(`^\d$`, "٣"); not regex.match("(", "x")
        regex.split("", "ab") == ["a", "b"]; regex.split(",", "a,") == ["a", ""]
        regex.replace("ab", "(a)", "${1}x") == "axb"; regex.find_n("[a-z]", "abc", 2) == ["a", "b"]
        split("a/b", "/", parts); parts[1] == "b"; [_, b] := split("a/b", "/"); b == "b"
        sprintf("%v %v %v", [{"a"}, ["b", 1], {"k": "v"}]) == `{"a"} ["b", 1] {"k": "v"}`
        sprintf("%v and %v", [1]) == "1 and %!v(MISSING)"; sprintf("%d", ["a"]) == "%!d(string=a)"
        sprintf("%v", [1, "b"]) == "1%!(EXTRA string=b)"; sprintf("%s %v", [true, set()]) == "true set()"
        "a\"\n\\" == concat("", [`a"`, "\n", `\`]); r["name"] == "web"
        walk(r.map, [path, value]); path == ["a"]; value == 1
        x = y; y = 1; x == 1
        "1" > 2; null < false; r.n == 2.0
        object.get(r, ["map", "a"], 0) == 1; substring("abc", 1, -1) == "bc"; substring("abc", 5, 1) == ""
        yaml.unmarshal("a: [1]") == {"a": [1]}; time.clock([0, "Local"]) == [0, 0, 0]
        same(1, 1); not same(1, 2); field(r.map) == 1; field(r) == 0
        r.none; r.none == null; r.off = false; object.get(r, "none", 1) == null
        sprintf("%s|%+v|%5.2f|%-3s|%03d|%q|%", [1, [], 1.5, "a", 7, true]) == `%!s(int=1)|[]| 1.50|a  |007|"true"|%!(NOVERB)`
        glob.match("a*", [], "a/b"); not glob.match("a*", [], "a.b"); glob.match("a*", null, "a.b")
        glob.match("**:{v1,v[2-3]}", [":", "/"], "a/b:v3"); not glob.match("*:?", [":", "/"], "a/b:c")
        glob.match(glob.quote_meta("[a]*"), [], "[a]*"); glob.match("[!a]b", [], "cb")
        net.cidr_intersects("10.0.0.0/8", "10.1.0.0/16"); startswith(crypto.sha256(""), "e3b0c442")
        t := time.parse_rfc3339_ns("2024-01-31T10:20:30.5+01:00"); t == 1706692830500000000; t < time.now_ns()
        t := time.parse_ns("2006-01-02", "2024-01-31"); time.weekday(t) == "Wednesday"; time.date(time.add_date(t, 0, 1, 0)) == [2024, 3, 2]
        time.diff(time.parse_ns("RFC3339", "1971-01-01T00:00:00Z"), time.parse_duration_ns("1s")) == [0, 11, 30, 23, 59, 59]
        time.now_ns() == time.now_ns(); time.now_ns(now); now > 0
        print("nothing", r.missing)"#;
    assert_all_hold(all);
}

#[test]
fn statements_are_undefined_as_in_opa() {
    let all = r#"
        not startswith(r.missing, "x")
        not yes(absent)
        not yes([r.missing])
        not count(r.missing) == 0
        not r.missing != 1
        not 1 in r.missing
        not r.map[r.missing]
        x := r.missing in r.list
        r.name + 1
        r.none * 2 > 0
        1 / 0
        r.list - {1}
        r.list & {1}
        count(r.n) >= 0
        every x in r.missing { true }"#;
    let holding: Vec<_> = all.lines().skip(1).filter(|body| holds(body)).collect();
    assert_eq!(holding, [""; 0]);
}

#[test]
fn a_head_that_is_undefined_once_keeps_its_other_results() {
    assert_all_hold(
        r#"
        each_a == {1, 3}; a_by_index == {0: 1, 2: 3}; only_a == 1
        [[[1], 2][_][_] | true] == [1]"#,
    );
    let rule = r#"violation[{"msg": x.name}] { x := [input.review, {}][_] }"#;
    assert_eq!(run(rule, false, Budget::full()).unwrap(), ["web"]);
}

#[test]
fn variables_are_bound_as_in_opa() {
    assert_all_hold(
        r#"
        [a | {"a": a} := uneven[_]] == [1]; [a | uneven[_] = {"a": a}] == [1]
        [a | some {"a": a} in uneven] == [1]; [a | walk(uneven, [_, {"a": a}])] == [1]
        all_of := {x | x := uneven[_]}; [a | all_of[{"a": a, "b": _}]] == [3]; [b | all_of[{"b": b}]] == [2]
        is_empty({}); not is_empty(r.map); starts(1, [1, 2]); not starts(2, [1, 2])
        i := 1; [i | some i; r.list[i]] == [0, 1, 2]; [i | some i in r.list] == r.list
        [fallback | some fallback; r.map[fallback]] == ["a"]
        [path | [path, _] := walk(r.map)] == [[], ["a"]]; not walk(r.list, [[0], 2])
        found := [x | x = r.list[_]]; x := 1; found == r.list
        x := -r.n; x == -2"#,
    );
}

#[test]
fn libraries_of_one_package_that_regorus_would_mix_up_are_refused() {
    for (first, second, reason) in [
        ("f(1) = 1", "f(2) = 2", "all definitions of `f` in one library"),
        ("import input.a as x", "import input.b as x", "imports something else as `x`"),
    ] {
        let libraries = [first, second].map(|rules| format!("package lib.shared\n{rules}"));
        let error = Program::compile("package any\nviolation[1] { false }", &libraries, false).err().unwrap();
        assert!(error.library == Some(1) && error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn decimals_and_units_are_those_of_opa() {
    assert_all_hold(
        r#"
        to_number("2.01") * 1000 == 2010; 0.1 + 0.2 == 0.3; 0.3 / 0.1 == 3; 1 / 3 * 3 == 1
        units.parse("700m") == 0.7; units.parse("1.1k") == 1100; units.parse("1mi") == 1048576; units.parse("1M") == 1e6
        units.parse_bytes("1.9") == 1; units.parse_bytes("1.5GB") == 1500000000; units.parse_bytes("1KiB") == 1024
        not units.parse("10n"); not units.parse_bytes("10b"); not units.parse("Ki"); not units.parse("1e99999999")"#,
    );
}

#[test]
fn messages_are_formatted_as_by_go() {
    assert_all_hold(
        r#"
        sprintf("%[2]v %[1]v %v", ["a", "b"]) == "b a b"; sprintf("%[3]v", [1]) == "%!v(BADINDEX)"
        sprintf("%v", [{"b": set(), "a": [null, "c"]}]) == `{"a": [null, "c"], "b": set()}`
        sprintf("%03d %+d %+v %x %T %#v", [-7, 3, 3, -255, 1, "a"]) == `-07 +3 3 -ff int "a"`
        sprintf("%f %e %g %v", [1.5, 1.5, 1.5, 1234567.5]) == "1.500000 1.500000e+00 1.5 1.2345675e+06"
        sprintf("%.1f%%", [99.44]) == "99.4%" "#,
    );
}

#[test]
fn functions_give_the_results_of_opa() {
    assert_all_hold(
        r#"
        count("é😀") == 2; upper("ßé") == "ßÉ"; lower("ΑΣ") == "ασ"; not indexof("a", ""); trace("a") == true
        strings.replace_n({"a": "b", "b": "c"}, "abé") == "bcé"; strings.replace_n({"": "-"}, "ab") == "-a-b-"
        semver.compare("v1.2.3", "1.10.0") == -1; semver.compare("1.0.0+a", "1.0.0+b") == 0; not semver.is_valid("1.2")
        json.remove({"a": 1, "b/c": 2, "d": 3}, ["/a", "b~1c"]) == {"d": 3}; json.filter(r, {"/map/a"}) == {"map": r.map}
        json.marshal("<") == `"\u003c"`; urlquery.encode("~*") == "~%2A"; base64.decode("YQ==\n") == "a"
        time.parse_duration_ns("1h2d3m") == time.parse_duration_ns("49h3m"); not time.parse_duration_ns("d")
        glob.match("a/**/b", ["/"], "a/b"); not glob.match("a/*/b", ["/"], "a/b")
        array.flatten([[1], 2, [[3]]]) == [1, 2, [3]]; startswith(crypto.sha1("a"), "86f7e437")"#,
    );
}

#[test]
fn a_bracket_that_starts_a_line_starts_a_statement() {
    assert!(holds(
        "r.name\n(r.n - 1) > 0\nx := r.list\n[a, _, _] := x\ny := [\n[a],\n(2)\n]\nz :=\n[[1], 2]\ny == z"
    ));
}

#[test]
fn every_body_of_a_rule_counts() {
    let chained = r#"violation[{"msg": m}] { m := "a" } { false; m := "b" }
        { m := "c" }"#;
    assert_eq!(run(chained, false, Budget::full()).unwrap(), ["a", "c"]);
    let v1 = r#"violation contains {"msg": sprintf("%d", [n])} if { some n in input.review.list; not small(n) }
        small(n) if n < 2"#;
    assert_eq!(run(v1, true, Budget::full()).unwrap(), ["2", "3"]);
    assert_eq!(run(&format!("import rego.v1\n{v1}"), false, Budget::full()).unwrap(), ["2", "3"]);
}

#[test]
fn what_cannot_run_is_refused_by_name_and_line() {
    for (body, reason) in [
        ("http.send({})", "line 4: usher does not support `http.send`"),
        ("external_data({})", "external data providers"),
        ("opa.runtime().env", "undefined function `opa.runtime`"),
        ("usher.inventory(1)", "undefined function `usher.inventory`"),
        ("data.other.x", "not data.other"),
        ("count(1, 2, 3)", "`count` takes 1 argument(s), not 3"),
        ("unknown > 1", "line 4: "),
        ("1 +", "line 5: "),
        ("data.inventory.cluster", "data.inventory cannot be looked up without a cluster"),
    ] {
        let error =
            run(&format!("violation[{{\"msg\": \"x\"}}] {{\ntrue\n{body}\n}}"), false, Budget::full())
                .unwrap_err();
        assert!(error.contains(reason), "{body}: {error}");
    }
    assert!(run("deny { true }", false, Budget::full()).unwrap_err().contains("no rule called `violation`"));
    assert!(run("violation[1] { true }", false, Budget::full()).unwrap_err().contains("no text in `msg`"));
}

#[test]
fn a_runaway_meets_the_budget() {
    let halt = |body: &str, budget| {
        run(&format!("violation[{{\"msg\": \"x\"}}] {{ {body} }}"), false, budget).unwrap_err()
    };
    let small = Budget { memory: 2 << 20, ..Budget::full() };
    let endless = "r := numbers.range(1, 1000); r[_] + r[_] + r[_] < 0";
    assert_eq!(halt(endless, Budget::INLINE), Halt::Fuel.to_string());
    assert_eq!(
        halt(endless, Budget::until(Instant::now() + Duration::from_millis(50))),
        Halt::Deadline.to_string()
    );
    let doubled: String = (0..40).map(|n| format!("; s{} := concat(\"\", [s{n}, s{n}])", n + 1)).collect();
    let nested: String = (0..28).map(|n| format!("; s{} := [s{n}, s{n}]", n + 1)).collect();
    for body in [
        "numbers.range(1, 1000000000000)",
        "r := numbers.range(1, 1000); [[a, b] | a := r[_]; b := r[_]]",
        &format!("s0 := \"x\"{doubled}"),
        &format!("s0 := \"x\"{nested}; json.marshal(s28)"),
    ] {
        assert_eq!(halt(body, small), Halt::Memory.to_string(), "{body}");
    }
}
