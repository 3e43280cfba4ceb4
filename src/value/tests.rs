use bumpalo::Bump;
use serde_json::json;

use super::*;

fn parsed(json: &[u8]) -> Result<String, ParseError> {
    let arena = Bump::new();
    Parser::default().parse(json, &arena, |value| value.without_duplicate_keys(&arena).to_string())
}

#[test]
fn objects_on_and_off_the_tape_read_alike() {
    let text = r#"{"a":{"b":{"c":1},"d":"x"},"e":[{"f":{}},[],{"g":[true,null,1.5]}],"h":{}}"#;
    let arena = Bump::new();
    let value = Value::parse(text, &arena).unwrap();
    assert_eq!(value.to_string(), text);
    assert_eq!(value.at(&["a", "d"]), Value::String("x"));
    assert_eq!(value.field("a").get("c"), None);
    assert_eq!(value.field("a").as_object().unwrap().len(), 2);
    assert_eq!(value, Document::copy_of(value).value());
    assert_eq!(value.to_json().to_string(), text);
}

#[test]
fn what_go_accepts_is_read_as_go_reads_it() {
    assert_eq!(parsed(b"{\"k\xff\xfe\":1}").unwrap(), "{\"k\u{fffd}\u{fffd}\":1}");
    assert_eq!(
        parsed(br#"["\ud800","\udc00x","\ud800\u0041"]"#).unwrap(),
        "[\"\u{fffd}\",\"\u{fffd}x\",\"\u{fffd}A\"]"
    );
    assert_eq!(
        parsed(br#"["\\ud800","\ud83d\ude00","\ud800"]"#).unwrap(),
        "[\"\\\\ud800\",\"😀\",\"\u{fffd}\"]"
    );
    assert_eq!(parsed(br#"{"a":1,"b":{"c":1,"c":2},"a":3}"#).unwrap(), r#"{"a":3,"b":{"c":2}}"#);
    assert_eq!(
        parsed(b"[1e999,9223372036854775807]").unwrap(),
        "[1.7976931348623157e+308,9223372036854775807]"
    );
    assert_eq!(parsed(b"[100000000000000000000,1e21,1e-7]").unwrap(), "[100000000000000000000,1e+21,1e-7]");
}

#[test]
fn each_lone_surrogate_is_replaced_on_its_own() {
    for lone in [r#""\ud800""#, r#""\udc00""#, r#""\udfff""#] {
        assert_eq!(parsed(lone.as_bytes()).unwrap(), "\"\u{fffd}\"", "{lone}");
    }
    assert_eq!(parsed(br#""\ud800\ud800""#).unwrap(), "\"\u{fffd}\u{fffd}\"");
    assert_eq!(parsed(br#""\ud800\ue000""#).unwrap(), "\"\u{fffd}\u{e000}\"");
}

#[test]
fn depth_is_limited_above_the_api_servers() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(parsed(nested(10_002).as_bytes()).unwrap(), nested(10_002));
    assert!(parsed(nested(MAX_DEPTH + 2).as_bytes()).unwrap_err().to_string().contains("nested too deeply"));
}

#[test]
fn broken_json_is_an_error() {
    for broken in ["", "{", r#"{"a":}"#, r#""\"#, r#""\u12"#, "[1,]", "-", "nul"] {
        assert!(parsed(broken.as_bytes()).is_err(), "{broken}");
    }
}

#[test]
fn equality_ignores_key_order_and_number_spelling() {
    let many = |keys: Vec<usize>| keys.into_iter().map(|key| (key.to_string(), key)).collect();
    let equal = |left: serde_json::Value, right| Document::from_json(&left) == Document::from_json(&right);
    assert!(equal(json!({"a": 1, "b": [2.0]}), json!({"b": [2], "a": 1.0})));
    assert!(equal(many((0..99).collect()), many((0..99).rev().collect())));
    assert!(!equal(many((0..99).collect()), many((1..100).rev().collect())));
    assert!(!equal(json!({"a": null}), json!({"b": null})));
}

#[test]
fn an_edit_shares_what_it_leaves_alone() {
    let arena = Bump::new();
    let before = Value::parse(r#"{"a":{"b":1},"c":2}"#, &arena).unwrap();
    let after = Value::from(before.as_object().unwrap().without("c", &arena).with("d", Value::Null, &arena));
    assert_eq!(after.to_string(), r#"{"a":{"b":1},"d":null}"#);
    assert!(after.field("a").same(before.field("a")));
    assert!(!after.same(before));
}

#[test]
fn go_json_sorts_keys_and_escapes_html() {
    let arena = Bump::new();
    let mut out = String::new();
    let json = json!({"b": "<\u{2028}€\n\u{1}", "a": 2.0});
    Value::from_json(&json, &arena).write_go_json(&mut out, &arena).unwrap();
    assert_eq!(out, r#"{"a":2,"b":"\u003c\u2028€\n\u0001"}"#);
}

#[test]
fn pointer_segments_round_trip() {
    assert_eq!(pointer::Segment("a/b~1").to_string(), "a~1b~01");
    assert_eq!(pointer::unescape("a~1b~01", &Bump::new()), "a/b~1");
}
