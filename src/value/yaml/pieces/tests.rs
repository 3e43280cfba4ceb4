//! Reading piece by piece gives what the general parser gives for the whole text.

use super::*;

const BLOCK: &str = r#"apiVersion: v1
kind: Pod # a comment
metadata:
  annotations:
    a.io/b: '9102'
    "quoted": "say \"a\"\n"
    script: |
      # first
        second

      third
    it: 'it''s'
  creationTimestamp: null
  fields:
    .: {}
    k:{"name":"app"}:

spec:
  containers:
  - name: app
    args: [--port, "80", 0x1F, {a: b}]
    command:
      - /bin/sh -c a:b#c
      - |-
        one
      - 1.0
  # between
  -   image: app:1.2
      tty: yes
"#;

const FLOW: &str = r#"---
{
  "kind": "Pod",
  "spec": {"items": [1, 2.50, -0, 1e3, true, null, [], {}],
    "a\/b": "c"}
}
"#;

const INSERTIONS: &[&str] = &[
    " ",
    "  ",
    "\n",
    "\n\n",
    " \n",
    "\n  ",
    "\t",
    "\r\n",
    "-",
    "- ",
    "\n- ",
    ":",
    ": ",
    ":\n",
    "#",
    " #",
    "'",
    "\"",
    "\\",
    "\\u00e9",
    "|",
    "|\n",
    ">",
    ",",
    "[",
    "]",
    "{",
    "}",
    "? ",
    "&a ",
    "*a",
    "!!str ",
    "%",
    "<<",
    "~",
    "no",
    "1",
    ".inf",
    "é",
    "---",
    "\n---\n",
    "\n...\n",
    "\nitems:\n",
    "\nkind: Pod\n",
];

fn list(indent: &str) -> String {
    let item = format!("{indent}- {}\n", BLOCK.trim_end().replace('\n', &format!("\n{indent}  ")));
    format!("apiVersion: v1\nitems:\n{item}{indent}- kind: Secret\n{indent}- a\nkind: List\n")
}

fn samples() -> [String; 6] {
    let json_list = format!(r#"{{"items": [{0}, {0}], "kind": "PodList"}} {0}"#, &FLOW[4..]);
    [BLOCK.into(), FLOW.into(), format!("{FLOW}---\n{BLOCK}"), list(""), list("  "), json_list]
}

/// Each object as text, which shows the order of its keys, and all repeated keys.
fn objects(read: Vec<(Document, Option<usize>)>) -> (Vec<String>, Vec<Range<usize>>) {
    let (mut objects, mut repeated) = (Vec::new(), Vec::new());
    for (Document { json, repeated_keys, .. }, index) in read {
        let is_list = index.is_none() && json["kind"].as_str().is_some_and(is_list_kind);
        let items =
            json["items"].as_array().filter(|_| is_list).map_or(std::slice::from_ref(&json), Vec::as_slice);
        objects.extend(items.iter().map(Json::to_string));
        repeated.extend(repeated_keys);
    }
    (objects, repeated)
}

fn in_pieces(text: &str) -> Result<Vec<(Document, Option<usize>)>, Error> {
    map_documents(text, |document, index| (document, index))
}

#[track_caller]
fn assert_reads_alike(text: &str) {
    let whole = documents(text).map(|read| read.into_iter().map(|document| (document, None)).collect());
    assert_eq!(in_pieces(text).map(objects), whole.map(objects), "{text}");
}

#[test]
fn the_samples_take_the_short_ways() {
    assert!([BLOCK, FLOW].into_iter().all(|text| simple::read(text).is_some()));
    let items = |text: &String| in_pieces(text).unwrap().iter().filter(|(_, index)| index.is_some()).count();
    assert_eq!(samples().each_ref().map(items), [0, 0, 0, 3, 3, 2]);
    samples().iter().for_each(|text| assert_reads_alike(text));
}

#[test]
fn edited_samples_read_alike() {
    let (mut random, samples) = (fastrand::Rng::with_seed(1), samples());
    for _ in 0..3000 {
        let mut text = random.choice(&samples).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.choice([0, 0, 1, 2, 20, 2000]).unwrap());
            text.replace_range(
                start..end,
                if random.u8(..4) == 0 { "" } else { random.choice(INSERTIONS).unwrap() },
            );
        }
        assert_reads_alike(&text);
    }
}

#[test]
fn a_large_text_keeps_its_order_and_positions() {
    let text: String = (0..15_000).map(|number| format!("---\nkey: 0\nkey: {number}\n")).collect();
    let read = in_pieces(&text).unwrap();
    assert_eq!(read.len(), 15_000);
    for (number, (document, _)) in read.iter().enumerate() {
        assert_eq!(document.json["key"], number);
        assert!(text[document.start..].starts_with(&format!("---\nkey: 0\nkey: {number}\n")));
        assert_eq!(document.repeated_keys[0].start, document.start + 11);
    }
    assert_eq!(in_pieces(&format!("{text}---\na: b: c\n")).unwrap_err().line, 45_002);
}

#[test]
fn the_pieces_share_one_allowance_for_aliases() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let document = format!("---\na0: &a0 x\n{}", (1..5).map(level).collect::<String>());
    assert!(in_pieces(&document).is_ok());
    assert!(in_pieces(&document.repeat(40)).unwrap_err().message.contains("aliases expand"));
}

#[test]
fn random_lines_read_alike() {
    const LINES: &[&str] =
        &["a:", "b:", "c: d", "e: |", "f: |-", "- g", "- h: i", "- j:", "- |", "- [k]", "l", "# m", "", "{}"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut text = String::new();
        for _ in 0..random.usize(1..7) {
            let indent = " ".repeat(random.choice([0, 0, 0, 1, 2, 2, 4]).unwrap());
            let end = if random.u8(..8) == 0 { random.choice(INSERTIONS).unwrap() } else { "" };
            text.extend([&indent, *random.choice(LINES).unwrap(), end, "\n"]);
        }
        assert_reads_alike(&text);
    }
}
