//! What the names in a template's modules refer to. A function that nobody defines is refused when it is loaded.

use std::collections::{BTreeMap, HashMap, HashSet};

use regorus::unstable::{BUILTINS, Expr, Module, Ref, Rule, RuleHead, Span};

use super::builtins;
use super::function::{Provided, text};
use super::source::CompileError;

pub struct Calls {
    /// The arity of each of the template's own functions, by its path from `data`.
    functions: HashMap<String, usize>,
    /// The path of the first name of each rule.
    rules: HashSet<String>,
    /// The functions that usher has to add to the engine.
    pub provided: BTreeMap<String, Provided>,
    pub reads_inventory: bool,
}

/// The names that one module sees.
pub struct Names {
    pub package: String,
    /// The path that each alias stands for.
    imports: HashMap<String, String>,
}

impl Names {
    pub fn of(index: usize, module: &Module) -> Self {
        let import = |path: String, alias: Option<&Span>| {
            (alias.map_or(path.rsplit('.').next().unwrap_or_default(), Span::text).to_owned(), path)
        };
        let imports = module.imports.iter().map(|it| import(path_of(&it.refr), it.r#as.as_ref()));
        Self {
            // As in Gatekeeper, whatever the entry module calls itself.
            package: if index == 0 { "template".into() } else { path_of(&module.package.refr) },
            imports: imports.filter(|(_, path)| is_document(path)).collect(),
        }
    }

    fn resolve(&self, path: &str) -> String {
        let (root, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
        match self.imports.get(root) {
            _ if root == "data" => path.to_owned(),
            Some(imported) => format!("{imported}{rest}"),
            None => format!("data.{}.{path}", self.package),
        }
    }
}

fn is_document(path: &str) -> bool {
    matches!(path.split('.').next(), Some("data" | "input"))
}

/// The names with which a reference starts, with dots between them.
pub fn path_of(reference: &Expr) -> String {
    match reference {
        Expr::Var { span, .. } => span.text().to_owned(),
        Expr::RefDot { refr, field, .. } => format!("{}.{}", path_of(refr), field.0.text()),
        Expr::RefBrack { refr, index, .. } => match &**index {
            Expr::String { value, .. } => {
                format!("{}.{}", path_of(refr), text(value).unwrap_or_default())
            }
            _ => path_of(refr),
        },
        _ => String::new(),
    }
}

impl Calls {
    pub fn new(modules: &[Ref<Module>]) -> Result<Self, CompileError> {
        let (mut functions, mut rules) = (HashMap::new(), HashSet::new());
        // regorus keeps the imports of a package together, and looks for all of a function in one module.
        let (mut aliases, mut homes) = (HashMap::new(), HashMap::new());
        for (index, module) in modules.iter().enumerate() {
            let Names { package, imports } = Names::of(index, module);
            for (alias, path) in imports {
                if *aliases.entry(format!("{package}.{alias}")).or_insert_with(|| path.clone()) != path {
                    let message =
                        format_args!("another library of this package imports something else as `{alias}`");
                    return Err(CompileError::at(&module.package.span, message));
                }
            }
            if index > 0 && package.split('.').next() != Some("lib") {
                return Err(CompileError::at(
                    &module.package.span,
                    "the package of a library must start with `lib`",
                ));
            }
            for rule in &module.policy {
                let (name, arity) = match &**rule {
                    Rule::Default { refr, args, .. } => {
                        (path_of(refr), Some(args.len()).filter(|&it| it > 0))
                    }
                    Rule::Spec { head: RuleHead::Func { refr, args, .. }, .. } => {
                        (path_of(refr), Some(args.len()))
                    }
                    Rule::Spec {
                        head: RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. }, ..
                    } => (path_of(refr), None),
                };
                if arity.is_some() && *homes.entry(format!("{package}.{name}")).or_insert(index) != index {
                    let message = format_args!("usher needs all definitions of `{name}` in one library");
                    return Err(CompileError::at(rule.span(), message));
                }
                rules.insert(format!("data.{package}.{}", name.split('.').next().unwrap_or_default()));
                functions.extend(arity.map(|arity| (format!("data.{package}.{name}"), arity)));
            }
        }
        if !rules.contains("data.template.violation") {
            return Err(CompileError::new(0, "the module has no rule called `violation`"));
        }
        Ok(Self { functions, rules, provided: BTreeMap::new(), reads_inventory: false })
    }

    /// Whether a lone name may stand for a document, which unlike a variable can be undefined.
    pub fn is_document(&self, names: &Names, name: &str) -> bool {
        names.imports.contains_key(name) || self.rules.contains(&names.resolve(name))
    }

    /// Notes that a module reads `data.NAME`, or with `None` any part of `data`.
    pub fn read(&mut self, name: Option<&str>, span: &Span) -> Result<(), CompileError> {
        match name {
            None | Some("inventory") => self.reads_inventory = true,
            Some("lib") => {}
            Some(name) => {
                let message =
                    format_args!("a template can read data.inventory and data.lib, but not data.{name}");
                return Err(CompileError::at(span, message));
            }
        }
        Ok(())
    }

    /// `name` is one of usher's own functions.
    pub fn provide(&mut self, name: &str) {
        self.provided.extend(builtins::own(name).map(|function| (name.to_owned(), function)));
    }

    /// How many arguments the function takes. A call may have one more, which stands for the result.
    pub fn arity(&mut self, names: &Names, function: &Ref<Expr>) -> Result<usize, CompileError> {
        let name = path_of(function);
        if let Some(&arity) = self.functions.get(&names.resolve(&name)) {
            return Ok(arity);
        }
        let provided = builtins::own(&name).or_else(|| builtins::metered(&name, function));
        let arity = provided.as_ref().map(|it| it.0).or_else(|| Some(BUILTINS.get(name.as_str())?.1));
        let Some(arity) = arity.filter(|_| !name.starts_with("usher.") && name != "net.cidr_expand") else {
            let message = match name.as_str() {
                "external_data" => {
                    "usher does not support external data providers (`external_data`)".to_owned()
                }
                "http.send" => "usher does not support `http.send`: Rego has no network".to_owned(),
                _ => format!(
                    "undefined function `{name}`: the template does not define it, and usher lacks it"
                ),
            };
            return Err(CompileError::at(function.span(), message));
        };
        self.provided.extend(provided.map(|function| (name, function)));
        Ok(arity.into())
    }
}
