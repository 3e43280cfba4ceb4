use fastrand::Rng;

use crate::expr::cel::node::Node;
use crate::expr::cel::{Activation, Environment, Program};
use crate::expr::{Budget, NoLookup, Runtime, Scratch};
use crate::value::Value;

const OBJECT: &str = r#"{"n": 1, "yes": true, "ones": [1, 1], "twos": [2], "none": []}"#;

/// Macros bind `a` and `b` again and again, so that a part may read its own variable, an outer one, or none.
fn condition(rng: &mut Rng, bound: &[&str], depth: usize) -> String {
    let number = |rng: &mut Rng| rng.choice([&["1", "2", "object.n"], bound].concat()).unwrap().to_owned();
    let list = |rng: &mut Rng| match rng.usize(..6) {
        0 | 1 => format!("[{}]", number(rng)),
        _ => rng.choice(["[]", "[1, 2]", "object.ones", "object.twos", "object.none"]).unwrap().to_owned(),
    };
    match rng.usize(..if depth == 0 { 3 } else { 9 }) {
        0 => rng.choice(["true", "false", "object.yes", "object.absent", "object.n"]).unwrap().to_owned(),
        1 => format!("{} == {}", number(rng), number(rng)),
        2 => format!("{} in {}", number(rng), list(rng)),
        3..6 => {
            let terms: Vec<_> = (0..rng.usize(2..4)).map(|_| condition(rng, bound, depth - 1)).collect();
            format!("({})", terms.join(rng.choice([" && ", " || "]).unwrap()))
        }
        _ => {
            let range = Vec::from_iter((0..rng.usize(1..4)).map(|_| list(rng))).join(" + ");
            let (name, how) =
                (rng.choice(["a", "b"]).unwrap(), rng.choice(["all", "exists", "exists_one"]).unwrap());
            format!("({range}).{how}({name}, {})", condition(rng, &[bound, &[name]].concat(), depth - 1))
        }
    }
}

#[test]
fn folding_and_sharing_change_no_result() {
    let (environment, mut rng) = (Environment::with_roots(&["object"]), Rng::with_seed(24));
    let sources: Vec<_> = (0..300).map(|_| condition(&mut rng, &[], 3)).collect();
    let compile = |source: &String| {
        [environment.compile(source), environment.compile_unchecked(source)].map(Result::unwrap)
    };
    let programs: Vec<[Program; 2]> = sources.iter().map(compile).collect();
    // They all run in one review, where they can be mistaken for each other.
    let scratch = Scratch::default();
    let runtime = Runtime::new(&scratch, &NoLookup, Budget::full());
    let roots = [("object", Value::parse(OBJECT, runtime.arena()).unwrap().into())];
    for (source, pair) in sources.iter().zip(&programs) {
        let [checked, plain] =
            pair.each_ref().map(|it| Activation::new(&environment, &roots, &runtime).holds(it));
        assert_eq!(checked, plain, "{source}");
    }
    let count = |is_it: fn(&Node) -> bool| programs.iter().filter(|[it, _]| is_it(&it.node)).count();
    assert!(count(|it| it.as_constant().is_some()) > 20);
    assert!(count(|it| matches!(it, Node::Quantify(_, each) if matches!(each.range, Node::Shared(_)))) > 10);
}
