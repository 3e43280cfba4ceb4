//! Reading, locating and writing YAML.

use serde_json::{Value as Json, json};

use super::*;

fn refusal(text: &str) -> String {
    let error = parse(text).unwrap_err();
    format!("{error} ({})", error.help.unwrap_or_default())
}

#[test]
fn reads_the_scalars_of_yaml_1_1() {
    let text =
        "[yes, Off, 'no', ~, 0644, 0o17, 0x1F, -0b11, 1_000, 089, 1.0, 1e3, .5, 1.2.3, 2024-01-02, 1:30,
        +inf, 1e999, !!str 1, !!int '2', !!binary aGk=, 18446744073709551615]";
    let expected = json!([
        true,
        false,
        "no",
        null,
        420,
        15,
        31,
        -3,
        1000,
        89,
        1,
        1000,
        0.5,
        "1.2.3",
        "2024-01-02",
        "1:30",
        "+inf",
        "1e999",
        "1",
        2,
        "hi",
        u64::MAX
    ]);
    assert_eq!(parse_one(text).unwrap(), expected);
    assert_eq!(parse_one("on: 1\n80: a\nb:").unwrap(), json!({"true": 1, "80": "a", "b": null}));
}

#[test]
fn skips_empty_documents_and_reads_json_streams() {
    assert_eq!(parse("---\n# a\n---\r\na: |\r\n  x\r\n...\n---\n").unwrap(), [json!({"a": "x\n"})]);
    assert_eq!(parse("{\"a\":1}\n{\n\t\"b\":2}").unwrap(), [json!({"a": 1}), json!({"b": 2})]);
}

#[test]
fn merges_and_notes_repeated_keys() {
    let text = "a: &a {x: 1, z: 1}\nb: {<<: [*a, {x: 9, w: 9}], z: 2}\nc: 1\nc: 2";
    let document = documents(text).unwrap().remove(0);
    assert_eq!(document.json["b"], json!({"x": 1, "w": 9, "z": 2}));
    assert_eq!(document.json["c"], 2);
    assert_eq!(document.repeated_keys.iter().map(|span| span.start).collect::<Vec<_>>(), [text.len() - 4]);
}

#[test]
fn refuses_what_would_exhaust_memory_or_stack() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    assert!(refusal(&bomb).contains("aliases expand"));
    assert!(refusal(&format!("{}{}", "[".repeat(220), "]".repeat(220))).contains("nested"));
    assert!(refusal("&a [*a]").contains("contains it"));
}

#[test]
fn names_the_cause_of_common_slips() {
    assert!(refusal("a: 1\nb: {{ request.name }}").starts_with("line 2"));
    assert!(refusal("a: {{ request.name }}-x").contains("`{{` in quotes"));
    assert!(refusal("image: *:latest").contains("`*` or `&` in quotes"));
    assert!(refusal("```yaml\na: 1\n```").contains("Markdown"));
    assert!(refusal("a:\u{a0}1\nb: 2").contains("no-break space"));
    assert!(refusal("a:\n\tb: 1").contains("tabs"));
}

#[test]
fn decodes_what_editors_save() {
    let utf16: Vec<u8> = "\u{feff}a: é".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(
        text_of(b"a\0:\0 \0b\0".to_vec()).and_then(|text| parse(&text)).is_err(),
        "UTF-16 needs its mark"
    );
    assert_eq!(text_of(utf16).unwrap(), "a: é");
    assert_eq!(text_of("\u{feff}a".into()).unwrap(), "a");
    assert_eq!(text_of(b"a\nb: \xe9".to_vec()).unwrap_err().line, 2);
}

#[test]
fn locates_a_path_or_the_nearest_place_on_it() {
    let text = "é: 1\n---\nspec:\n  rules:\n  - {name: a}\n  - name: b\n";
    let start = documents(text).unwrap()[1].start;
    let path = |last: &str| {
        [Step::Key("spec".into()), Step::Key("rules".into()), Step::Index(1), Step::Key(last.into())]
    };
    let found = locate(text, start, &path("name"));
    assert_eq!((&text[found.key.unwrap()], &text[found.value], found.is_scalar), ("name", "b", true));
    let nearest = locate(text, start, &path("match"));
    assert_eq!((&text[nearest.value.start..], nearest.is_scalar), ("name: b\n", false));
}

#[test]
fn writes_as_kubectl_does() {
    let json = json!({"b": [{"z": "1", "a10": {}, "a9": "x\ny"}, [true]], "a": "k: v", "_": "2024-01-02"});
    let expected =
        "_: \"2024-01-02\"\na: 'k: v'\nb:\n- a9: |-\n    x\n    y\n  a10: {}\n  z: \"1\"\n- - true\n";
    assert_eq!(to_string(&json), expected);
}

#[test]
fn folds_at_the_first_space_past_column_80() {
    let mut out = String::new();
    let text =
        "validation error: The label `team` is required on every Pod. rule check-team failed at path /a/";
    write_entry(&mut out, 2, "check-team", text).unwrap();
    let expected = "  check-team: 'validation error: The label `team` is required on every Pod. rule check-team\n    failed at path /a/'\n";
    assert_eq!(out, expected);
}

#[test]
fn reads_back_whatever_it_writes() {
    const PIECES: &[&str] = &[
        " ",
        "  ",
        "\n",
        "\t",
        "'",
        "\"",
        "\\",
        ":",
        "#",
        "-",
        "?",
        "no",
        "1",
        ".",
        "é",
        "🙂",
        "\r",
        "<<",
        "{",
        "a-rather-long-word-to-reach-the-fold",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut text =
        || (0..random.usize(..16)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
    for _ in 0..2000 {
        let json: Json = json!({text(): [text(), {text(): text()}], "last": text()});
        let written = to_string(&json);
        assert_eq!(parse_one(&written).as_ref(), Ok(&json), "{written}");
    }
}

#[test]
fn comments_may_stand_anywhere() {
    let text = "# head\na: # why\n  # more\n  - 1 # one\n# tail\n";
    assert_eq!(parse_one(text).unwrap(), serde_json::json!({ "a": [1] }));
}
