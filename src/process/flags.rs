//! The operator's flags and environment, those of the old operator included.

use std::num::{NonZeroU32, ParseIntError};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use tracing::Level;

use super::logs::Format;
use crate::duration::parse_duration;

const DEFAULT_SYNC_PERIOD_SECONDS: u32 = 10 * 3600;

/// How the operator runs.
#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    pub(super) cluster: Cluster,
    #[command(flatten)]
    selection: Selection,
    /// Where to serve /metrics; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = ":8080")]
    pub(super) metrics_bind_address: String,
    /// Where to serve /healthz and /readyz; 0 turns them off
    #[arg(long, value_name = "ADDRESS", default_value = ":8081")]
    pub(super) health_probe_bind_address: String,
    /// Work only while holding the Lease, so that several replicas can run
    #[arg(long, value_name = "BOOL", value_parser = parse_bool)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(super) leader_elect: bool,
    /// The Lease's namespace [default: the pod's, or the context's]
    #[arg(long, value_name = "NAME")]
    pub(super) leader_election_namespace: Option<String>,
    /// The most writes in flight at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..=1024))]
    concurrency: u16,
    /// How long a deletion waits that follows from a change to its subject; 0 turns that off
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = parse_delay)]
    deletion_delay: i64,
    /// How often to list everything again
    #[arg(long, env = "SYNC_PERIOD_SECONDS", value_name = "SECONDS", default_value_t = DEFAULT_SYNC_PERIOD_SECONDS)]
    #[arg(value_parser = parse_sync_period)]
    sync_period_seconds: u32,
    #[command(flatten)]
    pub(super) logs: LogFlags,
}

/// What the flags decide for the operator.
pub struct Settings {
    pub allow_system_namespaces: bool,
    pub concurrency: usize,
    /// In milliseconds.
    pub deletion_delay: i64,
    pub sync_period: Duration,
    lease_namespace: Option<String>,
}

impl Settings {
    /// The namespace that the operator runs in, and keeps its Lease in.
    pub fn own_namespace<'a>(&'a self, client: &'a kube::Client) -> &'a str {
        self.lease_namespace.as_deref().unwrap_or(client.default_namespace())
    }
}

impl Flags {
    pub(super) fn settings(&self) -> Settings {
        Settings {
            allow_system_namespaces: self.selection.allow_system_namespaces,
            lease_namespace: self.leader_election_namespace.clone(),
            concurrency: self.concurrency.into(),
            deletion_delay: self.deletion_delay,
            sync_period: Duration::from_secs(self.sync_period_seconds.into()),
        }
    }
}

/// Which cluster to talk to. The operator and the commands share these flags.
#[derive(Args)]
pub struct Cluster {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

/// Which namespaces can be subjects. The operator and the commands share this flag.
#[derive(Args)]
pub struct Selection {
    /// Let configs select default, kube-* and openshift-*
    #[arg(long, env = "ALLOW_SYSTEM_NAMESPACES", value_name = "BOOL", value_parser = parse_bool)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub allow_system_namespaces: bool,
}

#[derive(Args)]
pub(super) struct LogFlags {
    /// error, warn, info or debug [default: info]
    #[arg(long, alias = "zap-log-level", value_name = "LEVEL", value_parser = parse_log_level)]
    log_level: Option<Level>,
    /// How log lines are written [default: text]
    #[arg(long, alias = "zap-encoder", value_name = "FORMAT", ignore_case = true)]
    log_format: Option<Format>,
    #[arg(long, hide = true, value_parser = parse_bool)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    zap_devel: Option<bool>,
    /// Accepted and unused: there are no stack traces, and one way to write the time.
    #[arg(long, alias = "zap-time-encoding", hide = true)]
    zap_stacktrace_level: Option<String>,
}

impl LogFlags {
    pub fn level(&self) -> Level {
        self.log_level.unwrap_or(if self.zap_devel == Some(true) { Level::DEBUG } else { Level::INFO })
    }

    pub fn format(&self) -> Format {
        self.log_format.unwrap_or(if self.zap_devel == Some(false) { Format::Json } else { Format::Text })
    }
}

fn parse_delay(text: &str) -> Result<i64, &'static str> {
    parse_duration(text).ok_or("expected a time such as 5s, 500ms or 0")
}

/// An empty variable counts as unset.
fn parse_sync_period(text: &str) -> Result<u32, ParseIntError> {
    if text.is_empty() { Ok(DEFAULT_SYNC_PERIOD_SECONDS) } else { text.parse().map(NonZeroU32::get) }
}

/// A boolean as Go spells it. An empty environment variable is off.
fn parse_bool(text: &str) -> Result<bool, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Ok(true),
        "false" | "f" | "0" | "" => Ok(false),
        _ => Err("expected true or false"),
    }
}

/// A level by name, or zap's verbosity, where every number is a degree of debug.
fn parse_log_level(text: &str) -> Result<Level, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "error" | "panic" => Ok(Level::ERROR),
        "warn" => Ok(Level::WARN),
        "info" | "0" => Ok(Level::INFO),
        "debug" => Ok(Level::DEBUG),
        number if number.parse::<u8>().is_ok() => Ok(Level::DEBUG),
        _ => Err("expected error, warn, info or debug"),
    }
}

#[cfg(test)]
mod tests {
    use clap::FromArgMatches;

    use super::*;

    fn parse(line: &str) -> Result<Flags, clap::Error> {
        let command = Flags::augment_args(clap::Command::new("nsconfig").no_binary_name(true));
        Flags::from_arg_matches(
            &command.args_override_self(true).try_get_matches_from(line.split_whitespace())?,
        )
    }

    #[test]
    fn zap_flags_choose_level_and_format() {
        for (line, level, format) in [
            ("", Level::INFO, Format::Text),
            ("--zap-devel", Level::DEBUG, Format::Text),
            ("--zap-devel=false", Level::INFO, Format::Json),
            ("--zap-devel --zap-log-level=error --zap-encoder=json", Level::ERROR, Format::Json),
            ("--zap-log-level 5 --zap-encoder console", Level::DEBUG, Format::Text),
            ("--zap-stacktrace-level=panic --zap-time-encoding=iso8601", Level::INFO, Format::Text),
            ("--log-level WARN --log-format json", Level::WARN, Format::Json),
        ] {
            let logs = parse(line).unwrap().logs;
            assert_eq!((logs.level(), logs.format()), (level, format), "{line}");
        }
    }

    #[test]
    fn switches_take_an_optional_value_and_the_last_one_wins() {
        for (line, on) in [
            ("", false),
            ("--leader-elect", true),
            ("--leader-elect=True", true),
            ("--leader-elect --leader-elect=0", false),
        ] {
            assert_eq!(parse(line).unwrap().leader_elect, on, "{line}");
        }
    }

    #[test]
    fn an_empty_period_is_the_default() {
        assert_eq!(parse("--sync-period-seconds=").unwrap().sync_period_seconds, 36_000);
    }

    #[test]
    fn a_bad_value_is_refused_by_the_name_of_its_flag() {
        for line in ["--concurrency=0", "--sync-period-seconds=0", "--leader-elect=maybe", "--log-level=loud"]
        {
            let error = parse(line).err().unwrap().to_string();
            assert!(error.contains(line.split('=').next().unwrap()), "{error}");
        }
    }
}
