//! `usher jp`, as a user runs it.

use crate::support::{Finished, run, usher};

fn jp(arguments: &[&str], input: &str) -> Finished {
    run(usher().arg("jp").args(arguments), input)
}

#[test]
fn query_prints_each_result_under_its_expression() {
    let document = "b: [1, {}]\na: <x>\n";
    let indented = "# @\n{\n  \"a\": \"\\u003cx\\u003e\",\n  \"b\": [\n    1,\n    {}\n  ]\n}\n";
    assert_eq!(jp(&["query", "@"], document).stdout, indented);
    assert_eq!(jp(&["query", "-cu", "a", "b"], document).stdout, "# a\n<x>\n# b\n[1,{}]\n");
}

#[test]
fn query_reads_expressions_and_documents_from_files() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, content: &str| {
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let (input, query) = (file("input.json", "\u{feff}{\"a\": 1, \"b\": 2}"), file("query", "a"));
    assert_eq!(jp(&["query", "-i", &input, "-q", &query, "b"], "").stdout, "# b\n2\n# a\n1\n");
    assert_eq!(jp(&["query", "-i", &input], "b").stdout, "# b\n2\n");
}

#[test]
fn failures_name_their_cause() {
    for (arguments, input, cause) in [
        (&["query", "a.b"][..], "a: {}", "Unknown key \"b\" in path"),
        (&["query", "a..b"], "", "\n  a..b\n    ^"),
        (&["query", "a"], "a: [", "standard input: line "),
        (&["query", "-i", "absent.yaml", "a"], "", "absent.yaml: "),
        (&["query"], "", "at least one query or input object is required"),
        (&["function", "trunc8te"], "", "did you mean truncate?"),
    ] {
        let finished = jp(arguments, input);
        assert_eq!((finished.code, finished.stdout.as_str()), (Some(1), ""), "{arguments:?}");
        assert!(finished.stderr.contains(cause), "{}", finished.stderr);
    }
}

#[test]
fn function_lists_what_kyverno_adds() {
    assert_eq!(jp(&["function"], "").stdout.matches("  Note:  ").count(), 51);
    let lookup = jp(&["function", "lookup"], "").stdout;
    assert!(
        lookup.starts_with("Name: lookup\n  Signature: lookup(object|array, string|number) any\n"),
        "{lookup}"
    );
}

#[test]
fn parse_prints_the_tree() {
    let tree = "# !a\nASTNotExpression {\n  children: {\n    ASTField {\n      value: \"a\"\n    }\n}\n\n";
    assert_eq!(jp(&["parse", "!a"], "").stdout, tree);
    assert_eq!(jp(&["parse"], "!a").stdout, tree);
}
