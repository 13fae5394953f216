//! `nsconfig render`: the operator's selection and rendering, with files in place of a cluster.

mod inputs;
mod scope;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::files::{self, Document};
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
        let inputs = Inputs::new(read(&self.paths, &mut report)?, &mut report)?;
        let configs = compile(&inputs, &mut report);
        if configs.is_empty() {
            let paths: Vec<_> = self.paths.iter().map(|path| path.display().to_string()).collect();
            bail!("no NamespaceConfig, GroupConfig or UserConfig in {}", paths.join(", "));
        }
        if report.exit_code == INVALID {
            return Ok(INVALID.into());
        }
        let mut text = String::new();
        let mut objects = Vec::new();
        for config in &configs {
            for subject in config.select(&inputs, self.selection.allow_system_namespaces, &mut report) {
                let mut problems = Vec::new();
                if self.raw {
                    text += &config.text(&subject.to_json(), &inputs, &mut problems);
                } else {
                    objects.extend(config.objects(subject, &inputs, &mut problems));
                }
                for problem in &problems {
                    report.problem(config, Some(&subject.name), problem);
                }
            }
        }
        if !self.raw {
            text = format_objects(&distinct_bodies(objects, &configs, &mut report), self.output);
        }
        print(&text)?;
        Ok(report.exit_code.into())
    }
}

fn read(paths: &[PathBuf], report: &mut Report) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for path in paths {
        let found = files::read(std::slice::from_ref(path))?;
        // That is what a failed export leaves.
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
    place: String,
    created: Time,
    revision: Revision,
}

fn compile(inputs: &Inputs, report: &mut Report) -> Vec<Config> {
    let mut configs = Vec::new();
    for (key, document) in inputs.configs() {
        let (place, mut object) = (format!("{}: {key}", document.file), document.object.clone());
        let check = super::fields::prune(key.kind, &mut object);
        check.warnings.iter().for_each(|warning| report.warn(format!("{place}: {warning}")));
        check.errors.iter().for_each(|error| report.say(INVALID, format!("{place}: {error}")));
        let config = Config {
            revision: Revision::compile(key.kind, &object["spec"]),
            created: creation_time(&object),
            key,
            place,
        };
        if check.errors.is_empty() {
            config.revision.mistakes.iter().for_each(|fault| report.problem(&config, None, fault));
        }
        configs.push(config);
    }
    configs
}

impl Config {
    /// The selected subjects. If there are none, the output would be empty for no visible reason, so it says why.
    fn select<'a>(&self, inputs: &'a Inputs, allow_system: bool, report: &mut Report) -> Vec<&'a Subject> {
        let Some(selection) = &self.revision.selection else { return Vec::new() };
        let mismatch = |subject| selection.mismatch(subject, &inputs.identities(subject), allow_system);
        let all = inputs.subjects(self.key.kind);
        let selected: Vec<_> = all.iter().filter(|subject| mismatch(subject).is_none()).collect();
        if selected.is_empty() {
            let kind = self.key.kind.subject_kind();
            let example =
                all.first().and_then(|first| Some(format!("for {}, {}", first.name, mismatch(first)?)));
            let why = example.unwrap_or_else(|| "the files hold none".into());
            report.warn(format!("{} selects no {}: {why}", self.place, kind.short()));
        }
        selected
    }

    fn objects(&self, subject: &Subject, inputs: &Inputs, problems: &mut Vec<Problem>) -> Vec<Contestant> {
        let is_namespaced = &|kind: &Kind, _: &str| Ok(inputs.is_namespaced(kind));
        let output = inputs.answering(|answers| {
            let (revision, subject) = (&self.revision, &subject.to_json());
            let output =
                Renderer { revision, subject, answers, budget: Budget::Full, is_namespaced }.render(None);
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

    fn text(&self, subject: &Value, inputs: &Inputs, problems: &mut Vec<Problem>) -> String {
        let Some(params) = &self.revision.params(subject, problems) else { return String::new() };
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
                    problems
                        .push(Problem::failure(Reason::RenderFailed, error.to_string()).in_template(index));
                }
            }
        }
        all
    }
}

/// The bodies in the order in which they were rendered. One that several claims share is there once.
fn distinct_bodies(objects: Vec<Contestant>, configs: &[Config], report: &mut Report) -> Vec<Value> {
    let mut bodies = Vec::new();
    for (placing, Contestant { pair, object, .. }) in contest(&objects).into_iter().zip(objects) {
        if let Placing::LosesTo(winner) = &placing
            && let Some(config) = configs.iter().find(|config| config.key == pair.config)
        {
            let cause =
                format!("{winner} renders {} differently, and only one of them can be in place", object.key);
            let conflict = Problem::warning(Reason::Conflict, cause).in_template(object.template);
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
    let escape = |line: &str| line.split('\t').map(escape_controls).collect::<Vec<_>>().join("\t");
    out.write_all(text.split('\n').map(escape).collect::<Vec<_>>().join("\n").as_bytes())
}

const FAILED: u8 = 1;
const INVALID: u8 = 2;

/// Prints messages, and keeps the exit code of the worst.
#[derive(Default)]
struct Report {
    exit_code: u8,
}

impl Report {
    fn warn(&mut self, message: String) {
        self.say(0, message);
    }

    fn problem(&mut self, config: &Config, subject: Option<&Name>, problem: &Problem) {
        let exit_code = match problem.reason {
            _ if !problem.is_failure => 0,
            Reason::InvalidConfig | Reason::InvalidSelector => INVALID,
            _ => FAILED,
        };
        self.say(exit_code, format!("{}: {}", config.place, problem.finding(subject, None).message));
    }

    fn say(&mut self, exit_code: u8, message: String) {
        self.exit_code = self.exit_code.max(exit_code);
        let level = if exit_code == 0 { "warning" } else { "error" };
        // With stderr closed, the objects and the exit code are still worth having.
        let _ = writeln!(io::stderr(), "{level}: {}", escape_controls(&message));
    }
}
