//! `nsconfig render`: the operator's selection and rendering, with files in place of a cluster.

mod inputs;
mod scope;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::files::{self, Document};
use super::schema;
use crate::core::{
    Contestant, Placing, Problem, Reason, Renderer, Revision, Subject, Time, contest, creation_time,
};
use crate::key::{ConfigKey, Kind, Name};
use crate::process::Selection;
use crate::render::{Budget, Context, Lookups, to_yaml};
use crate::text::escape_controls;
use inputs::Inputs;

const EXAMPLES: &str = "\
Examples:
  nsconfig render -f config/samples
  kubectl get namespaces -o yaml | nsconfig render -f quota.yaml -

Exits 0 on success, 1 if a render fails, and 2 if a file or a config is invalid.";

/// Print the objects that configs render, with no cluster
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Render {
    /// Files or folders with configs, subjects and what templates look up; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    paths: Vec<PathBuf>,
    /// YAML documents, or one JSON List
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    /// Print the text that the engine produced, unparsed and unchecked
    #[arg(long, conflicts_with = "output")]
    raw: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

impl Render {
    pub fn run(self) -> Result<ExitCode> {
        let mut report = Report::default();
        let documents = read_documents(&self.paths, &mut report)?;
        let inputs = Inputs::new(documents, &mut report)?;
        let configs = compile_configs(&inputs, &mut report);
        if configs.is_empty() {
            let paths: Vec<_> = self.paths.iter().map(|path| path.display().to_string()).collect();
            bail!("no NamespaceConfig, GroupConfig or UserConfig in {}", paths.join(", "));
        }
        if report.exit_code == EXIT_INVALID_INPUT {
            return Ok(EXIT_INVALID_INPUT.into());
        }
        print(&self.render(&configs, &inputs, &mut report))?;
        Ok(report.exit_code.into())
    }

    /// Renders every config for each subject that it selects, and returns the text to print.
    fn render(&self, configs: &[Config], inputs: &Inputs, report: &mut Report) -> String {
        let mut raw_text = String::new();
        let mut objects = Vec::new();
        for config in configs {
            for subject in config.select(inputs, self.selection.allow_system_namespaces, report) {
                let mut problems = Vec::new();
                if self.raw {
                    raw_text += &config.render_text(&subject.to_json(), inputs, &mut problems);
                } else {
                    objects.extend(config.render_objects(subject, inputs, &mut problems));
                }
                for problem in &problems {
                    report.problem(config, Some(&subject.name), problem);
                }
            }
        }
        if self.raw {
            return raw_text;
        }
        let bodies = distinct_bodies(objects, configs, report);
        format_objects(&bodies, self.output)
    }
}

fn read_documents(paths: &[PathBuf], report: &mut Report) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for path in paths {
        let found = files::read(std::slice::from_ref(path))?;
        // An empty input is often the result of a `kubectl get` that failed, so it gets a warning.
        if found.is_empty() {
            report.warn(format!("{} holds no object", path.display()));
        }
        documents.extend(found);
    }
    Ok(documents)
}

struct Config {
    key: ConfigKey,
    /// Its file and its name, for messages.
    location: String,
    created: Time,
    revision: Revision,
}

fn compile_configs(inputs: &Inputs, report: &mut Report) -> Vec<Config> {
    let mut configs = Vec::new();
    for (key, document) in inputs.configs() {
        let location = format!("{}: {key}", document.file);
        let mut object = document.object.clone();
        let findings = schema::prune_and_check(key.kind, &mut object);
        for warning in &findings.warnings {
            report.warn(format!("{location}: {warning}"));
        }
        for error in &findings.errors {
            report.print_message(EXIT_INVALID_INPUT, format!("{location}: {error}"));
        }
        let config = Config {
            revision: Revision::compile(key.kind, &object["spec"]),
            created: creation_time(&object),
            key,
            location,
        };
        if findings.errors.is_empty() {
            for mistake in &config.revision.mistakes {
                report.problem(&config, None, mistake);
            }
        }
        configs.push(config);
    }
    configs
}

impl Config {
    /// The selected subjects. If there are none, a warning says why the output is empty.
    fn select<'a>(&self, inputs: &'a Inputs, allow_system: bool, report: &mut Report) -> Vec<&'a Subject> {
        let Some(selection) = &self.revision.selection else { return Vec::new() };
        let mismatch = |subject| selection.mismatch(subject, &inputs.identities(subject), allow_system);
        let all = inputs.subjects(self.key.kind);
        let selected: Vec<_> = all.iter().filter(|subject| mismatch(subject).is_none()).collect();
        if selected.is_empty() {
            let kind = self.key.kind.subject_kind();
            let why = if let Some(first) = all.first()
                && let Some(reason) = mismatch(first)
            {
                format!("for {}, {reason}", first.name)
            } else {
                "the files hold none".into()
            };
            report.warn(format!("{} selects no {}: {why}", self.location, kind.short()));
        }
        selected
    }

    fn render_objects(
        &self,
        subject: &Subject,
        inputs: &Inputs,
        problems: &mut Vec<Problem>,
    ) -> Vec<Contestant> {
        let is_namespaced = &|kind: &Kind, _: &str| Ok(inputs.is_namespaced(kind));
        let output = inputs.answering(|answers| {
            let revision = &self.revision;
            let subject = &subject.to_json();
            let output = Renderer {
                revision,
                subject,
                answers,
                is_served: false,
                budget: Budget::Full,
                is_namespaced,
            }
            .render(None);
            (output.asked.clone(), output)
        });
        problems.extend(output.problems);
        let contestant = |object| Contestant {
            pair: self.key.with(&subject.name),
            config_created: self.created,
            subject_created: subject.created,
            object,
        };
        output.objects.into_iter().map(contestant).collect()
    }

    /// The text that the template engine produces, for `--raw`.
    fn render_text(&self, subject: &Value, inputs: &Inputs, problems: &mut Vec<Problem>) -> String {
        let Some((params, of_parameters)) = &self.revision.params(subject) else { return String::new() };
        problems.extend_from_slice(of_parameters);
        if of_parameters.iter().any(|problem| problem.is_failure) {
            return String::new();
        }
        let mut all = String::new();
        for (index, rule) in self.revision.usable_templates() {
            let text = inputs.answering(|answers| {
                let lookups = Lookups::new(answers.clone());
                let context = Context { subject, params, lookups, budget: Budget::Full };
                let text = rule.template.text(&context);
                (context.lookups.asked(), text)
            });
            match text {
                Ok(text) => all += &text,
                Err(error) => {
                    problems.push(
                        self.revision.blame(index, Problem::failure(Reason::RenderFailed, error.to_string())),
                    );
                }
            }
        }
        all
    }
}

/// The bodies in the order in which they were rendered. An object that several subjects or configs render
/// identically appears once. If they render it differently, every version appears, with a warning.
fn distinct_bodies(objects: Vec<Contestant>, configs: &[Config], report: &mut Report) -> Vec<Value> {
    let mut bodies = Vec::new();
    for (placing, Contestant { pair, object, .. }) in contest(&objects).into_iter().zip(objects) {
        if let Placing::LosesTo(winner) = &placing
            && let Some(config) = configs.iter().find(|config| config.key == pair.config)
        {
            let cause =
                format!("{winner} renders {} differently, and only one of them can be in place", object.key);
            let conflict = config.revision.blame(object.template, Problem::warning(Reason::Conflict, cause));
            report.problem(config, Some(&pair.subject), &conflict);
        }
        if placing != Placing::SharesWithWinner {
            bodies.push(object.content.body);
        }
    }
    bodies
}

fn format_objects(bodies: &[Value], format: Format) -> String {
    match format {
        Format::Yaml => bodies.iter().map(|body| format!("---\n{}\n", to_yaml(body))).collect(),
        Format::Json => format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": bodies})),
    }
}

/// Tenants wrote some of `text`, so a terminal gets no control character but line breaks and tabs.
fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if !out.is_terminal() {
        return out.write_all(text.as_bytes());
    }
    let mut lines = Vec::new();
    for line in text.split('\n') {
        let between_tabs: Vec<String> = line.split('\t').map(escape_controls).collect();
        lines.push(between_tabs.join("\t"));
    }
    out.write_all(lines.join("\n").as_bytes())
}

const EXIT_SUCCESS: u8 = 0;
const EXIT_RENDER_FAILED: u8 = 1;
const EXIT_INVALID_INPUT: u8 = 2;

/// Prints warnings and errors to stderr, and remembers the highest exit code among them.
#[derive(Default)]
struct Report {
    exit_code: u8,
}

impl Report {
    fn warn(&mut self, message: String) {
        self.print_message(EXIT_SUCCESS, message);
    }

    fn problem(&mut self, config: &Config, subject: Option<&Name>, problem: &Problem) {
        let exit_code = match problem.reason {
            _ if !problem.is_failure => EXIT_SUCCESS,
            Reason::InvalidConfig | Reason::InvalidSelector => EXIT_INVALID_INPUT,
            _ => EXIT_RENDER_FAILED,
        };
        self.print_message(
            exit_code,
            format!("{}: {}", config.location, problem.finding(subject, None).message),
        );
    }

    fn print_message(&mut self, exit_code: u8, message: String) {
        self.exit_code = self.exit_code.max(exit_code);
        let level = if exit_code == EXIT_SUCCESS { "warning" } else { "error" };
        // With stderr closed, the objects and the exit code are still worth having.
        let _ = writeln!(io::stderr(), "{level}: {}", escape_controls(&message));
    }
}
