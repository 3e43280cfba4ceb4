use serde_json::{Value as Json, json};

use super::*;
use crate::expr::{Budget, NoLookup, Scratch};

struct Fixture<'a>(Value<'a>);

impl<'a> Variables<'a> for Fixture<'a> {
    fn get(&self, name: &str) -> Eval<'a, Option<Value<'a>>> {
        Ok(self.0.get(name))
    }

    fn all(&self) -> Eval<'a> {
        Ok(self.0)
    }
}

impl<'a> Source<'a> for Fixture<'a> {
    fn is_authored(&self, name: &str) -> bool {
        name == "settings"
    }
}

fn render(template: Json) -> Result<Json, String> {
    let variables = Document::from_json(&json!({
        "request": {"object": {"note": "{{ settings.secret }}", "sly": "a' || settings.secret || '", "n": 2}},
        "settings": {"secret": "s3", "greeting": "hi {{ request.object.n }}", "loop": "x{{ settings.loop }}"},
        "key": "secret",
    }));
    let template = Template::compile(&template).map_err(|error| error.to_string())?;
    let scratch = Scratch::default();
    let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
    template.render(&Fixture(variables.value()), &rt).map(Value::to_json).map_err(|fault| fault.to_string())
}

#[test]
fn a_lone_variable_keeps_its_type_and_others_become_text() {
    assert_eq!(
        render(
            json!({"{{ key }}": ["{{request.object.n}}", "n={{ request.object.n }}", "{{ key }}{{ key }}"]})
        ),
        Ok(json!({"secret": [2, "n=2", "secretsecret"]}))
    );
    assert_eq!(render(json!(r#"{"a":{{ {n: request.object.n} }}}"#)), Ok(json!(r#"{"a":{"n":2}}"#)));
}

#[test]
fn variables_nest_and_can_be_escaped() {
    assert_eq!(render(json!("{{ settings.{{ key }} }}")), Ok(json!("s3")));
    assert_eq!(render(json!(r"\{{ .Values }} \$(HOME) {{ key")), Ok(json!("{{ .Values }} $(HOME) {{ key")));
}

#[test]
fn request_text_stays_text() {
    assert_eq!(render(json!("> {{ request.object.note }}")), Ok(json!("> {{ settings.secret }}")));
    assert_eq!(render(json!("{{ '{{ request.object.sly }}' }}")), Ok(json!("a' || settings.secret || '")));
}

#[test]
fn authored_text_expands_unless_it_is_shallow() {
    assert_eq!(render(json!("> {{ settings.greeting }}")), Ok(json!("> hi 2")));
    assert_eq!(render(json!("> {{- settings.greeting }}")), Ok(json!("> hi {{ request.object.n }}")));
    assert!(render(json!("> {{ settings.loop }}")).unwrap_err().contains("refer to each other"));
}

#[test]
fn references_and_the_current_value_follow_the_path() {
    assert_eq!(
        render(json!({"=(a)": {"low": "$(<=./../high)", "high": "9"}, "n": "was {{ @ }}"})),
        Ok(json!({"=(a)": {"low": "<=9", "high": "9"}, "n": "was 2"}))
    );
    assert!(render(json!("$(HOME)")).unwrap_err().contains(r"write \$(HOME)"));
}

#[test]
fn a_syntax_error_is_found_at_compile_time() {
    assert!(Template::compile(&json!({"a": ["{{ a..b }}"]})).unwrap_err().to_string().contains("`a..b`"));
}

#[test]
fn references_and_the_current_value_cannot_multiply_a_template() {
    let long = "x".repeat(50_000);
    let referring = |times| json!({"long": long, "copies": vec!["$(/long)"; times]});
    assert!(render(referring(10)).is_ok());
    for template in [referring(1000), json!({long.as_str(): vec!["{{ @ }}"; 1000]})] {
        assert!(render(template).unwrap_err().contains("expand to too much text"));
    }
}

/// With a trail, an expression that has variables in it is always parsed anew.
#[test]
fn an_expression_with_holes_means_what_its_filled_text_means() {
    const FORMS: [&str; 10] = [
        "join('-', ['{{ a }}', 'x{{ a }}y{{ b }}z'])",
        "map.\"{{ a }}\"",
        "map.\"{{ a }}{{ b }}\" || 'none'",
        "\"{{ a }}\"",
        "[map][?\"{{ a }}\" == '{{ b }}']",
        "regex_match('^{{ a }}\\.$', '{{ b }}')",
        "regex_match('{{ a }}', 'k')",
        "{\"{{ a }}\": '{{ b }}'}",
        "contains('{{ settings }}', '{{ map.\"{{ a }}\" }}')",
        "length('it\\'s {{ a }}') == `{{ b }}`",
    ];
    const PIECES: [&str; 12] = ["k", "k", "map", "", "'", "\"", "\\", "*", "(", "5", "{{ b }}", "\u{fdd3}0"];
    let (mut rng, mut answers) = (fastrand::Rng::with_seed(21), 0);
    for form in FORMS {
        let template = Template::compile(&json!(format!("{{{{ {form} }}}}"))).unwrap();
        for _ in 0..300 {
            let mut text =
                || (0..rng.usize(1..3)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect::<String>();
            let map = json!({"k": "k", "kk": 1, "'": 2, "\"": 3, "\\": 4});
            let variables =
                Document::from_json(&json!({"a": text(), "b": text(), "settings": text(), "map": map}));
            let [fast, plain] = [false, true].map(|is_plain| {
                let scratch = Scratch::default();
                let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
                if is_plain {
                    rt.start_trail();
                }
                template
                    .render(&Fixture(variables.value()), &rt)
                    .map(Value::to_json)
                    .map_err(|it| it.to_string())
            });
            assert_eq!(fast, plain, "{form} with {variables:?}");
            answers += usize::from(fast.is_ok());
        }
    }
    assert!(answers > 1000, "{answers}");
}
