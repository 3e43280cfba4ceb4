//! Runs one test, from its file to its rows.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::expectations::{Checker, Rows};
use super::manifest::Test;
use super::output::Row;
use super::{Args, checks, gator};
use crate::cli::offline::{Inputs, Resources, Runner};
use crate::cli::terminal::{self, printable};
use crate::cli::{Error, Result};
use crate::lookups::images::Images;
use crate::lookups::live::Gate;
use crate::policy::Located;

#[derive(Default)]
pub struct Suite {
    pub name: String,
    pub file: PathBuf,
    pub rows: Vec<Row>,
    warnings: Vec<String>,
    /// Why the test could not be run. It then has one failed row, so that no report overlooks it.
    pub error: Option<Error>,
}

pub fn run_file(file: &Path, args: &Args) -> Vec<Suite> {
    let named = |name: &str| Suite { name: name.to_owned(), file: file.to_owned(), ..Suite::default() };
    let run = |test: Test| {
        let mut suite = named(test.name());
        match suite.run(test, args) {
            Ok(()) => suite,
            Err(error) => suite.broken(error),
        }
    };
    let run_gators = |document: Located| {
        let suite = named(document.json["metadata"]["name"].as_str().unwrap_or_default());
        let selects =
            |test: &str, case: &str, object: &str| args.test_case_selector.selects(test, case, object);
        let mut warnings = Vec::new();
        match gator::run(&document, file.parent().unwrap_or(Path::new("")), args.rego, selects, &mut warnings)
        {
            Ok(_) if args.strict && !warnings.is_empty() => suite.broken(Error::new(warnings.join("; "))),
            Ok(rows) => Suite { rows, warnings, ..suite },
            Err(error) => suite.broken(error),
        }
    };
    if let Some(suites) = gator::suites_in(file) {
        return match suites {
            Ok(suites) => suites.into_iter().map(run_gators).collect(),
            Err(error) => vec![named("").broken(error.into())],
        };
    }
    match Test::read(file) {
        Ok(tests) if tests.is_empty() => {
            vec![named("").broken(Error::new(format_args!("{} holds no test", file.display())))]
        }
        Ok(tests) => tests.into_iter().map(run).collect(),
        Err(error) => vec![named("").broken(error)],
    }
}

impl Suite {
    fn run(&mut self, mut test: Test, args: &Args) -> Result<()> {
        if test.results.is_empty() && test.checks.is_empty() {
            return Err(Error::new(format_args!("{} has neither results nor checks", self.file.display())));
        }
        let expectations: Vec<_> =
            test.results.drain(..).filter_map(|it| args.test_case_selector.narrow(it)).collect();
        if expectations.is_empty() && test.checks.is_empty() {
            return Ok(());
        }
        let folder = self.file.parent().unwrap_or(Path::new(""));
        let mut inputs = test.inputs(folder)?;
        let sources = expectations.iter().map(|it| &it.clone_source_resource).filter(|path| !path.is_empty());
        inputs.existing.extend(sources.map(|path| folder.join(path)).collect::<BTreeSet<_>>());
        let policies = args.git.fetch(&inputs.policies)?;
        let mut resources =
            Resources::read(&args.git.fetch(&test.resource_paths(folder))?.paths).complete()?;
        resources.extend(test.payloads(folder)?);
        let mut runner = Runner::load(Inputs { policies: policies.paths.clone(), ..inputs }, &mut resources)?;
        let images =
            Images::new(&args.images, Gate::allowing(args.allow_egress.clone()), None, args.registry);
        runner.use_registries(images.map_err(Error::new)?, args.registry);
        self.warnings.extend(runner.warnings().iter().map(ToString::to_string));
        if resources.is_empty() {
            return Err(Error::new(format_args!("{} names no resource", self.file.display())));
        }
        let mut labels = HashSet::new();
        for repeated in resources.extract_if(.., |resource| !labels.insert(resource.label())) {
            self.warnings.push(format!(
                "{}: only the first {} is tested",
                self.file.display(),
                repeated.label()
            ));
        }

        let (mut rows, mut runs) = (Rows::default(), BTreeMap::new());
        for expectation in &expectations {
            let operation = expectation.operation;
            let evaluations =
                runs.entry(operation).or_insert_with(|| runner.evaluate_all(&resources, operation));
            Checker { runner: &runner, evaluations, folder, rows: &mut rows }.check(expectation)?;
        }
        for check in &test.checks {
            checks::run(
                check,
                runs.entry(None).or_insert_with(|| runner.evaluate_all(&resources, None)),
                &mut rows,
            )?;
        }

        self.rows = rows.checked;
        if args.strict {
            self.rows.extend(rows.unchecked);
        } else {
            self.warnings
                .extend(rows.unchecked.iter().map(|row| format!("{}: {}", self.file.display(), row.message)));
        }
        Ok(())
    }

    fn broken(self, error: Error) -> Self {
        let row = Row {
            policy: String::new(),
            rule: String::new(),
            resource: self.file.display().to_string(),
            passed: false,
            reason: "Cannot run".into(),
            message: error.to_string(),
        };
        Self { rows: vec![row], error: Some(error), ..self }
    }

    /// Prints its warnings and its error.
    pub fn print_problems(&self) {
        self.warnings.iter().for_each(|warning| terminal::warning(printable(warning)));
        self.error.iter().for_each(Error::print);
    }
}
