//! `usher jp`: tries out JMESPath expressions, with the flags and output of `kyverno jp`.

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use super::go_flags::{Logging, NoCluster};
use super::{Error, Exit, Result, terminal};
use crate::expr::jmespath::{Ast, Expression, Function, SyntaxError};
use crate::expr::{Budget, NoLookup, Runtime, Scratch};
use crate::value::{Document, Escape, Value, write_json_string, yaml};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Describe the functions that Kyverno adds to JMESPath
    Function {
        /// Describe only these; standard functions can be named too
        names: Vec<String>,
    },
    /// Print the syntax tree of expressions
    Parse(ParseArgs),
    /// Evaluate expressions on a JSON or YAML document
    Query(QueryArgs),
}

#[derive(clap::Args)]
struct ParseArgs {
    /// Without any, and without --file, one is read from standard input
    expressions: Vec<String>,
    /// Read an expression from this file
    #[arg(short, long, value_delimiter = ',')]
    file: Vec<PathBuf>,
}

#[derive(clap::Args)]
struct QueryArgs {
    /// Without any, and without --query, one is read from standard input
    expressions: Vec<String>,
    /// Print each result on one line
    #[arg(short, long)]
    compact: bool,
    /// Read the document from this file instead of standard input
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Read an expression from this file
    #[arg(short, long, value_name = "FILE", value_delimiter = ',')]
    query: Vec<PathBuf>,
    /// Print a result that is a string without its quotes
    #[arg(short, long)]
    unquoted: bool,
    #[command(flatten)]
    cluster: NoCluster,
    #[command(flatten)]
    logging: Logging,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut out = terminal::stdout();
    let outcome = match args.command {
        Command::Function { names } => describe(&names, &mut out),
        Command::Parse(args) => parse(&args, &mut out),
        Command::Query(args) => query(&args, &mut out),
    };
    out.flush()?;
    outcome.map(|()| Exit::SUCCESS)
}

fn describe(names: &[String], out: &mut impl Write) -> Result<()> {
    let mut functions: Vec<_> = match names {
        [] => Function::extensions().collect(),
        _ => names.iter().map(|name| Function::named(name).map_err(Error::new)).collect::<Result<_>>()?,
    };
    functions.sort_by_key(|function| function.name);
    for function in functions {
        writeln!(out, "Name: {}\n  Signature: {function}", function.name)?;
        if !function.note.is_empty() {
            writeln!(out, "  Note:      {}", function.note)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn parse(args: &ParseArgs, out: &mut impl Write) -> Result<()> {
    for text in expressions(&args.expressions, &args.file)? {
        let ast = Ast::parse(&text).map_err(|error| point_at(&error, &text))?;
        writeln!(out, "# {text}\n{ast}")?;
    }
    Ok(())
}

fn query(args: &QueryArgs, out: &mut impl Write) -> Result<()> {
    if args.input.is_none() && args.expressions.is_empty() && args.query.is_empty() {
        return Err(Error::new("at least one query or input object is required"));
    }
    let texts = expressions(&args.expressions, &args.query)?;
    let document = read_document(args.input.as_deref())?;
    for text in texts {
        let expression = Expression::parse(&text).map_err(|error| point_at(&error, &text))?;
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
        let result = expression
            .search(document.value(), &rt)
            .map_err(|fault| Error::new(format_args!("error evaluating JMESPath expression: {fault}")))?;
        let mut printed = String::new();
        match result.sorted(rt.arena()) {
            Value::String(text) if args.unquoted => printed.push_str(text),
            sorted if args.compact => sorted.write_json(&mut printed, Escape::Html)?,
            sorted => write_indented(sorted, 0, &mut printed)?,
        }
        writeln!(out, "# {text}\n{printed}")?;
    }
    Ok(())
}

/// The expressions on the command line and then those in files, or else the one on standard input.
fn expressions(given: &[String], files: &[PathBuf]) -> Result<Vec<String>> {
    if given.is_empty() && files.is_empty() {
        return Ok(vec![read(None, "an expression")?]);
    }
    let from_files = files.iter().map(|file| read(Some(file), "an expression"));
    given.iter().cloned().map(Ok).chain(from_files).collect()
}

fn read_document(file: Option<&Path>) -> Result<Document> {
    let json = yaml::parse_one(&read(file, "a document")?).map_err(|error| in_source(file, error))?;
    Ok(Document::from_json(&json))
}

fn read(file: Option<&Path>, what: &str) -> Result<String> {
    let bytes = file.map_or_else(|| read_standard_input(what), std::fs::read);
    yaml::text_of(bytes.map_err(|error| in_source(file, error))?).map_err(|error| in_source(file, error))
}

fn read_standard_input(what: &str) -> io::Result<Vec<u8>> {
    if io::stdin().is_terminal() {
        terminal::note(format_args!("Type {what}, then press Ctrl+D."));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn in_source(file: Option<&Path>, error: impl std::fmt::Display) -> Error {
    Error::new(format_args!("{}: {error}", file.unwrap_or(Path::new("standard input")).display()))
}

/// The error above the line of the expression that has it, and a caret below.
fn point_at(error: &SyntaxError, text: &str) -> Error {
    let (before, after) = text.split_at_checked(error.offset).unwrap_or((text, ""));
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.lines().next().unwrap_or_default();
    let indent = " ".repeat(before.chars().count());
    Error::new(format_args!("{}\n  {before}{after}\n  {indent}^", error.message))
}

/// Writes what Go's `json.MarshalIndent` does.
fn write_indented(value: Value<'_>, depth: usize, out: &mut String) -> std::fmt::Result {
    let items = value.items().iter().map(|&item| (None, item));
    let mut entries = items.chain(value.members().map(|(key, member)| (Some(key), member))).peekable();
    if entries.peek().is_none() {
        return value.write_json(out, Escape::Html);
    }
    let (mut separator, closing) = if value.as_array().is_some() { ("[", "]") } else { ("{", "}") };
    let indent = "  ".repeat(depth);
    for (key, entry) in entries {
        out.extend([separator, "\n", &indent, "  "]);
        if let Some(key) = key {
            write_json_string(out, key, Escape::Html)?;
            out.push_str(": ");
        }
        write_indented(entry, depth + 1, out)?;
        separator = ",";
    }
    out.extend(["\n", &indent, closing]);
    Ok(())
}
